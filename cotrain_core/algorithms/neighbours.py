"""The graph of each row's nearest neighbours by cosine. Rows outside it can look theirs up."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from cotrain_core import streams
from cotrain_core.arrays import Floats, Matrix
from cotrain_core.learners.rows import Rows

BLOCK = 2**24  # cosines worked out at a time
MOST_KEPT = 8
_kept: dict[bytes, Matrix] = {}  # so that fits on the same rows, in any order, search once


class Graph:
    """On rows of unit length. An edge weighs its cosine, and there is none at 0 or below."""

    def __init__(self, X: Matrix, n_neighbours: int) -> None:
        self._n_neighbours = n_neighbours
        # An order that follows from the rows themselves
        probe = streams.uniform(0, "order of rows", X.shape[1])
        self._order = np.argsort((X @ probe).astype(np.float32), kind="stable")
        self._place = np.argsort(self._order)
        self._rows = Rows.of(X.astype(np.float32)[self._order])
        self._id = _digest(self._rows) + bytes([n_neighbours])

    @cached_property
    def weights(self) -> Matrix:
        """[row, row]: two rows are joined if either is among the other's nearest."""
        nearest = _remembered(self._id, lambda: self._nearest(self._rows))
        return nearest.maximum(nearest.T)[self._place][:, self._place]

    @cached_property
    def normalised(self) -> Matrix:
        return _normalised(self.weights, self.weights)

    def edges_of(self, X: Matrix) -> Matrix:
        """[row of `X`, row of the graph]. These rows do not join it, nor see each other."""
        rows = Rows.of(X.astype(np.float32), like=self._rows)
        return _remembered(self._id + _digest(rows), lambda: self._nearest(rows))[:, self._place]

    def normalised_edges_of(self, X: Matrix) -> Matrix:
        return _normalised(self.edges_of(X), self.weights)

    def _nearest(self, rows: Rows) -> Matrix:
        n = len(self._rows)
        k, step, blocks = min(self._n_neighbours, n), max(BLOCK // n, 1), []
        for start in range(0, len(rows), step):
            cosines = rows[start : start + step].products(self._rows)
            if rows is self._rows:
                np.fill_diagonal(cosines[:, start:], 0)
            best = np.argpartition(cosines, -k, axis=1)[:, -k:]
            values = np.take_along_axis(cosines, best, axis=1).clip(0).astype(np.float64)
            starts = np.arange(len(best) + 1) * k
            blocks.append(sparse.csr_array((values.ravel(), best.ravel(), starts), cosines.shape))
        return sparse.vstack(blocks, format="csr")


def _normalised(edges: Matrix, weights: Matrix) -> Matrix:
    """Each edge over the roots of the degrees at its two ends."""
    own, theirs = (1 / np.sqrt(one.sum(axis=1).clip(1e-12)) for one in (edges, weights))
    return sparse.csr_array(edges * own[:, None] * theirs)


def _digest(rows: Rows) -> bytes:
    arrays: list[Any] = [np.array(rows.array.shape), rows.array]
    if rows.rest is not None:
        arrays += [rows.full, rows.rest.indptr, rows.rest.indices, rows.rest.data]
    content = hashlib.sha256()
    for array in arrays:
        content.update(np.ascontiguousarray(array).ravel().data)
    return content.digest()


def _remembered(key: bytes, search: Callable[[], Matrix]) -> Matrix:
    found = _kept.pop(key) if key in _kept else search()
    _kept[key] = found
    if len(_kept) > MOST_KEPT:
        del _kept[next(iter(_kept))]
    return found


def cut_statistic(weights: Matrix, labels: Any) -> Floats:
    """How much more of a row's neighbourhood has another label than chance would give, in
    standard deviations. A row without neighbours gets 0."""
    share = (np.bincount(labels) / len(labels))[labels]
    total = weights.sum(axis=1)
    other = total - (weights @ np.eye(labels.max() + 1)[labels])[np.arange(len(labels)), labels]
    variance = share * (1 - share) * weights.multiply(weights).sum(axis=1)
    statistic: Floats = (other - (1 - share) * total) / np.sqrt(variance.clip(1e-24))
    return statistic
