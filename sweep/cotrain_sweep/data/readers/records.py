"""Formats whose cells have types: JSON Lines, Parquet, xlsx and .npy."""

import io
import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.readers.files import check_size, check_zip
from cotrain_sweep.data.readers.header import Row, table_of, width
from cotrain_sweep.data.tables.table import ARRAY, Table
from cotrain_sweep.decoding import detect_encoding, open_text
from cotrain_sweep.errors import InputError, suggestion
from cotrain_sweep.spec.dataset import Dataset


def read_json_lines(data: bytes, dataset: Dataset) -> Table:
    records: dict[int, dict[str, Any]] = {}
    names: dict[str, str] = {}  # each key's first spelling stands for all
    spelling: dict[str, str] = {}
    for line, text in enumerate(open_text(data, dataset.encoding or detect_encoding(data)), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except ValueError:
            record = None
        if not isinstance(record, dict) or all(isinstance(v, dict) for v in record.values()):
            raise InputError(
                f"line {line} is not one row as a JSON object, as JSON Lines has it. pandas writes "
                'that with to_json(orient="records", lines=True).'
            )
        for key in record:
            if key not in spelling:
                spelling[key] = names.setdefault(identity(key), key)
        records[line] = {spelling[key]: value for key, value in record.items()}
    if not records:
        raise InputError("it is empty. Check the path, or export it again.")
    return Table.of_frame(pd.DataFrame(list(records.values()), dtype=object), list(records))


def read_parquet(data: bytes, dataset: Dataset) -> Table:
    file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
    check_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
    names = file.schema_arrow.names
    columns = [_cells(file, place) for place in range(len(names))]
    return Table(names, columns, _numbered(file.metadata.num_rows))


def _numbered(n_rows: int) -> list[str]:
    return [f"row {number}" for number in range(1, n_rows + 1)]


def _cells(file: pq.ParquetFile, place: int) -> Any:
    """Whole vectors of one length become one array: as Python lists they would take eight times the room."""
    name, kind = file.schema_arrow.names[place], file.schema_arrow.types[place]
    twin = file.schema_arrow.names[:place].count(name)  # columns may share a name
    if pa.types.is_nested(kind) and pa.types.is_floating(getattr(kind, "value_type", kind)):
        vectors, start = None, 0
        for batch in file.iter_batches(500, columns=[name], use_threads=False):
            lengths, flat = pc.list_value_length(batch[twin]), batch[twin].flatten()
            if vectors is None:
                shape = file.metadata.num_rows, len(flat) // len(batch)
                vectors = np.empty(shape, dtype=kind.value_type.to_pandas_dtype())
            if flat.null_count or lengths.unique().to_pylist() != [vectors.shape[1]]:
                break
            vectors[start : (start := start + len(batch))] = flat.to_numpy().reshape(len(batch), -1)
        if start and start == file.metadata.num_rows:
            return vectors
    return file.read([name], use_threads=False)[twin].to_pylist()


def read_npy(data: bytes, dataset: Dataset) -> Table:
    array = np.load(io.BytesIO(data), allow_pickle=False)
    if array.ndim != 2 or array.shape[1] < 2 or array.dtype.kind not in "fiu":
        raise InputError(
            f"expected a row of numbers for each example, got the shape {array.shape} of {array.dtype}."
        )
    return Table([ARRAY], [array], _numbered(len(array)))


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
    read = {title: _rows(sheet) for title, sheet in sheets.items()}
    tables = [title for title, rows in read.items() if sum(width(c) > 1 for _, c in rows) > 2]
    if len(tables) > 1:
        raise InputError(
            f"the sheets {', '.join(tables)} all hold tables. Name one in dataset.sheet."
        )
    return table_of(read[tables[0] if tables else next(iter(read))], dataset)


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    rows = [row for row in enumerate(sheet.iter_rows(values_only=True), 1) if width(row[1])]
    full = max((width(cells) for _, cells in rows), default=0)
    margin = min(
        (next(i for i, c in enumerate(cells) if c is not None) for _, cells in rows), default=0
    )
    padded = ((line, [*cells, *[None] * full][margin:full]) for line, cells in rows)
    return [(line, ["" if cell is None else cell for cell in cells]) for line, cells in padded]
