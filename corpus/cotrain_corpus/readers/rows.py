"""The rows of a text file or a worksheet, before it is known which of them is the header."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import tidy
from cotrain_corpus import limits

SPREADSHEET_COLUMNS = 16_384  # those that have letters


class Row(NamedTuple):
    """A row's cells, and the number of the line on which it begins, from 1."""

    line: int
    cells: Sequence[Any]


def is_blank(cell: Any) -> bool:
    """Return True if the cell is None, empty or only white space."""
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def filled_width(cells: Sequence[Any]) -> int:
    """Return the number of cells, without the blank ones at the end."""
    width = len(cells)
    while width and is_blank(cells[width - 1]):
        width -= 1
    return width


def check_no_stray_cell(rows: Sequence[Row]) -> None:
    """Raise InputError for a cell far to the right of the table, which would add many columns."""
    wide_rows = [row for row in rows if len(row.cells) > limits.MAX_EMPTY_COLUMNS]
    if not wide_rows:
        return
    line, cells = max(wide_rows, key=lambda row: filled_width(row.cells))
    last = filled_width(cells) - 1
    gap = slice(last - limits.MAX_EMPTY_COLUMNS, last)
    if gap.start <= 0 or any(filled_width(row.cells[gap]) for row in wide_rows):
        return
    from openpyxl.utils import get_column_letter

    column = get_column_letter(last + 1) if last < SPREADSHEET_COLUMNS else f"{last + 1} of line "
    raise InputError(
        f'the cell {column}{line} holds "{tidy(cells[last])[:40]}", with more than '
        f"{limits.MAX_EMPTY_COLUMNS} empty columns before it. Delete it, or move it next to the table."
    )
