"""Loads the files behind a path, which may lead into an archive. Nothing is unpacked to disk."""

import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeAlias

from pyarrow import fs

from cotrain_core.common.errors import InputError, located
from cotrain_corpus import limits
from cotrain_corpus.uris import is_uri, open_location

Files: TypeAlias = Mapping[str, bytes]  # each file's content, by its path within the source

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
# Hidden files, Office's lock files, what file managers leave behind, and READMEs
CLUTTER = re.compile(r"\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|readme(\..*)?", re.IGNORECASE)
LOOKS_EXPANDABLE = re.compile("^~|[$%]")
READ_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,  # of a zip file with a password
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
GUNZIP_CHUNK_BYTES = 2**24


class _Entry(NamedTuple):
    """A file in a folder or an archive, which is only read once its name and size have passed."""

    name: str
    size: int
    read: Callable[[], bytes]


def resolve_source(source: str, folder: Path) -> Path | str:
    """Return `source` as a path from `folder`, or as a string if it is a URI.

    `~` and `$VARIABLES` are expanded, unless a file or folder has that very name.
    """
    literal = folder / source
    steps = [path for path in (literal, *literal.parents) if not folder.is_relative_to(path)]
    if any(LOOKS_EXPANDABLE.search(path.name) and os.path.lexists(path) for path in steps):
        return literal.absolute()
    source = os.path.expandvars(source)
    return source if is_uri(source) else folder / Path(source).expanduser()


def read_files(path: Path | str) -> dict[str, bytes]:
    """Return the content of each file behind a path or URI, in the order of their names.

    The path may be a file, a folder or an archive, and may end in a pattern, as in
    `data.zip/2024/*.csv`. Files whose names end in ".gz" are decompressed.
    """
    filesystem, inner_path = open_location(path)
    try:
        base, pattern = _split_off_pattern(filesystem, PurePosixPath(inner_path))
        if base is None:
            raise InputError(
                f"{path} does not exist. Check the path; in a spec, it is relative to the spec."
            )
        files = _read_within_limits(_matching(_list_entries(filesystem, base), pattern))
    except READ_ERRORS as error:
        raise InputError(
            f"{path} cannot be read ({error}). Is it whole, and what its name says?"
        ) from None
    if not files:
        raise InputError(f"{path} holds no files. Check the path.")
    return dict(sorted(files.items()))


@contextmanager
def reading(name: str, format_name: str | None) -> Iterator[None]:
    """Turn any failure to parse the file `name` into an InputError that begins with its name."""
    with located(name):
        try:
            yield
        except InputError:
            raise
        except UnicodeError:
            raise InputError(
                "this cannot be read as text. Save it as UTF-8, or name its encoding in "
                "dataset.encoding."
            ) from None
        except Exception as error:  # each library has its own ways to fail on a damaged file
            raise InputError(
                f"this cannot be read as {format_name} ({error}). Export it again, or set "
                "dataset.format."
            ) from None


def check_size(n_bytes: int) -> None:
    """Raise InputError if so many bytes are over the limit."""
    if n_bytes > limits.MAX_BYTES:
        raise InputError(
            f"it holds more than {limits.MAX_BYTES / 2**30:g} GiB unpacked, the limit. Use a sample."
        )


def check_unzipped_size(data: bytes) -> None:
    """Raise InputError if a file that is a zip file inside, as xlsx is, unpacks to too much."""
    check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))


def _split_off_pattern(
    filesystem: fs.FileSystem, path: PurePosixPath
) -> tuple[fs.FileInfo | None, tuple[str, ...]]:
    """Return the longest start of the path that exists, and the rest as a pattern for each level.

    The start is None if the rest is neither a pattern nor a path within an archive.
    """
    starts = (filesystem.get_file_info(str(start)) for start in (path, *path.parents) if start.name)
    base = next((start for start in starts if start.type != fs.FileType.NotFound), None)
    if base is None:
        return None, ()
    pattern = path.relative_to(base.path).parts
    has_wildcard = any(wildcard in "".join(pattern) for wildcard in "*?[")
    if pattern and not has_wildcard and not _is_archive(base):
        return None, ()
    return base, pattern


def _is_archive(file: fs.FileInfo) -> bool:
    return bool(file.is_file and file.path.lower().endswith(ARCHIVE_SUFFIXES))


def _list_entries(filesystem: fs.FileSystem, base: fs.FileInfo) -> Iterator[_Entry]:
    """Yield the files in a folder or an archive, or the one file that `base` is.

    An archive is closed when the iterator ends, so read each entry as it comes.
    """
    if _is_archive(base):
        list_members = _zip_members if base.extension.lower() == "zip" else _tar_members
        with filesystem.open_input_file(base.path) as archive:
            yield from list_members(archive)
    elif base.is_file:
        yield _Entry(base.base_name, base.size, partial(_read_file, filesystem, base.path))
    else:
        for file in filesystem.get_file_info(fs.FileSelector(base.path, recursive=True)):
            if file.is_file:
                name = str(PurePosixPath(file.path).relative_to(base.path))
                yield _Entry(name, file.size, partial(_read_file, filesystem, file.path))


def _read_file(filesystem: fs.FileSystem, path: str) -> bytes:
    with filesystem.open_input_file(path) as file:
        return bytes(file.read())


def _zip_members(file: io.BytesIO) -> Iterator[_Entry]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                name = member.filename.replace("\\", "/")  # as some Windows programs write it
                yield _Entry(name, member.file_size, partial(archive.read, member))


def _tar_members(file: io.BytesIO) -> Iterator[_Entry]:
    with tarfile.open(fileobj=file) as archive:
        for member in archive:
            check_size(member.offset_data + member.size)  # skipping a member unpacks it too
            if member.isfile() and (content := archive.extractfile(member)):
                yield _Entry(member.name, member.size, content.read)


def _matching(entries: Iterable[_Entry], pattern: tuple[str, ...]) -> Iterator[_Entry]:
    """Yield the entries whose paths begin with the pattern, and have no clutter below it."""
    for entry in entries:
        levels = PurePosixPath(entry.name).parts
        matches = len(levels) >= len(pattern) and all(map(fnmatchcase, levels, pattern))
        if matches and not any(map(CLUTTER.fullmatch, levels[len(pattern) :])):
            yield entry._replace(name="/".join(levels))


def _read_within_limits(entries: Iterable[_Entry]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    bytes_so_far = 0
    for name, size, read in entries:
        check_size(bytes_so_far + size)
        if name in files:
            raise InputError(f"{name} is in the archive twice. Remove one.")
        if len(files) == limits.MAX_FILES:
            raise InputError(f"there are more than {limits.MAX_FILES:,} files, the limit.")
        files[name] = _gunzip(read(), bytes_so_far) if name.lower().endswith(".gz") else read()
        bytes_so_far += len(files[name])
    return files


def _gunzip(data: bytes, bytes_so_far: int) -> bytes:
    """Return the decompressed data. It is measured first, so that too large a file fills no memory."""
    with gzip.open(io.BytesIO(data)) as file:
        while file.read(GUNZIP_CHUNK_BYTES):
            check_size(bytes_so_far + file.tell())
    return gzip.decompress(data)
