"""Brings measurements in different units to one scale."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cotrain_core.arrays import Ints, Matrix

FEWEST_ZEROS = 1 / 3  # as a share of the cells of counts
WIDEST_RATIO = 10  # of a well-filled column's mean value above 0 to the median column's


def are_counts(values: Matrix) -> bool:
    """Return True for values like word counts or pixels: often 0, never below, and all of one size.

    A sparse matrix that is mostly 0 is always taken for such, as scaling would fill it.
    """
    n_filled = (values != 0).sum(axis=0)
    if n_filled.sum() > (1 - FEWEST_ZEROS) * math.prod(values.shape):
        return False
    if sparse.issparse(values) or not n_filled.any():
        return True
    if values.min() < 0:
        return False
    sizes, is_common = values.sum(axis=0) / n_filled.clip(1), n_filled > FEWEST_ZEROS * len(values)
    return not (sizes[is_common] > WIDEST_RATIO * np.median(sizes[n_filled > 0])).any()


def scaled(values: Matrix, training: Ints | None) -> NDArray[Any]:
    """Return each column scaled by what the rows `training`, or all rows, hold.

    With negative values, columns are standardised. Without, they are brought to the range 0 to 1,
    so that Naive Bayes can still take them.
    """
    values = values.toarray() if sparse.issparse(values) else values
    seen = values if training is None else values[training]
    has_negatives = values.min() < 0
    origin = seen.mean(axis=0) if has_negatives else seen.min(axis=0)
    unit = seen.std(axis=0) if has_negatives else np.ptp(seen, axis=0)
    result: NDArray[Any] = (values - origin) / np.where(np.ptp(seen, axis=0) > 0, unit, 1)
    return result if has_negatives else result.clip(0)
