"""Cells to numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import ERROR_VALUES
from cotrain_core.common.labels import identity
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.tables.table import Table

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", *ERROR_VALUES})
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def to_number(text: str, decimal: str) -> float | None:
    """NaN for a missing value; None for what is no number."""
    if text in MISSING:
        return np.nan
    if text in ("true", "false"):
        return float(text == "true")
    grouping = "," if decimal == "." else "."
    try:
        return float(
            "".join(text.split()).replace(grouping, "").replace(decimal, ".").replace("\u2212", "-")
        )
    except ValueError:
        return None


def holds_numbers(cells: Sequence[Any]) -> bool:
    """Mostly, that is: a typing mistake must not turn a column of numbers into text."""
    step = max(len(cells) // 200, 1)
    texts = [text for text in map(identity, cells[::step]) if text not in MISSING]
    return sum(to_number(text, ".") is not None for text in texts) > 0.9 * len(texts)


def numbers_in(table: Table, place: int, dataset: Dataset) -> Floats:
    cells, name = table.columns[place], table.names[place]
    try:
        if dataset.decimal == ",":
            raise ValueError
        values = np.array(cells, dtype=float)
    except (TypeError, ValueError):
        values = _parsed(table, place, dataset)
    gaps = np.flatnonzero(~np.isfinite(values))
    if len(gaps) and dataset.missing is None:
        raise InputError(
            f'{table.place(gaps[0])} has no number in "{name}". Fill it in, or set dataset.missing '
            "to the number that should stand in."
        )
    values[gaps] = dataset.missing or 0
    return values


def _parsed(table: Table, place: int, dataset: Dataset) -> Floats:
    cells, name = table.columns[place], table.names[place]
    texts = {
        row: cell.strip().casefold() for row, cell in enumerate(cells) if isinstance(cell, str)
    }
    decimal = dataset.decimal or "."
    if not dataset.decimal and (commas := [row for row, text in texts.items() if "," in text]):
        if not all(GROUPED.fullmatch(texts[row]) for row in commas):
            decimal = ","
        has_points = any("." in text for text in texts.values())
        if has_points == (decimal == ","):
            raise InputError(
                f'{table.place(commas[0])} has {texts[commas[0]]} in "{name}", which can be read in '
                'two ways. Set dataset.decimal to "," or ".".'
            )
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        value = to_number(texts[row], decimal) if row in texts else to_number(identity(cell), ".")
        if value is None:
            raise InputError(
                f'{table.place(row)} has "{str(cell)[:40]}" in "{name}", a column of numbers. Mend it.'
            )
        values[row] = value
    return values
