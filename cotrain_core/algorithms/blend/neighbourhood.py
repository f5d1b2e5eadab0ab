"""The rows that a blend works on, and their graphs. They are bounded, so that time grows linearly."""

from functools import cached_property
from typing import Any

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.neighbours import Graph
from cotrain_core.features.task import Task
from cotrain_core.learners.ridge import Ridge

RIDGE = Ridge(alpha=0.5)
MOST_LABELLED, MOST_UNLABELLED = 1000, 4000
NEIGHBOURS = 10
FLOW = 0.9  # the weight of the neighbours' scores, against 1 for a row's own


class Neighbourhood:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.labelled, self.unlabelled = (
            rows[np.sort(streams.permutation(task.seed, "neighbourhood", len(rows))[:most])]
            for rows, most in ((task.labelled, MOST_LABELLED), (task.unlabelled, MOST_UNLABELLED))
        )
        self.rows = np.append(self.labelled, self.unlabelled)
        self.matrices = [task.matrix(view, RIDGE)[self.rows] for view in task.natural]
        self.graphs = [Graph(X, NEIGHBOURS) for X in self.matrices]
        features = task.features
        self.is_embedding = np.array(
            [features.views_of(view.columns)[0] in features.embeddings for view in task.natural]
        )
        self.is_mixed = self.is_embedding.any() and not self.is_embedding.all()
        # Embeddings together weigh as much as all other views, however many columns those came from.
        weights = 1 / np.bincount(self.is_embedding)[self.is_embedding * 1]
        self.view_weights = weights / weights.sum()

    @cached_property
    def _edges(self) -> Any:
        return sum(w * g.normalised for w, g in zip(self.view_weights, self.graphs, strict=True))

    def smoothed(self, own: Any, steps: int, start: Any = None) -> Any:
        """With G the mean of the views' graphs, H = `own` + FLOW G H, from `start` or else `own`."""
        edges, smoothed = (FLOW * self._edges).astype(own.dtype), own if start is None else start
        for _ in range(steps):
            smoothed = own + edges @ smoothed
        return smoothed
