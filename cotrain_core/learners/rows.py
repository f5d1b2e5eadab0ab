"""Arithmetic on matrices of rows, which may be sparse, dense, or partly each."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from cotrain_core.arrays import Floats, Ints, Matrix

MAX_THIN_COLUMNS = 12  # for a product with more columns than this, BLAS is the faster


def unit_length(X: Matrix) -> Matrix:
    """Return `X` with each row scaled to a Euclidean length of 1. A row of zeros stays as it is."""
    is_sparse = sparse.issparse(X)
    lengths = np.sqrt(X.multiply(X).sum(axis=1) if is_sparse else np.einsum("ij,ij->i", X, X))
    lengths[lengths == 0] = 1
    if not is_sparse:
        return X / lengths[:, None]
    values = X.data / np.repeat(lengths, np.diff(X.indptr))
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)


def times(X: Matrix, weights: Floats, *, leading_columns: bool = False) -> Floats:
    """Return `X @ weights`, computed in the way that is fastest for these shapes.

    With `leading_columns`, `X` is an array of which only the first `len(weights)` columns are used.
    That spares the caller a copy of them.
    """
    n_features, n_scores = weights.shape
    if not leading_columns:
        if n_scores == 2 and np.array_equal(weights[:, 0], -weights[:, 1]):
            second = X @ np.ascontiguousarray(weights[:, 1])
            return np.column_stack([-second, second])
        if X.shape[1] != n_features:
            return np.asarray(X @ weights)  # which raises the usual error for unequal shapes
    if not isinstance(X, np.ndarray):
        return np.asarray(X @ weights)
    if 2 <= n_scores <= MAX_THIN_COLUMNS and X.dtype == np.float64 and X.flags.c_contiguous:
        from cotrain_core.learners.thin_product import thin_product  # numba is slow to import

        return np.asarray(thin_product(X, np.ascontiguousarray(weights.T, dtype=np.float64)))
    return np.asarray(X[:, :n_features] @ weights)


@dataclass(frozen=True, eq=False)
class Rows:
    """A matrix in two parts: an array for its mostly filled columns, and a sparse rest.

    An embedding beside word counts makes such columns. Sparse products of them would take a hundred
    times as long.

    Attributes:
        dense_columns: The columns that are kept in `dense`.
        dense: The values in those columns, as an array.
        rest: A sparse matrix of the full width that is empty in those columns, or None if the
            whole matrix is dense.
    """

    dense_columns: Ints | slice
    dense: Any
    rest: Matrix | None

    @classmethod
    def of(cls, X: Matrix, like: "Rows | None" = None) -> Self:
        """Return `X` in two parts. With `like`, it has the same dense columns as those rows."""
        if not sparse.issparse(X):
            return cls(slice(None), X, None)
        n_filled = np.bincount(X.indices, minlength=X.shape[1])
        dense_columns = like.dense_columns if like else np.flatnonzero(n_filled > X.shape[0] / 2)
        dense, rest = X[:, dense_columns].toarray(order="C"), X
        if dense.size:
            rest = X.copy()
            rest.data[np.isin(X.indices, np.arange(X.shape[1])[dense_columns])] = 0
            rest.eliminate_zeros()
        return cls(dense_columns, dense, rest)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Ints | slice) -> "Rows":
        rest = None if self.rest is None else self.rest[rows]
        return Rows(self.dense_columns, self.dense[rows], rest)

    def products(self, other: "Rows") -> Any:
        """Return `X @ other.T` as an array. Both must have the same dense columns."""
        products = self.dense @ other.dense.T
        if self.rest is not None and other.rest is not None:
            products += (other.rest @ self.rest.T).toarray().T
        return products

    def times(self, weights: Floats) -> Floats:
        """Return `X @ weights`."""
        dense_part = times(self.dense, weights[self.dense_columns])
        return dense_part if self.rest is None else dense_part + times(self.rest, weights)

    def weighted_sums(self, coefficients: Floats) -> Floats:
        """Return `X.T @ coefficients`: a weighted sum of the rows for each column of `coefficients`."""
        dense_part: Floats = (coefficients.T @ self.dense).T
        if self.rest is None:
            return dense_part
        sums: Floats = self.rest.T @ coefficients
        sums[self.dense_columns] = dense_part
        return sums
