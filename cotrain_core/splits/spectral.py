"""Looks for two sets of features that are independent given the class.

Nigam and Ghani proposed this cut, and Fader wrote it without running it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import xlogy

from cotrain_core import streams
from cotrain_core.arrays import Bools, Floats, Ints, Matrix
from cotrain_core.features.layout import Compressed
from cotrain_core.features.task import Task, View
from cotrain_core.features.views import Form
from cotrain_core.scores import predicted, rounded
from cotrain_core.splits.simple import Random


@dataclass(frozen=True)
class Spectral(Random):
    features: int = 2000  # the commonest, which form the graph

    def __post_init__(self) -> None:
        if not 2 <= self.features <= 10_000:
            raise ValueError(f"features must be from 2 to 10,000, got {self.features}")

    def views(self, task: Task) -> tuple[View, ...]:
        columns = task.whole.columns
        rows = task.source_rows[: task.n_training]
        occurs = _occurrences(task.features.select(rows, columns, Form(arrays=task.arrays)))
        classes = predicted(task.train(task.whole, task.labelled, task.labels).scores)
        classes[: task.n_labelled] = task.labels

        common = np.argsort(-occurs.sum(axis=0), kind="stable")[: self.features]
        in_first = balanced_cut(conditional_mutual_information(occurs[:, common], classes))
        # A rarer feature joins the side that it occurs with most. Ties are dealt out in turns.
        pull = occurs.T @ (occurs[:, common] @ np.where(in_first, 1, -1))
        first = np.where(pull == 0, np.arange(len(columns)) % 2 == 0, pull > 0)
        first[common] = in_first
        return View(columns[first]), View(columns[~first])


def _occurrences(X: Matrix) -> Matrix:
    """A word occurs if it is there; a measurement, if it is above its median."""
    return sparse.csr_array((0 if sparse.issparse(X) else np.median(X, axis=0)) < X, dtype=np.int32)


def conditional_mutual_information(occurs: Matrix, classes: Ints) -> Floats:
    """Between each two binary columns, in nats. Only the triangle below the diagonal is filled."""
    from cotrain_core.splits.information import fill_lower_triangle  # numba is slow to load

    counts, information = np.arange(len(classes) + 1), np.zeros((occurs.shape[1],) * 2)
    by_column = occurs.tocsc()
    layouts = Compressed.of(by_column.tocsr()), Compressed.of(by_column)
    fill_lower_triangle(*layouts, classes, np.bincount(classes), xlogy(counts, counts), information)
    return information


def balanced_cut(lower: Floats) -> Bools:
    """Halve a graph at the median of its Fiedler vector (of the normalised Laplacian)."""
    size = len(lower)

    def weighted(vector: Floats) -> Floats:
        # A graph in pieces has no single Fiedler vector, so every weight gets a little more.
        return np.asarray(dsymv(1.0, lower.T, vector) + 1e-9 * vector.sum())

    scale = 1 / np.sqrt(weighted(np.ones(size)))
    if size < 100:
        vector = np.linalg.eigh((lower + lower.T + 1e-9) * scale * scale[:, None])[1][:, -2]
    else:
        graph = LinearOperator((size, size), lambda own: scale * weighted(scale * own), dtype=float)
        vector = eigsh(graph, k=2, which="LA", v0=streams.uniform(0, "cut", size))[1][:, 0]
    fiedler = vector * scale
    fiedler = rounded(fiedler / fiedler[np.abs(fiedler).argmax()])  # its sign is arbitrary
    first = np.zeros(size, dtype=bool)
    first[np.argsort(-fiedler, kind="stable")[: size // 2]] = True
    return first
