"""The rows that the blend works on, and their graphs of nearest neighbours."""

from functools import cached_property
from typing import Any

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.neighbours import Graph
from cotrain_core.arrays import Ints, Matrix
from cotrain_core.features.task import Task, View
from cotrain_core.learners.ridge import Ridge
from cotrain_core.learners.rows import Rows

RIDGE = Ridge(alpha=0.5)
# Neighbours take quadratic time, and the kernel cubic. With these bounds, the blend's is linear.
MOST_LABELLED = 4000
MOST_UNLABELLED = 4000
MOST_ROWS = 5000  # where both bounds cannot be reached, the unlabelled rows give way
N_NEIGHBOURS = 10
FLOW = 0.9  # the weight of the neighbours' scores, against 1 for a row's own


class Neighbourhood:
    """A bounded random sample of a task's L and U, with a graph of neighbours on each view.

    Args:
        task: The task.
        most_unlabelled: The bound on the sample of U, if not `MOST_UNLABELLED`.

    Attributes:
        task: The task.
        views: Its `blended_views`.
        labelled: The sampled rows of L, in rising order.
        unlabelled: The sampled rows of U, in rising order.
        rows: Both, with those of L first. The matrices and graphs have their rows in this order.
        matrices: For each of `views`, these rows as a ridge sees them.
        graphs: For each of `views`, the graph of these rows.
        is_embedding: For each of `views`, whether it is an embedding.
        is_mixed: Whether there are both embeddings and other views.
        view_weights: The weight of each of `views`. They add up to 1.
    """

    def __init__(self, task: Task, most_unlabelled: int | None = None) -> None:
        self.task = task
        self.labelled = _sample(task.labelled, MOST_LABELLED, task.seed)
        n_unlabelled = min(most_unlabelled or MOST_UNLABELLED, MOST_ROWS - len(self.labelled))
        self.unlabelled = _sample(task.unlabelled, n_unlabelled, task.seed)
        self.rows = np.append(self.labelled, self.unlabelled)
        self.views = blended_views(task)
        self.matrices = [task.matrix(view, RIDGE)[self.rows] for view in self.views]
        self.graphs = [Graph(X, N_NEIGHBOURS) for X in self.matrices]
        self.is_embedding = np.array([_kind(task, view) == "embedding" for view in self.views])
        self.is_mixed = self.is_embedding.any() and not self.is_embedding.all()
        # The embeddings together weigh as much as all the other views together.
        n_alike = np.where(self.is_embedding, self.is_embedding.sum(), (~self.is_embedding).sum())
        weights = 1 / n_alike
        self.view_weights = weights / weights.sum()

    def smooth(self, values: Any, steps: int, start: Any = None) -> Any:
        """Return H after repeating H = values + FLOW * G @ H, where G is the mean of the graphs.

        `values` is an array with a row for each of `rows`. H begins at `start`, or else at `values`.
        """
        edges = (FLOW * self._mean_graph).astype(values.dtype)
        smoothed = values if start is None else start
        for _ in range(steps):
            smoothed = values + edges @ smoothed
        return smoothed

    @cached_property
    def single_precision_rows(self) -> list[Rows]:
        """Return `matrices` in the form in which products of all pairs of rows are fastest."""
        return [Rows.of(X).in_single_precision() for X in self.matrices]

    @cached_property
    def _mean_graph(self) -> Matrix:
        pairs = zip(self.view_weights, self.graphs, strict=True)
        return sum(weight * graph.normalised for weight, graph in pairs)


def blended_views(task: Task) -> tuple[View, ...]:
    """Return the task's natural views without the raw ones, and without votes if others remain.

    A ridge cannot read strings, and rows with the same votes are not alike in any other way.
    """
    of_numbers = tuple(view for view in task.natural if _kind(task, view) != "raw")
    if not of_numbers:
        raise ValueError("the blend cannot read raw text. Add a view of words or an embedding")
    return tuple(view for view in of_numbers if _kind(task, view) != "votes") or of_numbers


def _kind(task: Task, view: View) -> str:
    return task.features.view_kind(task.features.views_containing(view.columns)[0])


def _sample(rows: Ints, size: int, seed: int) -> Ints:
    return rows[np.sort(streams.permutation(seed, "neighbourhood", len(rows))[:size])]
