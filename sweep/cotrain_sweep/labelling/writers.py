"""Writes a table in the format that a file's name asks for. Text stays text in a spreadsheet."""

import csv
import io
import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.errors import InputError
from cotrain_sweep.spreadsheet import inert

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_575, 16_384, 32_767


def _rows(table: Table) -> Iterator[Sequence[Any]]:
    yield table.names
    yield from zip(*table.columns, strict=True)


def _write_delimited(table: Table, path: Path, separator: str) -> None:
    encoding = (
        "utf-8-sig" if table.encoding == "utf-8-sig" else "utf-8"
    )  # Excel needs its mark back
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(inert, row) for row in _rows(table))


def _distinct(names: list[str]) -> list[str]:
    return [name if name not in names[:n] else f"{name}_{n + 1}" for n, name in enumerate(names)]


def _write_json_lines(table: Table, path: Path) -> None:
    names = _distinct(table.names)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for row in zip(*table.columns, strict=True):
            record = dict(zip(names, row, strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def _write_parquet(table: Table, path: Path) -> None:
    def array(cells: Sequence[Any]) -> pa.Array:
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):  # a column of mixed types
            return pa.array([None if cell is None else str(cell) for cell in cells])

    pq.write_table(pa.table(list(map(array, table.columns)), names=_distinct(table.names)), path)


def _write_xlsx(table: Table, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, KNOWN_TYPES, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("labelled")
    # Without its size, openpyxl reads a sheet twice over.
    corner = f"{get_column_letter(len(table.names))}{len(table.places) + 1}"
    sheet.calculate_dimension = lambda: f"A1:{corner}"
    sheet.freeze_panes = "A2"

    def as_cell(value: Any) -> Any:
        is_too_long = isinstance(value, int) and abs(value) >= 10**15  # an id would be rounded
        if (
            isinstance(value, KNOWN_TYPES)
            and not is_too_long
            and not isinstance(value, str | bytes)
            and not getattr(value, "tzinfo", None)
        ):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value))
        if not text.startswith(("=", "#")):
            return text
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # or it would be stored as a formula or an error
        return cell

    for row in _rows(table):
        sheet.append([as_cell(value) for value in row])
    book.save(whole := io.BytesIO())  # a zip file that meets a full disk dies in tracebacks
    path.write_bytes(whole.getbuffer())


WRITERS: dict[str, Callable[[Table, Path], None]] = {
    ".csv": lambda table, path: _write_delimited(
        table, path, ";" if table.settled.get("separator") == ";" else ","
    ),
    ".tsv": lambda table, path: _write_delimited(table, path, "\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}


def check_writable(path: Path, table: Table | None = None) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"--out {path}: the name must end in one of {', '.join(WRITERS)}.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--out {path}: expected a file in a folder that exists.")
    if table and path.suffix.lower() == ".xlsx":
        longest = max(
            len(cell) if isinstance(cell, str) else 0 for c in table.columns for cell in c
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


def check_replaceable(path: Path, table: Table) -> None:
    """An input is written anew from its table, so it must hold nothing else."""
    others = [note for note in table.notes if "taken for a title" in note or "the fence" in note]
    if path.suffix.lower() == ".xlsx":
        import openpyxl

        with closing(openpyxl.load_workbook(path, read_only=True)) as book:
            others += ["It has several sheets."] * (len(book.sheetnames) > 1)
    if others:
        raise InputError(
            f"--out {path} is the input, and holds more than the table. {others[0]} Write to another "
            "file, and go on with that one."
        )


def write_table(table: Table, path: Path) -> None:
    """An existing file is replaced only once the new one is whole."""
    columns = [own.tolist() if isinstance(own, np.ndarray) else own for own in table.columns]
    table, write = replace(table, columns=columns), WRITERS[path.suffix.lower()]
    path = path.resolve()  # or a link would be replaced, and not its file
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        write(table, draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"--out {path} cannot be written ({error.strerror}).") from None
    finally:
        draft.unlink(missing_ok=True)
