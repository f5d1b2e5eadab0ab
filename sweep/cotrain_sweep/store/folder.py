"""A folder of results, on a local disk or in an object store."""

import json
import os
import re
import uuid
from contextlib import suppress
from typing import Any, Self, TypeAlias

from pyarrow import fs

from cotrain_core.common.errors import InputError
from cotrain_corpus.uris import open_location
from cotrain_sweep.store.schema import FORMAT_VERSION

Location: TypeAlias = str | os.PathLike[str]
MANIFEST = "cotrain.json"
EMPTY_PART = "empty.parquet"  # Each table has one, so that pandas can read a table without rows.
OBJECT_STORES = ("s3", "gcs", "abfs")
# The user may keep files in a store. Only those with the following names are ours to remove.
DRAFT_NAME = re.compile(r"\.draft-[0-9a-f]{32}")
PART_NAME = re.compile(r"part-[0-9a-f]{24}\.parquet")


def new_draft_name() -> str:
    """Return a hidden name under which a file is written before it is renamed."""
    return f".draft-{uuid.uuid4().hex}"


class Folder:
    """A folder at a path or a URI. Its methods take names relative to it, such as "specs/a.toml".

    Attributes:
        filesystem: The `pyarrow.fs` file system that holds the folder.
        root: The folder's path in that file system.
        is_local: Whether the folder is on a mounted disk.
        is_object_store: Whether it is in an object store, where a file appears only once it is whole.
    """

    def __init__(self, location: Location) -> None:
        self._location = os.fspath(location)
        self.filesystem, self.root = open_location(location)
        self.is_local = self.filesystem.type_name == "local"
        self.is_object_store = self.filesystem.type_name in OBJECT_STORES

    def __str__(self) -> str:
        return self._location

    def path(self, name: str) -> str:
        """Return the path of a file in the folder's file system."""
        return f"{self.root}/{name}".rstrip("/")

    def entries(self, subfolder: str) -> list[fs.FileInfo]:
        """Return the entries of a subfolder in order of name. A missing subfolder has none."""
        selector = fs.FileSelector(self.path(subfolder), allow_not_found=True)
        return sorted(self.filesystem.get_file_info(selector), key=lambda entry: entry.base_name)

    def names(self, subfolder: str = "") -> list[str]:
        """Return the sorted names of the entries of a subfolder."""
        return [entry.base_name for entry in self.entries(subfolder)]

    def part_file_stamps(self, table: str) -> dict[str, list[int]]:
        """Return the stamp of each part file of a table, by name.

        A stamp is [size, time of writing]. It shows a change without the file being read.
        """
        return {
            entry.base_name: [entry.size, entry.mtime_ns]
            for entry in self.entries(table)
            if PART_NAME.fullmatch(entry.base_name)
        }

    def read(self, name: str) -> bytes | None:
        """Return the content of a file, or None if it does not exist."""
        try:
            with self.filesystem.open_input_stream(self.path(name), compression=None) as file:
                return bytes(file.read())
        except FileNotFoundError:
            return None

    def read_json(self, name: str) -> dict[str, Any]:
        """Return the object in a JSON file, or an empty one if the file is missing or damaged."""
        try:
            return dict(json.loads(self.read(name) or b""))
        except (ValueError, TypeError):
            return {}

    def write(self, name: str, data: bytes) -> None:
        """Write a file so that readers see all of it or none of it."""
        path = self.path(name)
        if self.is_object_store:
            self._write(path, data)
            return
        parent = path.rpartition("/")[0]
        draft = f"{parent}/{new_draft_name()}"
        self.filesystem.create_dir(parent)
        try:
            self._write(draft, data)
            self.filesystem.move(draft, path)
        except BaseException:
            with suppress(OSError):
                self.filesystem.delete_file(draft)
            raise

    def _write(self, path: str, data: bytes) -> None:
        with self.filesystem.open_output_stream(path, compression=None) as file:
            file.write(data)

    def write_json(self, name: str, content: Any) -> None:
        """Write `content` as JSON, all of it or none of it."""
        self.write(name, json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")

    def delete(self, name: str) -> None:
        """Delete a file."""
        self.filesystem.delete_file(self.path(name))

    def manifest(self) -> dict[str, Any] | None:
        """Return the store's manifest: {} if the store has lost it, and None if the folder is new.

        Raises:
            InputError: If the folder cannot be read, or holds something other than a store that this
                version can read.
        """
        try:
            if self.filesystem.get_file_info(self.root).type == fs.FileType.File:
                raise InputError(f"{self} is a file. Results go in a folder: choose another path.")
            manifest = self.read_json(MANIFEST)
            if isinstance(manifest.get("format"), int):
                self.check_format(manifest["format"])
                return manifest
            visible = [name for name in self.names() if not name.startswith(".")]
            if "runs" in visible and (
                self.part_file_stamps("runs") or EMPTY_PART in self.names("runs")
            ):
                return {}
        except OSError as error:
            raise InputError(
                f"{self} cannot be read ({error}). Check the path and your access."
            ) from None
        if visible:
            raise InputError(
                f"{self} holds something other than cotrain's results ({visible[0]}). "
                "Choose a new or empty folder."
            )
        return None

    def require_results(self) -> Self:
        """Return this folder, or raise InputError if it is not a store."""
        if self.manifest() is None:
            raise InputError(
                f"{self} holds no results. Check the path, or run a sweep into it first."
            )
        return self

    def check_format(self, version: int) -> None:
        """Raise InputError if `version` is a newer format than this cotrain reads."""
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self} has results in format {version}, and this cotrain reads up to "
                f"format {FORMAT_VERSION}. Upgrade cotrain."
            )
