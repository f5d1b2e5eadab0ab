"""Co-training that picks afresh each round from a growing share of U (after Lang et al. 2022)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import ClassVar, Literal

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.calibration import share_matching
from cotrain_core.algorithms.neighbours import Graph, cut_statistic
from cotrain_core.arrays import Floats, Ints
from cotrain_core.component import check_count, check_range
from cotrain_core.features.task import Member, Task, View
from cotrain_core.learners.ridge import Ridge
from cotrain_core.scores import confidence, predicted

DIRECTIONS = Ridge()  # only for how it prepares rows


@dataclass(frozen=True)
class CoTrainingAfresh(Algorithm):
    """Each view in turn learns from L and from the best rows of the view before it. None is kept."""

    axes: ClassVar[frozenset[str]] = frozenset({"split", "k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    by: Literal["confidence", "cut"] = "confidence"
    growth: float = 0.1  # of the share of U that is taken, from round to round
    most: float = 0.8
    neighbours: int = 10  # for the cut statistic
    match_shares: bool = True  # which takes L for a random sample
    exchange: bool = True  # false is the control: each view teaches itself

    def __post_init__(self) -> None:
        if self.by not in ("confidence", "cut"):
            raise ValueError(f"by must be confidence or cut, got {self.by!r}")
        check_range("growth", self.growth, 1e-4, 1)
        check_range("most", self.most, 1e-4, 1)
        check_count("neighbours", self.neighbours, 1, 200)

    def iterate(self, task: Task) -> Iterator[Iteration]:
        @cache
        def graph_of(view: View) -> Graph:
            return Graph(task.matrix(view, DIRECTIONS), self.neighbours)

        def best_rows(teacher: Member, share: float) -> tuple[Ints, Ints]:
            """That share of the rows that it gives to each class."""
            scores = teacher.scores + (
                share_matching(teacher.scores, task) if self.match_shares else 0
            )
            labels = np.append(task.labels, predicted(scores[task.unlabelled]))
            doubt: Floats = -confidence(scores, margins=teacher.learner.margins)
            if self.by == "cut":
                doubt = cut_statistic(graph_of(teacher.view).weights, labels)
            ranked = task.unlabelled[np.argsort(doubt[task.unlabelled], kind="stable")]
            by_class = [ranked[labels[ranked] == label] for label in range(task.n_classes)]
            rows = np.concatenate([own[: round(share * len(own))] for own in by_class])
            return rows, labels[rows]

        members = [task.train(view, task.labelled, task.labels) for view in task.views]
        yield Iteration(members)
        for number in count(1) if task.n_unlabelled else ():
            share, members = min(round(number * self.growth, 9), self.most), list(members)
            taught = {}
            for own in (*range(1, len(members)), 0):
                taught[own] = best_rows(members[own - self.exchange], share)
                members[own] = task.train_with(task.views[own], *taught[own])
            lessons = [taught[own] for own in sorted(taught)]
            teachers = (np.arange(len(members)) - self.exchange) % len(members)
            yield replace(
                Iteration.each_taught(task, members, lessons),
                teachers=teachers.repeat([len(rows) for rows, _ in lessons]),
            )
            if share == self.most:
                return
