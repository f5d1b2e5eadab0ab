"""Compares labels and names as people type them, so that case and stray spaces do not count.

There are three forms of a cell, each coarser than the one before:

    cell       tidy     identity    class_key
    " Q02 "    "Q02"    "q02"       "q2"
    "+1.0"     "+1.0"   "1"         "1"
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import ERROR_VALUES, printable

# A table for `str.translate` that deletes the byte-order mark and zero-width characters
INVISIBLE = str.maketrans("", "", "\ufeff\u200b\u2060")
LEADING_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)")
WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0*)?")


def tidy(cell: Any) -> str:
    """Return a cell as printable text with single spaces, or "" if it is None or NaN."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return _tidy_text(str(cell))


@lru_cache(maxsize=1024)  # a column of labels has few spellings
def _tidy_text(text: str) -> str:
    return printable(" ".join(text.translate(INVISIBLE).split()))


def normalised(cell: Any) -> str:
    """Return a key that is equal for spellings of one thing: "Spam" and " spam", or 1 and "+1.0"."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    number = WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def class_key(cell: Any) -> str:
    """Return a key that is equal for spellings of one class: `normalised` without leading zeros."""
    return LEADING_ZEROS.sub("", normalised(cell))


def is_one_to_one(pairs: set[tuple[str, str]]) -> bool:
    """Return True if each value goes with only one other, as where classes were renamed."""
    return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))


class NotOneClass(InputError):
    """A cell holds something other than one class, such as several classes or a span.

    Attributes:
        row: The cell's row, from 0.
        cell: What it holds.
    """

    def __init__(self, row: int, cell: Any) -> None:
        self.row, self.cell = row, cell
        super().__init__(self.message(f"row {row + 1}", "COLUMN"))

    def message(self, place: str, column: str) -> str:
        """Return the message, for a caller that knows the row's place and the column's name."""
        content = str(self.cell)[:80]
        if isinstance(self.cell, dict):
            field = f"{column}.{next(iter(self.cell))}"
            cause = f"has fields and no class, {content}. Name one, as in {field}."
        elif len(self.cell) == 1:
            content = str(next(iter(self.cell)))[:80]
            cause = f"marks a span, {content}. A label must be of the whole text."
        else:
            cause = f"has several labels, {content}. Keep one for each row."
        return f"dataset.label: {place} {cause}"


def _single_label(row: int, cell: Any) -> Any:
    """Return the label in a cell, which may be wrapped in a list, or None if there is none."""
    label = cell
    if isinstance(cell, list | tuple | set | np.ndarray):
        if len(cell) > 1:
            raise NotOneClass(row, cell)
        label = next(iter(cell), None)
    if not isinstance(label, dict | list):
        return label
    if label:
        raise NotOneClass(row, label if isinstance(label, dict) else cell)
    return None


def unify(cells: Sequence[Any], marks: Iterable[Any] = ()) -> list[str | None]:
    """Return each cell's label, in the commonest spelling of its class.

    The label is None for a blank, for a spreadsheet's error value, and for any of `marks`.

    Raises:
        NotOneClass: If a cell holds several labels, or a structure.
    """
    spellings = [
        tidy(cell if isinstance(cell, str) else _single_label(row, cell))
        for row, cell in enumerate(cells)
    ]
    label_by_key: dict[str, str | None] = dict.fromkeys(["", *ERROR_VALUES, *map(class_key, marks)])
    label_by_spelling = {}
    for spelling, _ in Counter(spellings).most_common():
        label_by_spelling[spelling] = label_by_key.setdefault(class_key(spelling), spelling)
    return [label_by_spelling[spelling] for spelling in spellings]
