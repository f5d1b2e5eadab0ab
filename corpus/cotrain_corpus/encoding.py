"""Bytes to text, in the encoding that the user names or else the one that chardet finds."""

import codecs
import re

import chardet

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import COLOURS

BYTE_ORDER_MARK = "\ufeff"

# Left to choose among all encodings, chardet takes a short Western text for DOS Greek.
UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = "cp1252"
OTHER_LATIN = ["cp1250", "iso8859-2", "cp1257", "iso8859-13", "cp1254"]
OTHER_ALPHABETS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874"]
EAST_ASIAN = ["gb18030", "big5hkscs", "cp932", "cp949"]
LEGACY = [WESTERN, *OTHER_LATIN, *OTHER_ALPHABETS, *EAST_ASIAN]

# An encoding's lead over another is the ratio of chardet's confidences in the two. Western is by
# far the commonest, so it takes a longer lead to beat it.
CHANCE_LEAD_OVER_WESTERN = 1.5
CLEAR_LEAD_OVER_WESTERN = 2.0
CLEAR_LEAD_OVER_OTHERS = 1.05
LOW_CONFIDENCE = 0.1


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return the text, without a byte-order mark and with "\\n" for every kind of line end."""
    return with_newlines(decode_as_written(data, encoding or detect_encoding(data)))


def decode_as_written(data: bytes, encoding: str) -> str:
    """Return the text without a byte-order mark, but with the file's own line ends."""
    return data.decode(encoding).removeprefix(BYTE_ORDER_MARK)


def with_newlines(text: str) -> str:
    """Return the text with "\\n" in place of the line ends of Windows and the old Mac OS."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def first_lines(data: bytes, n_bytes: int = 20_000) -> list[str]:
    """Return the lines in the first `n_bytes` that are not blank, for a quick look at a file.

    The encoding need not be known, since only the ASCII characters come out right.
    """
    start = data[:n_bytes].replace(b"\0", b"").removeprefix(codecs.BOM_UTF8).lstrip(b"\xff\xfe")
    lines = [COLOURS.sub("", line.decode("latin-1")) for line in start.splitlines() if line.strip()]
    is_last_cut_off = len(data) > n_bytes and len(lines) > 1
    return lines[:-1] if is_last_cut_off else lines


def detect_encoding(data: bytes) -> str:
    """Return Python's name for the encoding, or raise InputError if two are about as likely."""
    guess = chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=UNICODE + LEGACY)
    encoding = codecs.lookup(guess["encoding"] or "utf-8").name  # it may take text for binary
    if encoding in UNICODE or data.isascii():
        return encoding
    # Fields of plain ASCII tell nothing of the encoding, and would make every table look Western.
    fields = re.split(rb"[\r\n\t]|[,;](?! )", data)
    sample = b"\n".join(dict.fromkeys(field for field in fields if not field.isascii()))
    return _legacy_encoding(sample) or encoding


def _legacy_encoding(sample: bytes) -> str | None:
    """Return the encoding with a clear lead, Western if none has more than a chance one, or ask."""
    confidence = {
        codecs.lookup(guess["encoding"]).name: guess["confidence"]
        for guess in chardet.detect_all(sample, ignore_threshold=True, include_encodings=LEGACY)
        if guess["encoding"]
    }
    if not confidence:
        return None
    best = max(confidence, key=confidence.__getitem__)
    if confidence[best] < CHANCE_LEAD_OVER_WESTERN * confidence.get(WESTERN, 0):
        return WESTERN
    # One letter is too little to go by: chardet knows no Albanian, and takes its ë for Baltic.
    is_doubtful = best in OTHER_LATIN and confidence[best] < LOW_CONFIDENCE
    if is_doubtful and len(_differing_characters(sample, best, WESTERN)) < 2:
        return WESTERN
    for rival in [WESTERN, *OTHER_LATIN]:
        clear_lead = CLEAR_LEAD_OVER_WESTERN if rival == WESTERN else CLEAR_LEAD_OVER_OTHERS
        is_close = confidence[best] < clear_lead * confidence.get(rival, 0)
        if is_close and any(map(str.isalpha, _differing_characters(sample, best, rival))):
            raise _unclear_encoding(sample, best, rival)
    return best


def _differing_characters(data: bytes, encoding: str, rival: str) -> set[str]:
    """Return the characters that `encoding` reads where `rival` reads others."""
    pairs = zip(data.decode(encoding, "replace"), data.decode(rival, "replace"), strict=False)
    return {character for character, rival_character in pairs if character != rival_character}


def _unclear_encoding(data: bytes, *encodings: str) -> InputError:
    """Return an error that shows one word as each of the two encodings reads it."""
    word = next(word for word in data.split() if _differing_characters(word, *encodings))[:30]
    readings = (f'"{name}" gives {word.decode(name, "replace")}' for name in encodings)
    return InputError(
        f"it is not UTF-8, and its encoding is unclear: {', and '.join(readings)}. "
        "Name the right one in dataset.encoding, or save the file as UTF-8."
    )
