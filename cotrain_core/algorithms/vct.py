"""Shen et al.'s two ways to co-train without splitting the features."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.teaching_plan import PICKING_AXES, Role, Teaching, TeachingPlan
from cotrain_core.arrays import Ints
from cotrain_core.features.task import Task
from cotrain_core.learners.base import Learner
from cotrain_core.learners.svm import LinearSvm


@dataclass(frozen=True)
class TwoLearners(Teaching):
    """VCT-1: two learners see all features and share one labelled set."""

    axes: ClassVar[frozenset[str]] = PICKING_AXES
    paired_learners: ClassVar[tuple[str, ...]] = ("second",)
    second: Learner = field(default=LinearSvm())

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, self.second

    def learner_refusal(self, learner: Learner) -> str | None:
        if learner == self.second:
            return "its two learners are the same, with nothing to tell each other; change `learner` or `second`"
        return None

    def teaching_plan(self, task: Task) -> TeachingPlan:
        roles = tuple(Role(task.whole, learner) for learner in self.learners(task.learner))
        return TeachingPlan(roles, (task.labelled,), (task.unlabelled,))


@dataclass(frozen=True)
class TwoSeedSets(Teaching):
    """VCT-2: each classifier has half of L and half of U, and picks for the other."""

    axes: ClassVar[frozenset[str]] = PICKING_AXES

    def pickers(self, n_views: int) -> tuple[int, int]:
        return 2, 1  # each from a pool of its own

    def teaching_plan(self, task: Task) -> TeachingPlan:
        roles = tuple(
            Role(task.whole, task.learner, trains_on=own, picks_from=own, teaches=1 - own)
            for own in (0, 1)
        )
        pool = task.unlabelled[streams.permutation(task.seed, "halves of U", task.n_unlabelled)]
        return TeachingPlan(roles, _halves_of_l(task), (np.sort(pool[::2]), np.sort(pool[1::2])))


def _halves_of_l(task: Task) -> tuple[Ints, ...]:
    """Deal each class out in turns. A class with one label lends it to both halves."""
    rows = streams.permutation(task.seed, "halves of L", task.n_labelled)
    rows = rows[np.argsort(task.labels[rows], kind="stable")]
    is_lone = np.bincount(task.labels)[task.labels[rows]] == 1
    return tuple(np.union1d(rows[~is_lone][half::2], rows[is_lone]) for half in (0, 1))
