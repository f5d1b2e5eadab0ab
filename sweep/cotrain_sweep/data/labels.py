"""Labels and names as people type them: case and stray spaces make no difference."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from cotrain_sweep.errors import InputError

INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060"))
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
    return " ".join(text.translate(INVISIBLE).split())


def identity(cell: Any) -> str:
    """Equal for spellings of one thing: `Spam` and ` spam`, or `1`, `+1` and `1.0`."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    number = WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def _only(labels: list[Any]) -> Any:
    if len(labels) > 1:
        raise InputError(
            f"dataset.label: a row has several labels, {labels}. Keep one for each row."
        )
    return labels[0] if labels else None


def unify(cells: Sequence[Any], marks: Iterable[Any] = ()) -> list[str | None]:
    """Each label in its commonest spelling; None for blanks and for `marks`."""
    spelt = [tidy(_only(cell) if isinstance(cell, list) else cell) for cell in cells]
    spellings = Counter(spelt)
    chosen: dict[str, str | None] = dict.fromkeys(["", *map(identity, marks)])
    unified = {
        spelling: chosen.setdefault(identity(spelling), spelling)
        for spelling, _ in spellings.most_common()
    }
    return [unified[spelling] for spelling in spelt]
