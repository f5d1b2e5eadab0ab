"""Shen et al.'s two ways to co-train without splitting the features."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.teaching import PICKING_AXES, Lesson, Role, Teaching
from cotrain_core.arrays import Ints
from cotrain_core.learners.base import Learner
from cotrain_core.learners.svm import LinearSvm
from cotrain_core.task import Task


@dataclass(frozen=True)
class TwoLearners(Teaching):
    """VCT-1: two learners see all features and share one labelled set."""

    axes: ClassVar[frozenset[str]] = PICKING_AXES
    second: Learner = field(default=LinearSvm())

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, self.second

    def lesson(self, task: Task) -> Lesson:
        roles = tuple(Role(task.whole, learner) for learner in self.learners(task.learner))
        return Lesson(roles, (task.labelled,), (task.unlabelled,))


@dataclass(frozen=True)
class TwoSeedSets(Teaching):
    """VCT-2: each classifier has half of L and half of U, and picks for the other."""

    axes: ClassVar[frozenset[str]] = PICKING_AXES

    def lesson(self, task: Task) -> Lesson:
        roles = tuple(
            Role(task.whole, task.learner, trains_on=own, picks_from=own, teaches=1 - own)
            for own in (0, 1)
        )
        pool = task.unlabelled[streams.permutation(task.seed, "halves of U", task.n_unlabelled)]
        return Lesson(roles, _halves_of_l(task), (np.sort(pool[::2]), np.sort(pool[1::2])))


def _halves_of_l(task: Task) -> tuple[Ints, ...]:
    """Deal each class out in turns. A class with one label lends it to both halves."""
    rows = streams.permutation(task.seed, "halves of L", task.n_labelled)
    rows = rows[np.argsort(task.labels[rows], kind="stable")]
    is_lone = np.bincount(task.labels)[task.labels[rows]] == 1
    return tuple(np.union1d(rows[~is_lone][half::2], rows[is_lone]) for half in (0, 1))
