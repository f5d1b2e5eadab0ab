"""The files of a store. Every path is made here."""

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
DRAFT_PREFIX = ".draft-"
EMPTY_PART = "empty.parquet"  # so that a table with no rows can still be read
# Only files with such names are ours to remove.
DRAFT = re.compile(rf"\{DRAFT_PREFIX}[0-9a-f]{{32}}")
PART = re.compile(r"part-[0-9a-f]{24}\.parquet")
OBJECT_STORES = ("s3", "gcs", "abfs")  # where a file appears only once it is whole


class Folder:
    def __init__(self, location: Location) -> None:
        self.shown = os.fspath(location)
        self.filesystem, self.root = open_location(location)
        self.is_local = self.filesystem.type_name == "local"

    def __str__(self) -> str:
        return self.shown

    def path(self, name: str) -> str:
        return f"{self.root}/{name}".rstrip("/")

    def _listed(self, subfolder: str) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.path(subfolder), allow_not_found=True)
        return sorted(self.filesystem.get_file_info(selector), key=lambda info: info.base_name)

    def names(self, subfolder: str = "") -> list[str]:
        return [info.base_name for info in self._listed(subfolder)]

    def parts(self, table: str) -> dict[str, list[int]]:
        """Each one's size and time of writing, by which a change shows without reading it."""
        return {
            info.base_name: [info.size, info.mtime_ns]
            for info in self._listed(table)
            if PART.fullmatch(info.base_name)
        }

    def read(self, name: str) -> bytes | None:
        try:
            with self.filesystem.open_input_stream(self.path(name), compression=None) as file:
                return bytes(file.read())
        except FileNotFoundError:
            return None

    def read_json(self, name: str) -> dict[str, Any]:
        """Empty if it is missing or damaged."""
        with suppress(ValueError, TypeError):
            return dict(json.loads(self.read(name) or b""))
        return {}

    def write(self, name: str, data: bytes) -> None:
        """Readers see the whole file or none of it."""
        path = self.path(name)
        if self.filesystem.type_name in OBJECT_STORES:
            return self._write(path, data)
        parent = path.rpartition("/")[0]
        draft = f"{parent}/{DRAFT_PREFIX}{uuid.uuid4().hex}"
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
        self.write(name, json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")

    def delete(self, name: str) -> None:
        self.filesystem.delete_file(self.path(name))

    def manifest(self) -> dict[str, Any] | None:
        """Empty if a store has lost it, and None in a new folder. Refuses any other folder."""
        try:
            if self.filesystem.get_file_info(self.root).type == fs.FileType.File:
                raise InputError(f"{self} is a file. Results go in a folder: choose another path.")
            manifest = self.read_json(MANIFEST)
            if isinstance(manifest.get("format"), int):
                self.check_format(manifest["format"])
                return manifest
            others = [name for name in self.names() if not name.startswith(".")]
            if "runs" in others and (self.parts("runs") or EMPTY_PART in self.names("runs")):
                return {}
        except OSError as error:
            raise InputError(
                f"{self} cannot be read ({error}). Check the path and your access."
            ) from None
        if others:
            raise InputError(
                f"{self} holds something other than cotrain's results ({others[0]}). "
                "Choose a new or empty folder."
            )
        return None

    def require_results(self) -> Self:
        if self.manifest() is None:
            raise InputError(
                f"{self} holds no results. Check the path, or run a sweep into it first."
            )
        return self

    def check_format(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self} has results in format {version}, and this cotrain reads up to "
                f"format {FORMAT_VERSION}. Upgrade cotrain."
            )
