"""Tables in memory: those of pandas, Polars, Arrow and Hugging Face, or a dict of these by part."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from cotrain_corpus.tables.stacking import stacked
from cotrain_corpus.tables.table import Table


def is_frame(source: Any) -> bool:
    """Return True if `read_frame` can read the source. Polars and `datasets` need not be installed."""
    if isinstance(source, Mapping):
        return bool(source) and all(map(is_frame, source.values()))
    if hasattr(source, "__arrow_c_stream__"):
        return hasattr(source, "columns")  # a single series has that method too
    return _is_hugging_face_dataset(source)


def read_frame(source: Any) -> Table:
    """Return the table in a data frame or data set, or the stacked tables in a dict of them."""
    if isinstance(source, Mapping):
        return stacked({str(name): read_frame(part) for name, part in source.items()})
    if isinstance(source, pd.DataFrame):
        return Table.from_frame(source)
    rows = source.with_format("arrow")[:] if _is_hugging_face_dataset(source) else pa.table(source)
    return Table(
        rows.column_names,
        [[_nan_to_none(cell) for cell in column.to_pylist()] for column in rows.columns],
        row_places(len(rows)),
        saved_as=rows.schema,
        class_names=class_names(rows.schema),
    )


def row_places(n_rows: int) -> list[str]:
    """Return "row 1", "row 2" and so on: what messages call the rows of a source without lines."""
    return [f"row {number}" for number in range(1, n_rows + 1)]


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the names that Hugging Face keeps in a schema for its numbered classes, by column."""
    with suppress(KeyError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: feature["names"] for name, feature in features.items() if "names" in feature}
    return {}


def _is_hugging_face_dataset(source: Any) -> bool:
    return hasattr(source, "with_format")


def _nan_to_none(cell: Any) -> Any:
    return None if cell != cell else cell  # only NaN differs from itself
