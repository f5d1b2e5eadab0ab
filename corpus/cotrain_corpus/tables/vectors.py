"""Embeddings that users bring: a column with a list of numbers in each cell."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cotrain_core.common.errors import InputError
from cotrain_corpus.tables.table import Table


def holds_vectors(cells: Sequence[Any]) -> bool:
    first = next((cell for cell in cells if cell is not None), None)
    return isinstance(first, list | np.ndarray) and len(first) > 1 and isinstance(first[0], Real)


def vectors_in(table: Table, place: int) -> NDArray[np.float32]:
    cells, name = table.columns[place], table.names[place]
    lengths = np.array([len(cell) if isinstance(cell, list | np.ndarray) else 0 for cell in cells])
    usual = np.bincount(lengths[lengths > 0]).argmax()
    for row in np.flatnonzero(lengths != usual).tolist():
        raise InputError(
            f'{table.place(row)} has {lengths[row]} numbers in "{name}", where most rows have {usual}. '
            "Vectors must all have one length."
        )
    try:
        with np.errstate(over="ignore"):
            vectors = np.asarray(cells, dtype=np.float32)
    except (TypeError, ValueError):
        vectors = np.empty(0, dtype=np.float32)
    if vectors.ndim != 2:
        raise InputError(f'"{name}" must hold one flat list of numbers in each row.')
    for row in np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist():
        raise InputError(
            f'{table.place(row)} has NaN, or a missing or infinite number, in "{name}". '
            "Embed that row again, or remove it."
        )
    return vectors
