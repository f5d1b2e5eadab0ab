"""Labelling all of U softly, again and again (Nigam and Ghani 2000)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.component import check_range
from cotrain_core.features.task import Member, Task, View
from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import NaiveBayes
from cotrain_core.scores import predicted

TOLERANCE = 1e-6  # of the posteriors, from one round to the next


@dataclass(frozen=True)
class CoEm(Algorithm):
    """Each view in turn learns from L and from the posteriors that the view before gives U."""

    axes: ClassVar[frozenset[str]] = frozenset({"split", "k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    weight: float = 1.0  # of an unlabelled row, against 1 for a labelled one

    def __post_init__(self) -> None:
        check_range("weight", self.weight, 0, 1)

    def learner_refusal(self, learner: Learner) -> str | None:
        if isinstance(learner, NaiveBayes):
            return None
        return "soft labels need multinomial or Bernoulli Naive Bayes, with its usual prior"

    def iterate(self, task: Task) -> Iterator[Iteration]:
        views, pool = task.views if "split" in self.axes else (task.whole,), task.unlabelled
        members = [task.train(view, task.labelled, task.labels) for view in views]
        yield Iteration(members)
        while len(pool):
            before, members = members[0], list(members)
            for own in (*range(1, len(views)), 0):
                teacher = members[own - 1]
                members[own] = self._maximise(task, views[own], teacher)
            yield Iteration(members, pool, predicted(teacher.scores[pool]))
            change = softmax(members[0].scores[pool], axis=1) - softmax(before.scores[pool], axis=1)
            if np.abs(change).max() < TOLERANCE:
                return

    def _maximise(self, task: Task, view: View, teacher: Member) -> Member:
        learner = task.learner_of(view)
        assert isinstance(learner, NaiveBayes)
        membership = self.weight * softmax(teacher.scores, axis=1)
        membership[task.labelled] = np.eye(task.n_classes)[task.labels]
        X = task.matrix(view, learner)
        model = learner.train_softly(X, membership)
        return Member(learner, view, model, model.scores(X))


@dataclass(frozen=True)
class Em(CoEm):
    """With one view of all features, which teaches itself, co-EM is EM."""

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
