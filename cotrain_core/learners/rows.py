"""Rows as directions, and products of rows that are partly sparse and partly dense."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from cotrain_core.arrays import Floats, Ints, Matrix


def unit_length(X: Matrix) -> Matrix:
    """An empty row stays empty."""
    is_sparse = sparse.issparse(X)
    lengths = np.sqrt(X.multiply(X).sum(axis=1) if is_sparse else np.einsum("ij,ij->i", X, X))
    lengths[lengths == 0] = 1
    if not is_sparse:
        return X / lengths[:, None]
    values = X.data / np.repeat(lengths, np.diff(X.indptr))
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)


def times(X: Matrix, weights: Floats, *, is_wider: bool = False) -> Floats:
    """`X @ weights`. If `is_wider`, of the first columns of X, which spares a copy of those."""
    if weights.shape[1] == 2 and np.array_equal(weights[:, 0], -weights[:, 1]) and not is_wider:
        second = X @ np.ascontiguousarray(weights[:, 1])  # two classes have only one score
        return np.column_stack([-second, second])
    if not isinstance(X, np.ndarray) or (X.shape[1] != len(weights) and not is_wider):
        return np.asarray(X @ weights)
    if not (2 <= weights.shape[1] <= 12 and X.dtype == np.float64 and X.flags.c_contiguous):
        return np.asarray(X[:, : len(weights)] @ weights)
    from cotrain_core.learners.arithmetic import thin_product  # numba is slow to load

    return np.asarray(thin_product(X, np.ascontiguousarray(weights.T, dtype=np.float64)))


@dataclass(frozen=True, eq=False)
class Rows:
    """A matrix whose full columns, such as an embedding's beside words, are kept as an array.

    Sparse products of those would take a hundred times as long.
    """

    full: Ints | slice  # which columns `array` has
    array: Any
    rest: Matrix | None  # sparse, and empty in those columns

    @classmethod
    def of(cls, X: Matrix, like: "Rows | None" = None) -> Self:
        if not sparse.issparse(X):
            return cls(slice(None), X, None)
        is_full = np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2
        full = like.full if like else np.flatnonzero(is_full)
        array, rest = X[:, full].toarray(order="C"), X
        if array.size:
            rest = X.copy()
            rest.data[np.isin(X.indices, np.arange(X.shape[1])[full])] = 0
            rest.eliminate_zeros()
        return cls(full, array, rest)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Ints | slice) -> "Rows":
        return Rows(self.full, self.array[rows], None if self.rest is None else self.rest[rows])

    def products(self, other: "Rows") -> Any:
        """[row, row of `other`]"""
        products = self.array @ other.array.T
        if self.rest is not None and other.rest is not None:
            products += (other.rest @ self.rest.T).toarray().T
        return products

    def times(self, weights: Floats) -> Floats:
        total = times(self.array, weights[self.full])
        return total if self.rest is None else total + times(self.rest, weights)

    def summed(self, coefficients: Floats) -> Floats:
        """[feature, column]: the sum of the rows, weighted by each column of `coefficients`."""
        total: Floats = (coefficients.T @ self.array).T
        if self.rest is None:
            return total
        whole: Floats = self.rest.T @ coefficients
        whole[self.full] = total
        return whole
