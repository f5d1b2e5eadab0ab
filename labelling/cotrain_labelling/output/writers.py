"""Encodes a table in the format that a file's name asks for. The user's cells stay as they came."""

import csv
import datetime
import io
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import inert, with_xlsx_escapes
from cotrain_core.common.notes import Note
from cotrain_corpus.readers.frames import class_names
from cotrain_corpus.tables.saved_forms import Dialect, JsonRows, as_written
from cotrain_corpus.tables.table import Table
from cotrain_labelling.output import workbook

Columns: TypeAlias = Mapping[str, Sequence[Any]]
XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
XLSX_DIGITS = 15


class Encoded(NamedTuple):
    data: bytes
    notes: Sequence[Note] = ()  # what the user should know of the writing


def check_writable(path: Path, table: Table | None = None) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"--out {path}: the name must end in one of {', '.join(WRITERS)}.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--out {path}: expected a file in a folder that exists.")
    if table and path.suffix.lower() == ".xlsx":
        longest = max(
            (
                len(_flat(cell))
                for column in table.columns
                for cell in column
                if isinstance(cell, str | list | dict)
            ),
            default=0,
        )
        if (
            longest > XLSX_CHARACTERS
            or len(table.places) > XLSX_ROWS
            or len(table.names) > XLSX_COLUMNS - 100
        ):
            raise InputError(
                f"--out {path}: a worksheet cannot hold this table whole (too many rows or columns, "
                f"or a text of over {XLSX_CHARACTERS:,} characters). Write .csv or .parquet."
            )


def encode_table(table: Table, added: Columns, path: Path) -> Encoded:
    """Return the content of a file of this name that holds the table, and `added` after it."""
    return WRITERS[path.suffix.lower()](table, added)


def _rows(table: Table, added: Columns) -> Iterator[list[Any]]:
    """Yield the header and the rows, for a format that cannot keep classes' names beside numbers."""
    table = table.with_class_names()
    yield [*map(as_written, table.names), *added]
    for row in zip(*table.columns, *added.values(), strict=True):
        yield list(map(as_written, row))


def _flat(cell: Any) -> Any:
    is_nested = isinstance(cell, list | tuple | dict | np.ndarray)
    return (
        _json(cell) if is_nested else None if isinstance(cell, float) and math.isnan(cell) else cell
    )


def _delimited(table: Table, added: Columns, *, is_tsv: bool) -> Encoded:
    source = table.saved_as if isinstance(table.saved_as, Dialect) else Dialect()
    separator = "\t" if is_tsv else source.separator
    if not is_tsv and separator in "\t " and ".csv" not in source.file_name.lower():
        separator = ","
    rows, n_guarded = [], 0
    for row in _rows(table, added):
        cells = list(map(_flat, row))
        rows.append(list(map(inert, cells)))
        n_guarded += sum(guarded is not cell for guarded, cell in zip(rows[-1], cells, strict=True))
    dialect = replace(source, separator=separator)
    text = _delimited_text(rows, dialect if dialect == source else replace(dialect, quote='"'))
    try:
        data = ("\ufeff" * source.has_byte_order_mark + text).encode(source.encoding)
    except UnicodeEncodeError:  # half an emoji, or files of several encodings
        data = ("\ufeff" * source.has_byte_order_mark + text).encode(errors="backslashreplace")
    note = Note(
        "guarded-formulas",
        f"{n_guarded:,} cells that a spreadsheet would run as formulas have a leading '.",
    )
    return Encoded(data, [note] * (n_guarded > 0))


def _delimited_text(rows: list[list[Any]], dialect: Dialect) -> str:
    lines: list[str] = []

    class Lines:
        write = lines.append

    quoting: Any = csv.QUOTE_ALL if dialect.separator == " " else csv.QUOTE_MINIMAL
    writer = csv.writer(
        Lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote or None,
        quoting=quoting if dialect.quote else csv.QUOTE_NONE,
        lineterminator="\r\n",  # so that a field with either character is quoted
    )
    try:
        writer.writerows(rows)
    except csv.Error:  # a cell needs the quotes that the file did without
        return _delimited_text(rows, replace(dialect, quote='"'))
    return "".join(line[:-2] + dialect.line_end for line in lines)


def _distinct(names: Sequence[str]) -> list[str]:
    return [name if name not in names[:n] else f"{name}_{n + 1}" for n, name in enumerate(names)]


@dataclass(frozen=True)
class _Digits:
    """A number of a JSON file as it was written. A float would round it."""

    text: str


def _json(value: Any) -> str:
    """As `json.dumps`, but a number keeps its digits, and NaN, which JSON lacks, is null."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    with suppress(TypeError, ValueError):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{_json(str(key))}: {_json(inner)}" for key, inner in value.items())
            + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    if isinstance(value, _Digits):
        return value.text
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    return "null" if value != value else _json(str(value))


def _json_lines(table: Table, added: Columns) -> Encoded:
    if isinstance(table.saved_as, JsonRows):
        earlier = table.earlier.places if table.earlier else {}
        more = dict(
            zip(table.names[table.n_own :], table.columns[table.n_own :], strict=True)
        ) | dict(added)
        records = (
            {
                key: value
                for key, value in json.loads(text, parse_float=_Digits, strict=False).items()
                if key not in earlier
            }
            | {name: cells[row] for name, cells in more.items()}
            for row, text in enumerate(table.saved_as.texts)
        )
    else:
        rows = _rows(table, added)
        names = _distinct(next(rows))
        records = (dict(zip(names, row, strict=True)) for row in rows)
    # Half an emoji becomes the escape that it came from.
    return Encoded(
        "".join(f"{_json(record)}\n" for record in records).encode(errors="backslashreplace")
    )


def _parquet(table: Table, added: Columns) -> Encoded:
    schema = table.saved_as if isinstance(table.saved_as, pa.Schema) else pa.schema([])
    known = {field.name: field for field in schema if table.names.count(field.name) == 1}
    if not table.class_names.keys() <= class_names(schema).keys():  # they came from a card
        table, known = (
            table.with_class_names(),
            {n: f for n, f in known.items() if n not in table.class_names},
        )
    names = _distinct([*map(as_written, table.names), *added])
    arrays = [
        _array(cells, known.get(name))
        for name, cells in zip(names, [*table.columns, *added.values()], strict=True)
    ]
    fields = [
        known[name]
        .with_type(array.type)
        .with_nullable(known[name].nullable or array.null_count > 0)
        if name in known
        else pa.field(name, array.type)
        for name, array in zip(names, arrays, strict=True)
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(arrays, schema=pa.schema(fields, _metadata(schema, added))), sink)
    return Encoded(sink.getvalue().to_pybytes())


def _metadata(schema: pa.Schema, added: Columns) -> dict[bytes, bytes]:
    """What pandas has noted of columns that are now written anew may no longer hold."""
    metadata = dict(schema.metadata or {})
    if about := schema.pandas_metadata:
        columns = [column for column in about["columns"] if column["name"] not in added]
        metadata[b"pandas"] = json.dumps(about | {"columns": columns}).encode()
    return metadata


def _array(cells: Sequence[Any], field: pa.Field | None) -> pa.Array:
    values = list(map(as_written, cells))
    kinds = {type(value) for value in values if value is not None}
    if field is None and kinds - {str}:  # a worksheet's empty cells are read as empty texts
        values = [None if isinstance(value, str) and not value else value for value in values]
        kinds = {type(value) for value in values if value is not None}
    is_of_one_kind = len(kinds) <= 1 or kinds == {int, float}
    for kind in ([] if field is None else [field.type]) + [None] * is_of_one_kind:
        with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
            array = pa.array(values, kind)
            # Parquet cannot hold all of Arrow's types, such as a struct without fields.
            pq.write_table(pa.table({"trial": array[:1]}), pa.BufferOutputStream())
            return array
    texts = (None if value is None else str(value) for value in map(_flat, values))
    return pa.array(
        [text and text.encode(errors="backslashreplace").decode() for text in texts], pa.string()
    )


def _xlsx(table: Table, added: Columns) -> Encoded:
    if workbook.can_be_edited(table):
        return Encoded(*workbook.edited_copy(table, added))
    import openpyxl
    from openpyxl.cell.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("labelled")
    # Without its size, openpyxl reads a sheet twice over.
    corner = f"{get_column_letter(len(table.names) + len(added))}{len(table.places) + 1}"
    sheet.calculate_dimension = lambda: f"A1:{corner}"
    sheet.freeze_panes = "A2"

    def as_cell(value: Any) -> Any:
        is_a_float = isinstance(value, float) and math.isfinite(value)
        if not is_a_float and _fits_a_cell(value):
            return value
        text = repr(float(value)) if is_a_float else with_xlsx_escapes(str(value))
        if not is_a_float and not text.startswith(("=", "#")) and len(text) <= XLSX_CHARACTERS:
            return text
        # Left to itself, openpyxl would round the number, and take the text for a formula or an error.
        cell = WriteOnlyCell(sheet)
        cell._value, cell.data_type = text, "n" if is_a_float else "s"
        return cell

    for row in _rows(table, added):
        sheet.append([as_cell(_flat(value)) for value in row])
    book.save(file := io.BytesIO())
    return Encoded(file.getvalue())


def _fits_a_cell(value: Any) -> bool:
    """Return True if a worksheet holds this exactly. Anything else, such as a long id, becomes text."""
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= XLSX_DIGITS
    if isinstance(value, datetime.date | datetime.time):
        is_whole = not (getattr(value, "microsecond", 0) or getattr(value, "nanosecond", 0))
        return (
            is_whole and getattr(value, "year", 2000) > 1900 and not getattr(value, "tzinfo", None)
        )
    return value is None or (isinstance(value, int) and abs(value) < 10**XLSX_DIGITS)


WRITERS: dict[str, Callable[[Table, Columns], Encoded]] = {
    ".csv": lambda table, added: _delimited(table, added, is_tsv=False),
    ".tsv": lambda table, added: _delimited(table, added, is_tsv=True),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _xlsx,
}
