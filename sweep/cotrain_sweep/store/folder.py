"""The files of a store. Every path is made here."""

import json
import os
import uuid
from contextlib import suppress
from typing import Any, TypeAlias

from pyarrow import fs

from cotrain_sweep.errors import InputError
from cotrain_sweep.store.schema import FORMAT_VERSION
from cotrain_sweep.uris import open_location

Location: TypeAlias = str | os.PathLike[str]
MANIFEST = "cotrain.json"
DRAFT_PREFIX = ".draft-"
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

    def names(self, subfolder: str = "") -> list[str]:
        selector = fs.FileSelector(self.path(subfolder), allow_not_found=True)
        return sorted(info.base_name for info in self.filesystem.get_file_info(selector))

    def parts(self, table: str) -> list[str]:
        return [n for n in self.names(table) if n.startswith("part-") and n.endswith(".parquet")]

    def read(self, name: str) -> bytes | None:
        try:
            with self.filesystem.open_input_stream(self.path(name), compression=None) as file:
                return bytes(file.read())
        except FileNotFoundError:
            return None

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
        """None if the folder is new or empty. Refuses one that holds something else."""
        try:
            if self.filesystem.get_file_info(self.root).type == fs.FileType.File:
                raise InputError(f"{self} is a file. Results go in a folder: choose another path.")
            data = self.read(MANIFEST)
            others = [name for name in self.names() if not name.startswith(".")]
        except OSError as error:
            raise InputError(
                f"{self} cannot be read ({error}). Check the path and your access."
            ) from None
        if data is None:
            if others and MANIFEST not in others:
                raise InputError(
                    f"{self} holds something other than cotrain's results ({others[0]}). "
                    "Choose a new or empty folder."
                )
            return None
        try:
            manifest: dict[str, Any] = json.loads(data)
            newer = manifest["format"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self}/{MANIFEST} is damaged. Restore it, or choose a new folder."
            ) from None
        if newer:
            raise InputError(
                f"{self} has results in format {manifest['format']}, and this cotrain reads up to "
                f"format {FORMAT_VERSION}. Upgrade cotrain."
            )
        return manifest

    def require_manifest(self) -> dict[str, Any]:
        if manifest := self.manifest():
            return manifest
        raise InputError(f"{self} holds no results. Check the path, or run a sweep into it first.")
