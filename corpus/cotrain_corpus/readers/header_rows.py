"""Rows below the column names that still belong to the header, as Qualtrics and Orange write them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.readers.rows import Row
from cotrain_corpus.tables.numbers import MISSING_VALUES

MOST_EXTRA_ROWS = 2
FEWEST_COMPARED_ROWS, MOST_COMPARED_ROWS = 10, 200
NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[\d.,:/ tze+-]*")
QUALTRICS_LAST_ROW = '{"importid"'  # how its cells begin

ORANGE_TEXT_TYPES = {"string", "s", "text"}
ORANGE_TYPES = ORANGE_TEXT_TYPES | {"discrete", "d", "continuous", "c", "time", "t"}
ORANGE_CLASS, ORANGE_META = {"class", "c"}, {"meta", "m"}
ORANGE_NO_FEATURE = {"ignore", "i", "weight", "w"}


class ExtraHeaderRows(NamedTuple):
    """What the rows below the column names add to the header. Columns count from 0.

    Attributes:
        n_rows: How many such rows there are.
        label_column: The column that they call the class, if any.
        ignored_columns: The columns that they say are no features.
    """

    n_rows: int = 0
    label_column: int | None = None
    ignored_columns: Sequence[int] = ()


def find_extra_header_rows(header: Row, body: Sequence[Row], dataset: Dataset) -> ExtraHeaderRows:
    """Return what the first rows of `body` add to the header, or raise InputError if it is unclear."""
    if dataset.header_rows:
        return ExtraHeaderRows(dataset.header_rows - 1)
    top = [
        Row(line, [normalised(cell) for cell in cells])
        for line, cells in body[: MOST_EXTRA_ROWS + MOST_COMPARED_ROWS]
    ]
    for n_rows, row in enumerate(top[:MOST_EXTRA_ROWS], 1):
        if any(cell.startswith(QUALTRICS_LAST_ROW) for cell in row.cells):
            return ExtraHeaderRows(n_rows)
    if orange := _orange_rows(header, top):
        return orange
    if n_rows := _count_rows_of_words(top):
        raise InputError(
            f"line {top[n_rows - 1].line} has no numbers where the rows below it have, so it may "
            f"belong to the header. If it does, set dataset.header_rows = {n_rows + 1}. If it is "
            "data, set dataset.header_rows = 1."
        )
    return ExtraHeaderRows()


def _orange_rows(header: Row, top: list[Row]) -> ExtraHeaderRows | None:
    """Return what Orange's line of types and line of roles say, or None if the file has none."""
    if len(top) <= MOST_EXTRA_ROWS or top[0].line != header.line + 1:
        return None
    types = top[0].cells
    has_roles = top[1].line == header.line + 2  # if that line is blank, it is no longer in `top`
    # Among the roles, Orange allows attributes such as "unit=cm".
    roles = [{word for word in cell.split() if "=" not in word} for cell in top[1].cells]
    roles = roles if has_roles else []
    are_roles = set().union(*roles) <= ORANGE_CLASS | ORANGE_META | ORANGE_NO_FEATURE
    if not are_roles or not _are_orange_types(types, top[MOST_EXTRA_ROWS:]):
        return None
    class_columns = [column for column, words in enumerate(roles) if words & ORANGE_CLASS]
    ignored_columns = [
        column
        for column, (words, column_type) in enumerate(zip(roles, types, strict=False))
        if words & ORANGE_NO_FEATURE
        or (words & ORANGE_META and column_type not in ORANGE_TEXT_TYPES)
    ]
    return ExtraHeaderRows(
        n_rows=2 if has_roles else 1,
        label_column=class_columns[0] if len(class_columns) == 1 else None,
        ignored_columns=ignored_columns,
    )


def _are_orange_types(cells: Sequence[str], below: list[Row]) -> bool:
    """Return True if each cell is a type, a list of values or blank, and none is a value below."""
    are_types = all(cell in ORANGE_TYPES or " " in cell or not cell for cell in cells)
    comes_again = any(
        cell and cell == value
        for row in below
        for cell, value in zip(cells, row.cells, strict=False)
    )
    return are_types and not ORANGE_TYPES.isdisjoint(cells) and not comes_again


def _count_rows_of_words(top: list[Row]) -> int:
    """Return how many of the first rows have words in all the columns of numbers or dates."""
    below = [row.cells for row in top[MOST_EXTRA_ROWS:]]
    if len(below) < FEWEST_COMPARED_ROWS:
        return 0
    numeric_columns = [
        column
        for column, cells in enumerate(zip(*below, strict=False))
        if all(map(NUMBER_OR_DATE.fullmatch, cells))
    ]
    for n_rows, row in enumerate(top[:MOST_EXTRA_ROWS]):
        cells = [row.cells[column] if column < len(row.cells) else "" for column in numeric_columns]
        is_just_a_gap = len(cells) <= 1 and MISSING_VALUES.issuperset(cells)
        if is_just_a_gap or any(map(NUMBER_OR_DATE.fullmatch, cells)):
            return n_rows
    return MOST_EXTRA_ROWS
