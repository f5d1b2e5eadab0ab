"""Labels and names as people type them: case and stray spaces make no difference."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import ERROR_VALUES, printable

INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060"))
LEADING_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)")
WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0*)?")


def tidy(cell: Any) -> str:
    """A cell as text; empty if it is blank."""
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return _spaced(str(cell))


@lru_cache(maxsize=1024)  # a column of labels has few spellings
def _spaced(text: str) -> str:
    return printable(" ".join(text.translate(INVISIBLE).split()))


def identity(cell: Any) -> str:
    """Equal for spellings of one thing: `Spam` and ` spam`, or `1`, `+1` and `1.0`."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    number = WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def class_key(cell: Any) -> str:
    """Equal for spellings of one class: as `identity`, and `01` is `1`."""
    return LEADING_ZEROS.sub("", identity(cell))


def is_one_to_one(pairs: set[tuple[str, str]]) -> bool:
    """Return True if each value goes with only one other, as where classes were renamed."""
    return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))


class NoClass(InputError):
    def __init__(self, row: int, why: str) -> None:
        super().__init__(f"dataset.label: row {row + 1} {why}")
        self.row, self.why = row, why


def _one_class(row: int, cell: Any) -> Any:
    if isinstance(cell, list | tuple | set | np.ndarray):
        if len(cell) > 1:
            raise NoClass(row, f"has several labels, {str(cell)[:80]}. Keep one for each row.")
        cell = next(iter(cell), None)
    if isinstance(cell, dict) and cell:
        raise NoClass(
            row,
            f"has fields and no class, {str(cell)[:80]}. Name one, as in COLUMN.{next(iter(cell))}.",
        )
    if isinstance(cell, list) and cell:
        raise NoClass(row, f"marks a span, {str(cell)[:80]}. A label must be of the whole text.")
    return None if isinstance(cell, dict | list) else cell


def unify(cells: Sequence[Any], marks: Iterable[Any] = ()) -> list[str | None]:
    """Each label in its commonest spelling; None for blanks, a spreadsheet's errors and `marks`."""
    spelt = [
        tidy(own if isinstance(own, str) else _one_class(row, own)) for row, own in enumerate(cells)
    ]
    spellings = Counter(spelt)
    chosen: dict[str, str | None] = dict.fromkeys(["", *ERROR_VALUES, *map(class_key, marks)])
    unified = {
        spelling: chosen.setdefault(class_key(spelling), spelling)
        for spelling, _ in spellings.most_common()
    }
    return [unified[spelling] for spelling in spelt]
