"""Formats whose cells have types: Parquet, Arrow, ARFF, xlsx and .npy."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.readers.files import check_size, check_zip
from cotrain_sweep.data.readers.frames import class_names, numbered, read_frame
from cotrain_sweep.data.readers.header import Row, table_of, width
from cotrain_sweep.data.tables.table import ARRAY, Table
from cotrain_sweep.decoding import decode
from cotrain_sweep.errors import InputError, suggestion
from cotrain_sweep.spec.dataset import Dataset


def read_parquet(data: bytes, dataset: Dataset) -> Table:
    file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
    check_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
    names = file.schema_arrow.names
    columns = [_cells(file, place) for place in range(len(names))]
    return Table(
        names, columns, numbered(file.metadata.num_rows), class_names=class_names(file.schema_arrow)
    )


def read_arrow(data: bytes, dataset: Dataset) -> Table:
    reader = pa.ipc.open_file(data) if data.startswith(b"ARROW1") else pa.ipc.open_stream(data)
    rows = reader.read_all()
    check_size(rows.nbytes)
    return read_frame(rows)


def read_arff(data: bytes, dataset: Dataset) -> Table:
    import arff

    found = arff.loads(decode(data, dataset.encoding))
    if not found["data"]:
        raise InputError("it has a header, but no rows.")
    names, kinds = zip(*found["attributes"], strict=True)
    # Weka takes the last attribute for the class. Its filters put one with a telling name first.
    nominal = [name for name, kind in found["attributes"] if isinstance(kind, list)]
    named = [name for name in nominal if identity(name).strip("@") in ("class", "label")]
    label = named[:1] or list(names[-1:] if isinstance(kinds[-1], list) else ())
    columns: list[Any] = list(zip(*found["data"], strict=True))
    notes = [
        f'As in Weka, the labels are taken to be in "{own}".' for own in label if not dataset.label
    ]
    return Table(
        list(names),
        columns,
        numbered(len(found["data"])),
        notes,
        {"label": label[0]} if label else {},
    )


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
    return Table([ARRAY], [array], numbered(len(array)))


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
