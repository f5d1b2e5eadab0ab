"""Adds columns to a copy of the user's workbook.

Only the XML of the table's sheet is edited. A library that loads and saves a whole workbook drops
what it does not know, such as charts, and the saved values of all formulas.
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import with_xlsx_escapes
from cotrain_core.common.notes import Note
from cotrain_corpus.readers.workbooks import parsed_xml
from cotrain_corpus.tables.saved_forms import Worksheet
from cotrain_corpus.tables.table import Table

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
PRESERVE_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
OBJECTS = {"charts/chart": "a chart", "media/": "a picture", "pivotTables/pivot": "a pivot table"}


def can_be_edited(table: Table) -> bool:
    """Our columns need a header to stand in, and a workbook with macros cannot be called .xlsx."""
    sheet = table.saved_as
    if not isinstance(sheet, Worksheet) or sheet.header_row is None:
        return False
    return b"macroEnabled.main" not in _archive(sheet).read("[Content_Types].xml")


def edited_copy(table: Table, added: Mapping[str, Sequence[Any]]) -> tuple[bytes, list[Note]]:
    """Return the table's workbook with the columns `added`, in place of any earlier ones; and notes."""
    from lxml import etree
    from openpyxl.utils import get_column_letter, range_boundaries

    sheet = table.saved_as
    assert isinstance(sheet, Worksheet) and sheet.header_row
    archive = _archive(sheet)
    root = parsed_xml(archive.read(sheet.part))
    rows = dict(_numbered_rows(root))
    lines = [sheet.header_row, *table.places]
    earlier = {
        name: sheet.margin + place + 1
        for name, place in (table.earlier.places if table.earlier else {}).items()
    }
    last_used = max(
        *(
            column
            for line in lines
            for column, cell in _numbered_cells(rows[line], line)
            if len(cell)
        ),
        *(
            right
            for merged in root.iter(f"{MAIN}mergeCell")
            for _, top, right, bottom in [range_boundaries(merged.get("ref"))]
            if top <= lines[-1] and bottom >= lines[0]
        ),
        0,
    )
    vacated = [column for name, column in earlier.items() if name not in added]
    free = iter([*vacated, *range(last_used + 1, last_used + 1 + len(added))])
    columns: dict[int, list[Any]] = {column: [None] * len(lines) for column in vacated}
    columns |= {earlier.get(name) or next(free): [name, *cells] for name, cells in added.items()}
    for number, line in enumerate(lines):
        _set_cells(rows[line], line, {column: cells[number] for column, cells in columns.items()})
    for dimension in root.iterfind(f"{MAIN}dimension"):
        _, _, right, _ = range_boundaries(dimension.get("ref"))
        dimension.set("ref", f"A1:{get_column_letter(max(right or 1, *columns))}{max(rows)}")

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy:
        for entry in archive.infolist():
            data = archive.read(entry)
            if entry.filename == sheet.part:
                data = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
            elif earlier and entry.filename == "xl/workbook.xml" and b"fullCalcOnLoad" not in data:
                # The user's formulas may refer to our columns.
                data = data.replace(b"<calcPr", b'<calcPr fullCalcOnLoad="1"', 1)
            copy.writestr(entry, data)
    has_a_filter = any(
        root.find(f"{MAIN}{tag}") is not None for tag in ("autoFilter", "tableParts")
    )
    note = Note(
        "short-filter",
        "The sheet's filter or table ends before the new columns. Extend it before you sort.",
    )
    return file.getvalue(), [note] * (has_a_filter and not earlier)


def contents_beside_the_table(sheet: Worksheet) -> set[str]:
    """Describe each thing in the workbook that a user may have added, apart from the table's values."""
    import openpyxl

    archive, found = _archive(sheet), set()
    for other in openpyxl.load_workbook(io.BytesIO(sheet.workbook), read_only=True).worksheets:
        if other._worksheet_path != sheet.part:
            other.reset_dimensions()
            cells = (
                cell
                for row in other.iter_rows(values_only=True)
                for cell in row
                if cell is not None
            )
            found |= {f'"{cell}" in the sheet "{other.title}"' for cell in cells}
    for name in archive.namelist():
        if re.search(r"comments?\d*\.xml$", name, re.IGNORECASE):
            notes = parsed_xml(archive.read(name)).iter("{*}text")
            found |= {f'the comment "{"".join(note.itertext()).strip()}"' for note in notes}
        elif "worksheets/_rels/" in name:
            links = parsed_xml(archive.read(name)).iterfind("*[@TargetMode='External']")
            found |= {f"the link to {link.get('Target')}" for link in links}
    for folder, kind in OBJECTS.items():
        n_objects = sum(name.startswith(f"xl/{folder}") for name in archive.namelist())
        found |= {f"{kind} (number {number + 1})" for number in range(n_objects)}
    xml = archive.read(sheet.part)
    counts = _marked_cells(archive, xml)
    for tag, kind in (
        ("dataValidation", "a drop-down list"),
        ("conditionalFormatting", "a conditional format"),
    ):
        counts[kind] = len(re.findall(rf"<(?:\w+:)?{tag}[ >]".encode(), xml))
    counts["a formula"] = bool(re.search(rb"<(\w+:)?f[ >]", xml))
    return found | {
        f"{kind} (number {n + 1})" for kind, count in counts.items() for n in range(count)
    }


def _marked_cells(archive: zipfile.ZipFile, sheet_xml: bytes) -> Counter[str]:
    """Count the cells with a colour or a struck-through text, as people mark rows."""
    counts: Counter[str] = Counter()
    if "xl/styles.xml" not in archive.namelist():
        return counts
    styles = parsed_xml(archive.read("xl/styles.xml"))
    fills, fonts, formats = (
        styles.findall(f"{MAIN}{tag}/*") for tag in ("fills", "fonts", "cellXfs")
    )
    for number, n_cells in Counter(
        re.findall(rb'<(?:\w+:)?c [^>]*?\bs="(\d+)"', sheet_xml)
    ).items():
        with suppress(IndexError):
            style = formats[int(number)]
            fill, font = fills[int(style.get("fillId", 0))], fonts[int(style.get("fontId", 0))]
            is_coloured = any(
                c.get("rgb", "000000")[-6:] != "000000" for c in font.iter(f"{MAIN}color")
            )
            marks = {
                "a coloured cell": fill.find(f".//{MAIN}fgColor") is not None,
                "a coloured text": is_coloured,
                "a struck-through text": any(
                    s.get("val", "1") in ("1", "true") for s in font.iter(f"{MAIN}strike")
                ),
            }
            counts.update({kind: n_cells for kind, is_there in marks.items() if is_there})
    return counts


def _archive(sheet: Worksheet) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(sheet.workbook))


def _numbered_rows(root: Any) -> Iterator[tuple[int, Any]]:
    line = 0
    for row in root.iterfind(f"{MAIN}sheetData/{MAIN}row"):
        yield (line := int(float(row.get("r", line + 1)))), row


def _numbered_cells(row: Any, line: int) -> Iterator[tuple[int, Any]]:
    """A cell without a reference follows the one before it, and is given one here."""
    from openpyxl.utils import column_index_from_string, get_column_letter

    column = 0
    for cell in row.iterfind(f"{MAIN}c"):
        if reference := cell.get("r"):
            column = column_index_from_string(reference.rstrip("0123456789"))
        else:
            cell.set("r", f"{get_column_letter(column := column + 1)}{line}")
        yield column, cell


def _set_cells(row: Any, line: int, values: Mapping[int, Any]) -> None:
    from lxml import etree
    from openpyxl.utils import get_column_letter

    cells = dict(_numbered_cells(row, line))
    for column, value in values.items():
        reference, old = f"{get_column_letter(column)}{line}", cells.pop(column, None)
        if old is not None and old.find(f"{MAIN}f") is not None:
            raise InputError(
                f"the cell {reference} has a formula, in a column that `label` writes anew. Move it to "
                "a column of your own, or replace it with its value."
            )
        style = {} if old is None or old.get("s") is None else {"s": old.get("s")}
        if value is None and not style:
            continue
        cells[column] = cell = etree.SubElement(row, f"{MAIN}c", r=reference, **style)
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            text = etree.SubElement(
                etree.SubElement(cell, f"{MAIN}is"), f"{MAIN}t", PRESERVE_SPACES
            )
            text.text = with_xlsx_escapes(value)
        elif value is not None:
            cell.set("t", "b" if isinstance(value, bool) else "n")
            etree.SubElement(cell, f"{MAIN}v").text = repr(+value)
    row.attrib.pop("spans", None)
    row[:] = [*(cells[column] for column in sorted(cells)), *row.iterfind(f"{MAIN}extLst")]
