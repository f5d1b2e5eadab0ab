"""Bytes to text."""

import codecs
import io
import re

import chardet

from cotrain_core.common.errors import InputError

WESTERN = "cp1252"
# Left to choose among all encodings, the library takes a short Western text for DOS Greek.
UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
OTHER_LATIN = ["cp1250", "iso8859-2", "cp1257", "iso8859-13", "cp1254"]
OTHER_SCRIPTS = [
    "cp1251",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "gb18030",
    "big5hkscs",
    "cp932",
    "cp949",
]
# For a Western text, the library's confidence in another encoding stays below this many times Western's.
LEAD_OVER_WESTERN = 2.0
LOW_CONFIDENCE = 0.1
CLOSE_CALL = 0.95  # the share of the best confidence at which another encoding is as likely
# As Polish letters look when read as Western ones
SYMBOL_IN_A_WORD = re.compile(r"[a-z]{2}¿|[³¹£¯¥][^\W\d]{2}|[a-z]{3}[³¹]")
NOT_TEXT = "cannot be read as text. Save it as UTF-8, or name its encoding in dataset.encoding."


def detect_encoding(data: bytes) -> str:
    """Return the name of the encoding, or raise InputError where two are about as likely."""
    legacy = [WESTERN, *OTHER_LATIN, *OTHER_SCRIPTS]
    found = chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=UNICODE + legacy)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name  # it may take text for binary
    if encoding in UNICODE:
        return encoding
    # Fields of plain ASCII tell nothing of the encoding, and would make every file look Western.
    fields = re.split(rb"[\r\n\t]|[,;](?! )", data)
    sample = b"\n".join(dict.fromkeys(field for field in fields if not field.isascii()))
    if not sample:
        return encoding
    confidence = {
        codecs.lookup(guess["encoding"]).name: guess["confidence"]
        for guess in chardet.detect_all(sample, ignore_threshold=True, include_encodings=legacy)
        if guess["encoding"]
    }
    best = max(confidence, key=confidence.__getitem__, default=encoding)
    if best == WESTERN or not confidence:
        return best
    # The library knows no Albanian, for one, and takes its ë for a Baltic letter.
    is_a_guess = confidence[best] < LOW_CONFIDENCE and best in OTHER_LATIN
    is_a_guess = is_a_guess and len(_letters_that_differ(sample, best, WESTERN)) < 2
    if is_a_guess or confidence[best] < LEAD_OVER_WESTERN * confidence.get(WESTERN, 0):
        is_garbled = SYMBOL_IN_A_WORD.search(sample.decode(WESTERN, "replace"))
        if best in OTHER_LATIN and (
            is_garbled or len(_letters_that_differ(sample, best, WESTERN)) > 3
        ):
            raise _ambiguous(sample, best, WESTERN)
        return WESTERN
    for rival in OTHER_LATIN:
        is_close = confidence.get(rival, 0) > CLOSE_CALL * confidence[best]
        if is_close and any(map(str.isalpha, _letters_that_differ(sample, rival, best))):
            raise _ambiguous(sample, best, rival)
    return best


def _letters_that_differ(data: bytes, encoding: str, other: str) -> set[str]:
    pairs = zip(data.decode(encoding, "replace"), data.decode(other, "replace"), strict=False)
    return {letter for letter, its_rival in pairs if letter != its_rival}


def _ambiguous(data: bytes, *encodings: str) -> InputError:
    word = next(word for word in data.split() if _letters_that_differ(word, *encodings))[:30]
    readings = (f'"{name}" gives {word.decode(name, "replace")}' for name in encodings)
    return InputError(
        f"it is not UTF-8, and its encoding is unclear: {', and '.join(readings)}. "
        "Name the right one in dataset.encoding, or save the file as UTF-8."
    )


def open_text(data: bytes, encoding: str) -> io.TextIOWrapper:
    """Lines may end as on any system, and a byte-order mark is dropped."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def decode(data: bytes, encoding: str | None = None) -> str:
    return open_text(data, encoding or detect_encoding(data)).read()
