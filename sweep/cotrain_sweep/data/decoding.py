"""Bytes to text."""

import io

import charset_normalizer

from cotrain_sweep.errors import InputError

# Left to choose among all encodings, the library takes Western European text for Polish.
EXPECTED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
NOT_TEXT = "cannot be read as text. Save it as UTF-8, or name its encoding in dataset.encoding."


def detect_encoding(data: bytes) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=EXPECTED).best()
    if match is None:
        raise InputError(f"this {NOT_TEXT}")
    return match.encoding


def open_text(data: bytes, encoding: str) -> io.TextIOWrapper:
    """Lines may end as on any system, and a byte-order mark is dropped."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def decode(data: bytes, encoding: str | None = None) -> str:
    return open_text(data, encoding or detect_encoding(data)).read()
