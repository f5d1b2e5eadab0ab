"""Where public corpora and prepared ones are kept."""

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

import pooch

from cotrain_core.common.errors import InputError


def cache_folder() -> Path:
    return Path(os.environ.get("COTRAIN_CACHE") or pooch.os_cache("cotrain"))


def local_copy(file_name: str) -> Path | None:
    folder = os.environ.get("COTRAIN_DATA")
    return Path(folder, file_name) if folder and Path(folder, file_name).is_file() else None


def may_download() -> bool:
    return os.environ.get("COTRAIN_DOWNLOAD") != "0"


def not_at_hand(file_name: str, error: Exception) -> InputError:
    why = f"the download failed ({error})" if may_download() else "COTRAIN_DOWNLOAD is 0"
    return InputError(
        f"{file_name} is not in $COTRAIN_DATA, and {why}. "
        "Put the file in a folder, and set COTRAIN_DATA to that folder."
    )


def sealed(data: bytes) -> bytes:
    return hashlib.sha256(data).digest() + data


def unsealed(kept: bytes) -> bytes | None:
    return kept[32:] if hashlib.sha256(memoryview(kept)[32:]).digest() == kept[:32] else None


def recall(name: str) -> bytes | None:
    with suppress(OSError):
        return unsealed((cache_folder() / name).read_bytes())
    return None


def keep(name: str, data: bytes) -> None:
    """A cache that cannot be written only costs time."""
    path = cache_folder() / name
    draft = path.with_name(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(sealed(data))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
