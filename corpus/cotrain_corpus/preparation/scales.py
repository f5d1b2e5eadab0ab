"""Scaling of numeric views, so that measurements in different units weigh alike."""

import math

import numpy as np
from scipy import sparse

from cotrain_core.arrays import Ints, Matrix

MIN_SHARE_OF_ZEROS = 1 / 3  # among the cells of a matrix of counts
WELL_FILLED_SHARE = 1 / 3  # a column is well filled if more of its cells than this are not 0
MAX_SIZE_RATIO = 10  # of a well-filled column to the median column, in a matrix of counts


def look_like_counts(values: Matrix) -> bool:
    """Return True if the values are like word counts or pixels, which need no scaling.

    Such values are often 0, never negative, and of one size in all columns. A column's size is
    the mean of its values above 0. A sparse matrix needs only the zeros, as scaling would fill it.
    """
    n_nonzero = (values != 0).sum(axis=0)
    if n_nonzero.sum() > (1 - MIN_SHARE_OF_ZEROS) * math.prod(values.shape):
        return False
    if sparse.issparse(values) or not n_nonzero.any():
        return True
    if values.min() < 0:
        return False
    column_sizes = values.sum(axis=0) / n_nonzero.clip(min=1)
    median_size = np.median(column_sizes[n_nonzero > 0])
    is_well_filled = n_nonzero > WELL_FILLED_SHARE * len(values)
    return not (column_sizes[is_well_filled] > MAX_SIZE_RATIO * median_size).any()


def scale_columns(values: Matrix, training: Ints | None) -> Matrix:
    """Return the values as a dense array, each column scaled by the rows `training`, or by all.

    If any value is negative, the columns are standardised. Otherwise they are brought to the range
    0 to 1, so that Naive Bayes can still take them.
    """
    array = values.toarray() if sparse.issparse(values) else values
    reference = array if training is None else array[training]
    ranges = np.ptp(reference, axis=0)
    if array.min() < 0:
        return (array - reference.mean(axis=0)) / np.where(ranges > 0, reference.std(axis=0), 1)
    scaled = (array - reference.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    return scaled.clip(min=0)  # a row outside `training` may lie below the minimum
