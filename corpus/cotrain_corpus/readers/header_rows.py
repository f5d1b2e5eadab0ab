"""Rows below the column names that still belong to the header, as survey tools and Orange write them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import identity
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.tables.numbers import MISSING

Row: TypeAlias = tuple[int, Sequence[Any]]  # the line's number, and its cells
MOST_FURTHER_ROWS, FEWEST_COMPARED, MOST_COMPARED = 2, 10, 200
NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[\d.,:/ tze+-]*")
ORANGE_TYPES = {"discrete", "d", "continuous", "c", "string", "s", "text", "time", "t"}
ORANGE_ROLES = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}


class HeaderRows(NamedTuple):
    n_rows: int = 0  # below the row of names
    label: int | None = None  # the column that they call the class
    ignored: Sequence[int] = ()  # the columns that they say are no features


def further_header_rows(header: Row, body: Sequence[Row], dataset: Dataset) -> HeaderRows:
    """Return what the first rows of `body` add to the header. Ask if they may be data."""
    if dataset.header_rows:
        return HeaderRows(dataset.header_rows - 1)
    top = [list(map(identity, cells)) for _, cells in body[: MOST_FURTHER_ROWS + MOST_COMPARED]]
    for number, cells in enumerate(top[:MOST_FURTHER_ROWS], 1):
        if any(cell.startswith('{"importid"') for cell in cells):  # Qualtrics
            return HeaderRows(number)
    if orange := _of_orange(header, body, top):
        return orange
    if n_rows := _n_rows_without_numbers(top):
        raise InputError(
            f"line {body[n_rows - 1][0]} has no numbers where the rows below it have, so it may "
            f"belong to the header. If it does, set dataset.header_rows = {n_rows + 1}. If it is "
            "data, set dataset.header_rows = 1."
        )
    return HeaderRows()


def _of_orange(header: Row, body: Sequence[Row], top: list[list[str]]) -> HeaderRows | None:
    """Its second line has each column's type or values, and its third any roles."""
    if len(top) < 3 or body[0][0] != header[0] + 1:
        return None
    types = top[0]
    roles = [set(cell.split()) for cell in top[1]] if body[1][0] == header[0] + 2 else []
    flags = {word for words in roles for word in words if "=" not in word}
    is_typed = all(cell in ORANGE_TYPES or " " in cell or not cell for cell in types)
    comes_again = any(
        cell and cell == other for row in top[2:] for cell, other in zip(types, row, strict=False)
    )
    if not is_typed or comes_again or ORANGE_TYPES.isdisjoint(types) or flags - ORANGE_ROLES:
        return None
    classes = [place for place, words in enumerate(roles) if words & {"class", "c"}]
    ignored = [
        place
        for place, (words, kind) in enumerate(zip(roles, types, strict=False))
        if words & {"ignore", "i", "weight", "w"}
        or (words & {"meta", "m"} and kind not in ("string", "s", "text"))
    ]
    return HeaderRows(1 + bool(roles), classes[0] if len(classes) == 1 else None, ignored)


def _n_rows_without_numbers(top: list[list[str]]) -> int:
    """Count the first rows that have words in place of every column's numbers or dates."""
    below = top[MOST_FURTHER_ROWS:]
    if len(below) < FEWEST_COMPARED:
        return 0
    numeric = [
        place
        for place, cells in enumerate(zip(*below, strict=False))
        if all(map(NUMBER_OR_DATE.fullmatch, cells))
    ]
    for number, row in enumerate(top[:MOST_FURTHER_ROWS]):
        cells = [row[place] if place < len(row) else "" for place in numeric]
        has_words = any(cell not in MISSING for cell in cells) or len(cells) > 1
        if not has_words or any(map(NUMBER_OR_DATE.fullmatch, cells)):
            return number
    return MOST_FURTHER_ROWS
