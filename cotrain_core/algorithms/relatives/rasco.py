"""RASCO (Wang, Luo and Zeng 2008): co-training of many classifiers on random subspaces."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.committee import mean_probability
from cotrain_core.algorithms.relatives.sampling import subspace
from cotrain_core.algorithms.teaching import POOL_EMPTY, Pool
from cotrain_core.component import check_count, check_range
from cotrain_core.features.task import Task
from cotrain_core.ranking import lead


@dataclass(frozen=True)
class Rasco(Algorithm):
    axes: ClassVar[frozenset[str]] = frozenset({"m", "k", "quota"})
    members: int = 8
    features: float = 0.5  # the share that each member sees

    def __post_init__(self) -> None:
        check_count("members", self.members, 2, 50)
        check_range("features", self.features, 1e-6, 1)

    def pickers(self, n_views: int) -> tuple[int, int]:
        return 2, 1

    def iterate(self, task: Task) -> Iterator[Iteration]:
        views = [subspace(task, member, self.features) for member in range(self.members)]
        pool, rows, labels = Pool(task.unlabelled, None), task.labelled[:0], task.labels[:0]
        pool.top_up()
        while True:
            members = [
                task.train_with(view, rows, labels, member=n) for n, view in enumerate(views)
            ]
            yield Iteration(
                members,
                rows,
                labels,
                combine=mean_probability,
                stop_reason=None if pool else POOL_EMPTY,
            )
            if not pool:
                return
            scores = mean_probability([member.scores for member in members])
            # The committee takes as many rows as co-training's two classifiers would.
            for label, count in enumerate(2 * task.picks_per_class):
                taken = pool.take_best(lead(scores[pool.offered], label), count)
                rows, labels = np.append(rows, taken), np.append(labels, np.full(len(taken), label))
