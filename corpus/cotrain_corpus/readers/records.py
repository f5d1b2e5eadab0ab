"""Formats whose cells have types: Parquet, Arrow and .npy."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain_core.common.errors import InputError
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.readers.files import check_size
from cotrain_corpus.readers.frames import class_names, numbered, read_frame
from cotrain_corpus.tables.table import ARRAY, Table


def read_parquet(data: bytes, dataset: Dataset) -> Table:
    file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
    check_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
    names = file.schema_arrow.names
    columns = [_cells(file, place) for place in range(len(names))]
    return Table(
        names,
        columns,
        numbered(file.metadata.num_rows),
        saved_as=file.schema_arrow,
        class_names=class_names(file.schema_arrow),
    )


def read_arrow(data: bytes, dataset: Dataset) -> Table:
    reader = pa.ipc.open_file(data) if data.startswith(b"ARROW1") else pa.ipc.open_stream(data)
    rows = reader.read_all()
    check_size(rows.nbytes)
    return read_frame(rows)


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
