"""Files in the cache. Each begins with its own checksum, so one that is damaged is merely missing."""

import hashlib
import uuid
from contextlib import suppress

from cotrain_sweep.data.folders import cache_folder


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
