"""Finds the files behind a path, which may lead into an archive. Nothing is unpacked to disk."""

import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from pyarrow import fs

from cotrain_core.common.errors import InputError
from cotrain_corpus import limits
from cotrain_corpus.uris import is_uri, open_location

Entry: TypeAlias = tuple[str, int, Callable[[], bytes]]  # name, size, and how to read it
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
CLUTTER = re.compile(r"\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|readme(\..*)?", re.IGNORECASE)
DAMAGE = (EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


def resolve(source: str, folder: Path) -> Path | str:
    """A path, or a URI as it is. A name that exists is taken as it stands, `$` and `~` included."""
    literal = folder / source
    for own in (literal, *literal.parents):
        if (
            re.search("^~|[$%]", own.name)
            and os.path.lexists(own)
            and not folder.is_relative_to(own)
        ):
            return literal.absolute()
    source = os.path.expandvars(source)
    return source if is_uri(source) else folder / Path(source).expanduser()


def read_files(path: Path | str) -> dict[str, bytes]:
    """By name, in order. The end of `path` may be a pattern, such as `data.zip/2024/*.csv`."""
    filesystem, inner = open_location(path)
    try:
        whole = PurePosixPath(inner)
        infos = (
            filesystem.get_file_info(str(part)) for part in (whole, *whole.parents) if part.name
        )
        base = next((info for info in infos if info.type != fs.FileType.NotFound), None)
        pattern = whole.relative_to(base.path).parts if base else ()
        is_pattern = any(mark in "".join(pattern) for mark in "*?[")
        if base is None or (pattern and not is_pattern and not _is_archive(base)):
            raise InputError(
                f"{path} does not exist. Check the path; in a spec, it is relative to the spec."
            )
        with ExitStack() as stack:
            files = _within_limits(_matching(_entries(filesystem, base, stack), pattern))
    except (OSError, *DAMAGE) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Is it whole, and what its name says?"
        ) from None
    if not files:
        raise InputError(f"{path} holds no files. Check the path.")
    return dict(sorted(files.items()))


def _is_archive(info: fs.FileInfo) -> bool:
    return bool(info.is_file and info.path.lower().endswith(ARCHIVE_SUFFIXES))


def _read(filesystem: fs.FileSystem, path: str) -> bytes:
    with filesystem.open_input_file(path) as file:
        return bytes(file.read())


def _entries(filesystem: fs.FileSystem, base: fs.FileInfo, stack: ExitStack) -> Iterator[Entry]:
    if not _is_archive(base):
        top = PurePosixPath(base.path).parent if base.is_file else base.path
        listed = (
            [base]
            if base.is_file
            else filesystem.get_file_info(fs.FileSelector(base.path, recursive=True))
        )
        for own in (own for own in listed if own.is_file):
            yield (
                str(PurePosixPath(own.path).relative_to(top)),
                own.size,
                partial(_read, filesystem, own.path),
            )
        return
    opened = stack.enter_context(filesystem.open_input_file(base.path))
    if base.extension.lower() == "zip":
        zipped = stack.enter_context(zipfile.ZipFile(opened))
        for info in zipped.infolist():
            if not info.is_dir():
                yield info.filename.replace("\\", "/"), info.file_size, partial(zipped.read, info)
    else:
        archive = stack.enter_context(tarfile.open(fileobj=opened))  # noqa: SIM115
        for member in archive:
            check_size(member.offset_data + member.size)  # skipping a member unpacks it too
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, member.size, file.read


def _matching(entries: Iterable[Entry], pattern: tuple[str, ...]) -> Iterator[Entry]:
    for name, size, read in entries:
        parts = PurePosixPath(name).parts
        if len(parts) < len(pattern) or not all(map(fnmatchcase, parts, pattern)):
            continue
        if not _is_clutter(parts[len(pattern) :]):
            yield "/".join(parts), size, read


def _is_clutter(parts: tuple[str, ...]) -> bool:
    return any(map(CLUTTER.fullmatch, parts))


def _within_limits(entries: Iterable[Entry]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    total = 0
    for name, size, read in entries:
        check_size(total + size)
        if name in files:
            raise InputError(f"{name} is in the archive twice. Remove one.")
        if len(files) == limits.MAX_FILES:
            raise InputError(f"there are more than {limits.MAX_FILES:,} files, the limit.")
        files[name] = _gunzipped(read(), total) if name.lower().endswith(".gz") else read()
        total += len(files[name])
    return files


def _gunzipped(data: bytes, already: int) -> bytes:
    size = already
    with gzip.open(io.BytesIO(data)) as file:  # measured first, so that a bomb fills no memory
        while chunk := file.read(2**24):
            check_size(size := size + len(chunk))
    return gzip.decompress(data)


def check_size(n_bytes: int) -> None:
    if n_bytes > limits.MAX_BYTES:
        raise InputError(
            f"it holds more than {limits.MAX_BYTES / 2**30:g} GiB unpacked, the limit. Use a sample."
        )


def check_zip(data: bytes) -> None:
    """For formats that are zip files inside."""
    check_size(sum(info.file_size for info in zipfile.ZipFile(io.BytesIO(data)).infolist()))
