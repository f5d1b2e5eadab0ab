"""Parquet and Arrow files."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain_corpus.dataset import Dataset
from cotrain_corpus.readers.files import check_size
from cotrain_corpus.readers.frames import class_names, read_frame, row_places
from cotrain_corpus.tables.table import Table

VECTORS_PER_BATCH = 500


def read_arrow(data: bytes, dataset: Dataset) -> Table:
    """Return the table in an Arrow file (Feather), or in an Arrow stream as Hugging Face saves it."""
    reader = pa.ipc.open_file(data) if data.startswith(b"ARROW1") else pa.ipc.open_stream(data)
    rows = reader.read_all()
    check_size(rows.nbytes)
    return read_frame(rows)


def read_parquet(data: bytes, dataset: Dataset) -> Table:
    """Return the table in a Parquet file. A column of vectors is one array, with a row for each."""
    file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
    metadata, schema = file.metadata, file.schema_arrow
    check_size(sum(metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
    return Table(
        schema.names,
        [_read_column(file, column) for column in range(len(schema.names))],
        row_places(metadata.num_rows),
        saved_as=schema,
        class_names=class_names(schema),
    )


def _read_column(file: pq.ParquetFile, column: int) -> Any:
    schema = file.schema_arrow
    name, column_type = schema.names[column], schema.types[column]
    occurrence = schema.names[:column].count(name)  # reading a name gives all columns that have it
    element_type = getattr(column_type, "value_type", column_type)
    if pa.types.is_nested(column_type) and pa.types.is_floating(element_type):
        vectors = _read_vectors(file, name, occurrence, element_type.to_pandas_dtype())
        if vectors is not None:
            return vectors
    return file.read([name], use_threads=False)[occurrence].to_pylist()


def _read_vectors(file: pq.ParquetFile, name: str, occurrence: int, dtype: Any) -> Any:
    """Return an array of shape (n_rows, length), or None if vectors have gaps or differ in length.

    As Python lists, the vectors would take eight times the memory.
    """
    vectors, start = None, 0
    for batch in file.iter_batches(VECTORS_PER_BATCH, columns=[name], use_threads=False):
        lists = batch[occurrence]
        numbers = lists.flatten()
        if vectors is None:
            vectors = np.empty((file.metadata.num_rows, len(numbers) // len(lists)), dtype)
        lengths = pc.list_value_length(lists).unique().to_pylist()
        if numbers.null_count or lengths != [vectors.shape[1]]:
            return None
        vectors[start : start + len(lists)] = numbers.to_numpy().reshape(len(lists), -1)
        start += len(lists)
    return vectors
