"""Reads numeric columns: those with a number in each cell, and those with a vector in each."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Floats
from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import ERROR_VALUES
from cotrain_core.common.labels import normalised
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.tables.table import Table

# The ways to write a missing value, in lower case
MISSING_VALUES = frozenset({"", "?", "na", "n/a", "nan", "null", *ERROR_VALUES})
COMMAS_AS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")  # as in 1,234,567.8
# Below 1, so that a typing mistake does not turn a column of numbers into text
MIN_SHARE_OF_NUMBERS = 0.9


def evenly_spaced(cells: Sequence[Any], size: int) -> Sequence[Any]:
    """Return a sample from all along a column: `size` cells or somewhat more, or all if it has fewer."""
    return cells[:: max(len(cells) // size, 1)]


def to_number(text: str, decimal: str) -> float | None:
    """Return the number in a lower-case text, NaN for a missing value, or None for anything else.

    `decimal` is the decimal mark, "." or ",". The other of the two may group digits, as spaces may.
    """
    if text in MISSING_VALUES:
        return np.nan
    if text in ("true", "false"):
        return float(text == "true")
    grouping = "," if decimal == "." else "."
    digits = "".join(text.split()).replace(grouping, "")
    try:
        return float(digits.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def holds_numbers(cells: Sequence[Any]) -> bool:
    """Return True if nearly all of a column's values are numbers."""
    texts = [
        text for text in map(normalised, evenly_spaced(cells, 200)) if text not in MISSING_VALUES
    ]
    n_numbers = sum(to_number(text, ".") is not None for text in texts)
    return n_numbers > MIN_SHARE_OF_NUMBERS * len(texts)


def read_numbers(table: Table, column: int, dataset: Dataset) -> Floats:
    """Return a column's numbers, of shape (n_rows,), with `dataset.missing` in its gaps.

    Raises:
        InputError: If a cell is no number, or there is a gap and nothing to stand in.
    """
    values = _parse_numbers(table, column, dataset.decimal)
    gaps = np.flatnonzero(~np.isfinite(values))
    if len(gaps) and dataset.missing is None:
        raise InputError(
            f'{table.place(gaps[0])} has no number in "{table.names[column]}". Fill it in, or set '
            "dataset.missing to the number that should stand in."
        )
    values[gaps] = dataset.missing or 0
    return values


def _parse_numbers(table: Table, column: int, decimal: str | None) -> Floats:
    cells = table.columns[column]
    if decimal != ",":
        with suppress(TypeError, ValueError):  # NumPy reads plain numbers, and much faster
            return np.array(cells, dtype=float)
    texts = {
        row: cell.strip().casefold() for row, cell in enumerate(cells) if isinstance(cell, str)
    }
    decimal = decimal or _decimal_mark(table, column, texts)
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        value = to_number(texts[row], decimal) if row in texts else to_number(normalised(cell), ".")
        if value is None:
            raise InputError(
                f'{table.place(row)} has "{str(cell)[:40]}" in "{table.names[column]}", a column of '
                "numbers. Mend it."
            )
        values[row] = value
    return values


def _decimal_mark(table: Table, column: int, texts: Mapping[int, str]) -> str:
    """Return the decimal mark of a column's texts, which are given by row, if it is beyond doubt."""
    rows_with_commas = [row for row, text in texts.items() if "," in text]
    if not rows_with_commas:
        return "."
    could_be_thousands = all(COMMAS_AS_THOUSANDS.fullmatch(texts[row]) for row in rows_with_commas)
    has_points = any("." in text for text in texts.values())
    if could_be_thousands and has_points:
        return "."
    if not could_be_thousands and not has_points:
        return ","
    row = rows_with_commas[0]
    raise InputError(
        f'{table.place(row)} has {texts[row]} in "{table.names[column]}", which can be read in '
        'two ways. Set dataset.decimal to "," or ".".'
    )


def holds_vectors(cells: Sequence[Any]) -> bool:
    """Return True if a column's first value is a list of two or more numbers."""
    first = next((cell for cell in cells if cell is not None), None)
    return isinstance(first, list | np.ndarray) and len(first) > 1 and isinstance(first[0], Real)


def read_vectors(table: Table, column: int) -> NDArray[np.float32]:
    """Return a column's vectors, of shape (n_rows, length).

    Raises:
        InputError: Unless every cell is a flat list of finite numbers, all of one length.
    """
    cells, name = table.columns[column], table.names[column]
    lengths = np.array([len(cell) if isinstance(cell, list | np.ndarray) else 0 for cell in cells])
    usual_length = np.bincount(lengths[lengths > 0]).argmax()
    if odd_rows := np.flatnonzero(lengths != usual_length).tolist():
        row = odd_rows[0]
        raise InputError(
            f'{table.place(row)} has {lengths[row]} numbers in "{name}", where most rows have '
            f"{usual_length}. Vectors must all have one length."
        )
    try:
        with np.errstate(over="ignore"):  # what overflows is reported below
            vectors = np.asarray(cells, dtype=np.float32)
    except (TypeError, ValueError):
        vectors = None
    if vectors is None or vectors.ndim != 2:
        raise InputError(f'"{name}" must hold one flat list of numbers in each row.')
    if bad_rows := np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist():
        raise InputError(
            f'{table.place(bad_rows[0])} has NaN, or a missing or infinite number, in "{name}". '
            "Embed that row again, or remove it."
        )
    return vectors
