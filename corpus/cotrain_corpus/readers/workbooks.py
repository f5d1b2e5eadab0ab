"""Excel's workbooks."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from dataclasses import replace
from typing import Any

from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.escaping import without_xlsx_escapes
from cotrain_core.common.labels import identity
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.readers.files import check_zip
from cotrain_corpus.readers.header import WIDEST_GAP, check_no_stray_cell, is_blank, table_of, width
from cotrain_corpus.readers.header_rows import Row
from cotrain_corpus.tables.fingerprints import Fingerprint
from cotrain_corpus.tables.saved_forms import Worksheet
from cotrain_corpus.tables.table import Table

MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_xlsx(data: bytes, dataset: Dataset) -> Table:
    import openpyxl

    check_zip(data)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if dataset.sheet is not None:
        named = {t: s for t, s in sheets.items() if identity(t) == identity(dataset.sheet)}
        if not named:
            way_out = suggestion(dataset.sheet, sheets)
            raise InputError(f'dataset.sheet: there is no "{dataset.sheet}". {way_out}')
        sheets = named
    archive = zipfile.ZipFile(io.BytesIO(data))
    strings = _strings_with_escapes(archive)
    read = {title: _rows(sheet, strings) for title, sheet in sheets.items()}
    tables = [title for title, rows in read.items() if sum(width(c) > 1 for _, c in rows) > 2]
    ours = [
        t
        for t in tables
        if any(Fingerprint.read(cell) for _, cells in read[t][:40] for cell in cells)
    ]
    tables = ours if len(ours) == 1 else tables  # the sheet that `label` wrote to
    if len(tables) > 1:
        raise InputError(
            f"the sheets {', '.join(tables)} all hold tables. Name one in dataset.sheet."
        )
    title = tables[0] if tables else next(iter(read))
    check_no_stray_cell(read[title])
    margin, rows = _as_rectangle(read[title])
    table, part = table_of(rows, dataset), sheets[title]._worksheet_path
    table = _with_merged_cells(table, archive.read(part), margin)
    return replace(table, saved_as=Worksheet(data, part, table.header_line, margin))


def parsed_xml(xml: bytes) -> Any:
    from lxml import etree

    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def _strings_with_escapes(archive: zipfile.ZipFile) -> list[str] | None:
    """Return the shared strings where openpyxl would spoil them: it drops each "x005F_"."""
    from openpyxl.cell.text import Text

    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml") and b"x005F_" in (xml := archive.read(name)):
            items = parsed_xml(xml)
            return [Text.from_tree(item).content for item in items.iterfind("{*}si")]
    return None


def _rows(sheet: Any, strings: list[str] | None) -> list[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    if strings:
        sheet._shared_strings = strings
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    return [(line, cells[: size + WIDEST_GAP]) for line, cells in rows if (size := width(cells))]


def _as_rectangle(rows: list[Row]) -> tuple[int, list[Row]]:
    """Return the number of empty columns on the left, and the rows without those, all as wide."""
    full = max((width(cells) for _, cells in rows), default=0)
    margin = min(
        (next(i for i, c in enumerate(cells) if c is not None) for _, cells in rows), default=0
    )

    def value(cell: Any) -> Any:
        return without_xlsx_escapes(cell) if isinstance(cell, str) else "" if cell is None else cell

    return margin, [
        (line, list(map(value, [*cells, *[None] * full][margin:full]))) for line, cells in rows
    ]


def _with_merged_cells(table: Table, xml: bytes, margin: int) -> Table:
    """A merged cell holds its value in its first row alone, and stands for all its rows."""
    from openpyxl.utils import range_boundaries

    ranges = [range_boundaries(found.decode()) for found in MERGED_RANGE.findall(xml)]
    if not ranges:
        return table
    columns, lines = [list(column) for column in table.columns], list(table.places)
    for left, top, _, bottom in ranges:
        first, end = bisect_left(lines, top), bisect_right(lines, bottom)
        if 0 <= (place := left - 1 - margin) < len(columns) and lines[first : first + 1] == [top]:
            cells = columns[place]
            if not is_blank(cells[first]):
                cells[first:end] = [cells[first]] * (end - first)
    return replace(table, columns=list(columns))
