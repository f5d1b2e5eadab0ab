"""Excel's workbooks. openpyxl is slow to import, so the functions here import it when called."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from dataclasses import replace
from typing import Any

from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.escaping import without_xlsx_escapes
from cotrain_core.common.labels import normalised
from cotrain_corpus import limits
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.readers.files import check_unzipped_size
from cotrain_corpus.readers.rows import Row, check_no_stray_cell, filled_width, is_blank
from cotrain_corpus.readers.table_builder import table_from_rows
from cotrain_corpus.tables.fingerprints import Fingerprint
from cotrain_corpus.tables.saved_forms import Worksheet
from cotrain_corpus.tables.table import Table

MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
FEWEST_TABLE_ROWS = 3  # a sheet holds a table if so many rows have more than one column
ROWS_SEARCHED_FOR_FINGERPRINTS = 40


def read_xlsx(data: bytes, dataset: Dataset) -> Table:
    """Return the table on the sheet that the spec names, or else on the only sheet that has one."""
    import openpyxl

    check_unzipped_size(data)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    archive = zipfile.ZipFile(io.BytesIO(data))
    shared_strings = _shared_strings_with_escapes(archive)
    rows_by_sheet = {
        title: _read_rows(book[title], shared_strings)
        for title in _matching_titles([sheet.title for sheet in book.worksheets], dataset.sheet)
    }
    title = _choose_sheet(rows_by_sheet)
    rows = rows_by_sheet[title]
    check_no_stray_cell(rows)
    margin = _left_margin(rows)
    table = table_from_rows(_as_rectangle(rows, margin), dataset)
    sheet_path = book[title]._worksheet_path
    table = _fill_merged_cells(table, archive.read(sheet_path), margin)
    return replace(table, saved_as=Worksheet(data, sheet_path, table.header_line, margin))


def parse_xml(xml: bytes) -> Any:
    """Return the root element of one of a workbook's XML files, without expanding any entities."""
    from lxml import etree

    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def _matching_titles(titles: list[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return titles
    if matching := [title for title in titles if normalised(title) == normalised(wanted)]:
        return matching
    raise InputError(f'dataset.sheet: there is no "{wanted}". {suggestion(wanted, titles)}')


def _choose_sheet(rows_by_sheet: dict[str, list[Row]]) -> str:
    """Return the title of the one sheet with a table, or of the one that `label` has written to."""
    with_tables = [title for title, rows in rows_by_sheet.items() if _hold_a_table(rows)]
    with_output = [title for title in with_tables if _have_fingerprints(rows_by_sheet[title])]
    if len(with_output) == 1:
        return with_output[0]
    if len(with_tables) > 1:
        raise InputError(
            f"the sheets {', '.join(with_tables)} all hold tables. Name one in dataset.sheet."
        )
    return with_tables[0] if with_tables else next(iter(rows_by_sheet))


def _hold_a_table(rows: list[Row]) -> bool:
    return sum(filled_width(row.cells) > 1 for row in rows) >= FEWEST_TABLE_ROWS


def _have_fingerprints(rows: list[Row]) -> bool:
    top = rows[:ROWS_SEARCHED_FOR_FINGERPRINTS]
    return any(Fingerprint.read(cell) for row in top for cell in row.cells)


def _shared_strings_with_escapes(archive: zipfile.ZipFile) -> list[str] | None:
    """Return the workbook's shared strings if openpyxl would spoil them: it drops each "x005F_"."""
    from openpyxl.cell.text import Text

    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml") and b"x005F_" in (xml := archive.read(name)):
            return [Text.from_tree(item).content for item in parse_xml(xml).iterfind("{*}si")]
    return None


def _read_rows(sheet: Any, shared_strings: list[str] | None) -> list[Row]:
    """Return the rows that are not blank, without the long runs of empty cells at their ends."""
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    if shared_strings:
        sheet._shared_strings = shared_strings
    return [
        Row(line, cells[: width + limits.MAX_EMPTY_COLUMNS])
        for line, cells in enumerate(sheet.iter_rows(values_only=True), 1)
        if (width := filled_width(cells))
    ]


def _left_margin(rows: list[Row]) -> int:
    """Return the number of empty columns to the left of the table."""
    first_columns = (
        next(column for column, cell in enumerate(row.cells) if cell is not None) for row in rows
    )
    return min(first_columns, default=0)


def _as_rectangle(rows: list[Row], margin: int) -> list[Row]:
    """Return the rows without the margin and all as wide, as in a CSV file of the same sheet."""
    width = max((filled_width(row.cells) for row in rows), default=0)
    padding = [None] * width
    return [
        Row(line, [_cell_value(cell) for cell in [*cells, *padding][margin:width]])
        for line, cells in rows
    ]


def _cell_value(cell: Any) -> Any:
    if cell is None:
        return ""
    return without_xlsx_escapes(cell) if isinstance(cell, str) else cell


def _fill_merged_cells(table: Table, sheet_xml: bytes, margin: int) -> Table:
    """Return the table with a merged cell's value in all its rows. The file has it only in the first."""
    from openpyxl.utils import range_boundaries

    ranges = [range_boundaries(address.decode()) for address in MERGED_RANGE.findall(sheet_xml)]
    if not ranges:
        return table
    columns, lines = [list(cells) for cells in table.columns], list(table.places)
    for left, top, _, bottom in ranges:
        column = left - 1 - margin
        first, end = bisect_left(lines, top), bisect_right(lines, bottom)
        begins_in_table = 0 <= column < len(columns) and first < end and lines[first] == top
        if begins_in_table and not is_blank(columns[column][first]):
            columns[column][first:end] = [columns[column][first]] * (end - first)
    return replace(table, columns=list(columns))
