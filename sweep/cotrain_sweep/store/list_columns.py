"""The columns whose cells are lists: of row numbers, or of class names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def number_lists(lists: Sequence[NDArray[Any]]) -> pa.ListArray:
    """Return a column with a cell for each of these arrays of integers."""
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate(lists, dtype=np.int32))


def class_name_lists(lists: Sequence[NDArray[Any]], classes: Sequence[str]) -> pa.ListArray:
    """Return a column of class names, given arrays of positions in `classes`. No name is copied."""
    positions = number_lists(lists)
    names = pa.DictionaryArray.from_arrays(positions.values, pa.array(classes, pa.string()))
    return pa.ListArray.from_arrays(positions.offsets, names)


def rename_classes(rows: pa.Table, column: str, old: Sequence[str], new: Sequence[str]) -> pa.Table:
    """Return the rows with each of the `old` names in a column's lists replaced by its `new` one."""
    lists = rows[column].combine_chunks()
    names = pa.array(new, pa.string()).take(pc.index_in(lists.values, pa.array(old, pa.string())))
    renamed = pa.ListArray.from_arrays(lists.offsets, names, type=lists.type)
    return rows.set_column(rows.column_names.index(column), column, renamed)
