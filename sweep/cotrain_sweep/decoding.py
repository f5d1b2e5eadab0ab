"""Bytes to text."""

import io

import chardet

# Left to choose among all encodings, the library takes a short Western text for Polish or DOS Greek.
EXPECTED = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1256", "cp874", "gb18030", "big5hkscs", "cp932", "cp949"),
]
NOT_TEXT = "cannot be read as text. Save it as UTF-8, or name its encoding in dataset.encoding."


def detect_encoding(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=EXPECTED)
    return found["encoding"] or "utf-8"  # it takes a file with control characters for no text


def open_text(data: bytes, encoding: str) -> io.TextIOWrapper:
    """Lines may end as on any system, and a byte-order mark is dropped."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def decode(data: bytes, encoding: str | None = None) -> str:
    return open_text(data, encoding or detect_encoding(data)).read()
