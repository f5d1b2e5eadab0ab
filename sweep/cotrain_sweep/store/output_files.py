"""Writes files into a user's folders. We replace only what we wrote, and only if it is unchanged."""

import hashlib
import shutil
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from cotrain_core.common.errors import InputError
from cotrain_sweep.store.folder import DRAFT_PREFIX, OBJECT_STORES, Folder

WRITTEN = ".cotrain-written.json"  # in a folder: the checksums of what we wrote there, by name
MOST_NAMED = 8


def locate(path: Path) -> tuple[Folder, str]:
    """Return a file's folder and name. Of a link, its target is meant."""
    path = path.resolve() if path.is_symlink() else path
    return Folder(path.parent), path.name


def shown(folder: Folder, name: str) -> str:
    return name if str(folder) == "." else f"{str(folder).partition('?')[0]}/{name}"


def read_existing(folder: Folder, name: str) -> bytes | None:
    try:
        return folder.read(name)
    except OSError as error:
        raise InputError(
            f"{shown(folder, name)} cannot be read ({error}), so it is not replaced."
        ) from None


def replace_if_unchanged(folder: Folder, name: str, data: bytes, seen: bytes | None) -> None:
    """Write a file in one step, provided that it still holds `seen`, or is still missing.

    If it was saved meanwhile, write beside it instead, and raise InputError.
    """
    path = PurePosixPath(name)
    draft = str(path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex}"))
    is_atomic = folder.filesystem.type_name in OBJECT_STORES
    try:
        if not is_atomic:
            _write_draft(folder, draft, data, like=name)
        target = name
        if folder.read(name) != seen:
            besides = (
                str(path.with_stem(f"{path.stem}-new{n if n > 1 else ''}")) for n in count(1)
            )
            target = next(beside for beside in besides if folder.read(beside) is None)
        if is_atomic:
            folder.write(target, data)
        else:
            folder.filesystem.move(folder.path(draft), folder.path(target))
    except OSError as error:
        raise InputError(
            f"{shown(folder, name)} cannot be written ({error.strerror or error}). Choose another "
            "place with --out."
        ) from None
    finally:
        with suppress(OSError):
            if not is_atomic:
                folder.delete(draft)
    if target != name:
        raise InputError(
            f"{shown(folder, name)} was saved while this command ran, and is left as it is. The result, "
            f"which lacks those changes, is in {shown(folder, target)}. Run the command again to use them."
        )


def _write_draft(folder: Folder, draft: str, data: bytes, like: str) -> None:
    path = folder.path(draft)
    folder.filesystem.create_dir(path.rpartition("/")[0])
    with folder.filesystem.open_output_stream(path, compression=None) as file:
        if folder.is_local and Path(folder.path(like)).exists():
            shutil.copymode(folder.path(like), path)  # first, as the file may be private
        file.write(data)


def write_outputs(
    folder: Folder,
    files: Mapping[str, bytes],
    obsolete: Collection[str] = (),
    up_to_date: Collection[str] = (),
) -> list[str]:
    """Write all of `files`, or none if that would lose something. Their checksums are kept beside them.

    Remove the files named in `obsolete` too, and return those that stay because they have changed.
    A file named in `up_to_date` need not be written, so it is simply kept if it may be the user's.
    """
    written = folder.read_json(WRITTEN)
    seen = {name: read_existing(folder, name) for name in (*files, *obsolete)}

    def is_ours(name: str) -> bool:
        data = seen[name]
        return not data or data == files.get(name) or _checksum(data) in str(written.get(name))

    files = {name: data for name, data in files.items() if name not in up_to_date or is_ours(name)}
    if foreign := [shown(folder, name) for name in files if not is_ours(name)]:
        more = f" and {len(foreign) - MOST_NAMED} more" * (len(foreign) > MOST_NAMED)
        raise InputError(
            f"{', '.join(foreign[:MOST_NAMED])}{more} would be lost: cotrain has no record of writing "
            "what is there now. Nothing was written. Move or delete it, or choose another place with --out."
        )

    def record(checksums: Mapping[str, object]) -> None:
        try:
            folder.write_json(WRITTEN, written | dict(checksums))
        except OSError as error:
            raise InputError(
                f"{folder} cannot be written ({error}). Choose another with --out."
            ) from None

    # Both checksums count until all is written, so that a command that is killed can be run again.
    record({name: [_checksum(seen[name] or b""), _checksum(data)] for name, data in files.items()})
    for name, data in files.items():
        replace_if_unchanged(folder, name, data, seen[name])
    kept = [name for name in obsolete if not is_ours(name)]
    for name in obsolete:
        if name not in kept and seen[name] is not None:
            folder.delete(name)
            written.pop(name, None)
    record({name: [_checksum(data)] for name, data in files.items()})
    return [shown(folder, name) for name in kept]


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
