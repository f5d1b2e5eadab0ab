"""Tables in memory: those of pandas, Polars, Arrow and Hugging Face, or a dict of parts."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from cotrain_corpus.tables.stacking import stacked
from cotrain_corpus.tables.table import Table


def is_frame(source: Any) -> bool:
    if isinstance(source, Mapping):
        return bool(source) and all(map(is_frame, source.values()))
    return (
        hasattr(source, "columns")
        if hasattr(source, "__arrow_c_stream__")
        else hasattr(source, "with_format")
    )


def read_frame(source: Any) -> Table:
    if isinstance(source, Mapping):
        return stacked({str(name): read_frame(part) for name, part in source.items()})
    if isinstance(source, pd.DataFrame):
        return Table.of_frame(source)
    rows = source.with_format("arrow")[:] if hasattr(source, "with_format") else pa.table(source)
    columns = [
        [None if own != own else own for own in column.to_pylist()] for column in rows.columns
    ]
    return Table(
        rows.column_names,
        list(columns),
        numbered(len(rows)),
        saved_as=rows.schema,
        class_names=class_names(rows.schema),
    )


def numbered(n_rows: int) -> list[str]:
    return [f"row {number}" for number in range(1, n_rows + 1)]


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Hugging Face stores a class as its number, and keeps the names beside the columns."""
    with suppress(KeyError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: own["names"] for name, own in features.items() if "names" in own}
    return {}
