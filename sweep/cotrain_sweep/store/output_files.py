"""Writes files into a user's folders. We replace only what we wrote, and only if it is unchanged."""

import hashlib
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from cotrain_core.common.errors import InputError
from cotrain_sweep.store.folder import Folder, new_draft_name

LEDGER = ".cotrain-written.json"  # In each folder, the checksums of what we wrote there, by name.
MAX_FILES_NAMED = 8


def locate(path: Path) -> tuple[Folder, str]:
    """Return the folder and the name of a file. For a symbolic link, return those of its target."""
    if path.is_symlink():
        path = path.resolve()
    return Folder(path.parent), path.name


def read_existing(folder: Folder, name: str) -> bytes | None:
    """Return the content of a file that is about to be replaced, or None if there is none."""
    try:
        return folder.read(name)
    except OSError as error:
        raise InputError(
            f"{_display_path(folder, name)} cannot be read ({error}), so it is not replaced."
        ) from None


def replace_if_unchanged(folder: Folder, name: str, data: bytes, seen: bytes | None) -> None:
    """Write a file in one step, provided that it still holds `seen`, or is still missing.

    If the file was saved meanwhile, write `data` beside it instead, and raise InputError.
    """
    draft = str(PurePosixPath(name).with_name(new_draft_name()))
    try:
        # The draft is written first, so that little time passes between the check and the rename.
        if not folder.is_object_store:
            _write_draft(folder, draft, data, permissions_from=name)
        target = name if folder.read(name) == seen else _free_name_beside(folder, name)
        if folder.is_object_store:
            folder.write(target, data)
        else:
            folder.filesystem.move(folder.path(draft), folder.path(target))
    except OSError as error:
        raise InputError(
            f"{_display_path(folder, name)} cannot be written ({error.strerror or error}). Choose "
            "another place with --out."
        ) from None
    finally:
        if not folder.is_object_store:
            with suppress(OSError):
                folder.delete(draft)
    if target != name:
        raise InputError(
            f"{_display_path(folder, name)} was saved while this command ran, and is left as it is. "
            f"The result, which lacks those changes, is in {_display_path(folder, target)}. Run the "
            "command again to use them."
        )


def write_outputs(
    folder: Folder,
    files: Mapping[str, bytes],
    obsolete: Collection[str] = (),
    up_to_date: Collection[str] = (),
) -> list[str]:
    """Write all of `files`, or raise InputError and write none if something would be lost.

    Args:
        folder: Where the files go. Their checksums are kept there too.
        files: The content of each file, by name.
        obsolete: The names of earlier outputs, which are removed unless the user has changed them.
        up_to_date: The names among `files` that need not be written. If the user may have changed
            such a file, it is simply kept.

    Returns:
        The paths of the obsolete files that were kept because they had changed.
    """
    ledger = folder.read_json(LEDGER)
    existing = {name: read_existing(folder, name) for name in (*files, *obsolete)}
    foreign = {
        name
        for name, content in existing.items()
        if not _is_replaceable(content, files.get(name), ledger.get(name))
    }
    skipped = foreign.intersection(up_to_date)
    files = {name: data for name, data in files.items() if name not in skipped}
    _refuse_to_lose([_display_path(folder, name) for name in files if name in foreign])

    # Both checksums count until all is written, so that a command that is killed can be run again.
    old_and_new = {
        name: [_checksum(existing[name] or b""), _checksum(data)] for name, data in files.items()
    }
    _save_ledger(folder, ledger | old_and_new)
    for name, data in files.items():
        replace_if_unchanged(folder, name, data, existing[name])
    for name in obsolete:
        if name not in foreign and existing[name] is not None:
            folder.delete(name)
            ledger.pop(name, None)
    _save_ledger(folder, ledger | {name: [_checksum(data)] for name, data in files.items()})
    return [_display_path(folder, name) for name in obsolete if name in foreign]


def _is_replaceable(content: bytes | None, new_content: bytes | None, recorded: object) -> bool:
    """Return True if a file is missing or empty, would not change, or is as we wrote it."""
    if not content or content == new_content:
        return True
    return _checksum(content) in str(recorded)  # as text, since a damaged ledger may hold anything


def _refuse_to_lose(paths: Sequence[str]) -> None:
    if not paths:
        return
    listing = ", ".join(paths[:MAX_FILES_NAMED])
    if len(paths) > MAX_FILES_NAMED:
        listing += f" and {len(paths) - MAX_FILES_NAMED} more"
    raise InputError(
        f"{listing} would be lost: cotrain has no record of writing what is there now. Nothing was "
        "written. Move or delete it, or choose another place with --out."
    )


def _save_ledger(folder: Folder, ledger: Mapping[str, Any]) -> None:
    try:
        folder.write_json(LEDGER, ledger)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error}). Choose another with --out."
        ) from None


def _write_draft(folder: Folder, draft: str, data: bytes, permissions_from: str) -> None:
    path, original = folder.path(draft), folder.path(permissions_from)
    folder.filesystem.create_dir(path.rpartition("/")[0])
    with folder.filesystem.open_output_stream(path, compression=None) as file:
        if folder.is_local and Path(original).exists():
            shutil.copymode(original, path)  # before any data, as the original may be private
        file.write(data)


def _free_name_beside(folder: Folder, name: str) -> str:
    """Return the first unused name of NAME-new, NAME-new2, NAME-new3 and so on."""
    path = PurePosixPath(name)
    candidate, number = str(path.with_stem(f"{path.stem}-new")), 1
    while folder.read(candidate) is not None:
        number += 1
        candidate = str(path.with_stem(f"{path.stem}-new{number}"))
    return candidate


def _display_path(folder: Folder, name: str) -> str:
    """Return a file's path for a message, without the query of a URI."""
    return name if str(folder) == "." else f"{str(folder).partition('?')[0]}/{name}"


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
