"""The column `fingerprint` of `label`'s output. It tells later what the user has changed in a row."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from cotrain_core.common.ids import digest

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
# The first letter keeps a spreadsheet from taking it for a number.
PATTERN = re.compile("c([0-9a-f]{6})([0-9a-f]{6}|-{6})([0-9a-f]{4})([0-9a-f]{6})")
TYPED = "-" * 6


class Fingerprint(NamedTuple):
    """Short hashes of a row as it was written."""

    users_cells: str
    predicted: str  # TYPED if that cell is the user's
    scores: str  # the confidence and the votes
    longest_cell: str  # of the user's, by which the row is known when others of them change

    @classmethod
    def of(cls, users_cells: Iterable[Any], predicted: Any, scores: Iterable[Any]) -> Self:
        texts = list(map(comparable, users_cells))
        longest = _hash_of_texts([max(texts, key=len)])
        return cls(_hash_of_texts(texts), hash_of([predicted]), hash_of(scores)[:4], longest)

    @classmethod
    def read(cls, cell: Any) -> Self | None:
        found = PATTERN.fullmatch(str(cell).strip().lower())
        return cls(*found.groups()) if found else None

    def __str__(self) -> str:
        return "c" + "".join(self)


def hash_of(cells: Iterable[Any]) -> str:
    """Hash the filled cells in any order, so that moving a column or adding an empty one is no change."""
    return _hash_of_texts(map(comparable, cells))


def _hash_of_texts(texts: Iterable[str]) -> str:
    return digest("\0".join(sorted(filter(None, texts))))[:6]


def comparable(cell: Any) -> str:
    """Return a text that stays the same when the cell is saved in another format, or saved again."""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, list | tuple):
        is_a_vector = len(cell) > 8 and isinstance(cell[0], float)
        return f"{len(cell)} numbers" if is_a_vector else " ".join(map(comparable, cell))
    if isinstance(cell, dict):
        return " ".join(
            sorted(f"{key} {text}" for key, value in cell.items() if (text := comparable(value)))
        )
    return _comparable_text(str(cell))


@lru_cache(maxsize=256)  # classes and flags come again and again
def _comparable_text(text: str) -> str:
    text = " ".join(text.split()).lstrip("' ")
    if text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return comparable(json.loads(text))
    if NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        is_whole = number == number.to_integral_value() and number.adjusted() < 40
        # Programs that save a file again round fractions, to as few as nine digits.
        return (
            str(int(number))
            if is_whole
            else f"{float(number):{'.6f' if 0.001 < abs(number) < 1e40 else '.3g'}}"
        )
    if text.lower() in ("true", "false"):
        return str(int(text.lower() == "true"))
    return text.removesuffix(" 00:00:00").encode(errors="backslashreplace").decode()
