"""Tri-training (Zhou and Li 2005)."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import NO_PSEUDO_LABELS, Algorithm, Iteration, PseudoLabels
from cotrain_core.algorithms.committee import Vote
from cotrain_core.algorithms.relatives.sampling import bootstrap, sample
from cotrain_core.arrays import Bools, Ints
from cotrain_core.features.task import Task
from cotrain_core.scores import predicted

INITIAL_ERROR = 0.5  # assumed before an error is measured, and where no row can measure it


@dataclass(frozen=True)
class TriTraining(Algorithm):
    """Tri-training (Zhou and Li 2005): two classifiers teach the third what they agree on.

    Three classifiers start from bootstrap samples of L. In a round, each is retrained on L and on
    rows of U on which the other two agree, provided that these are more rows than last time, with
    fewer wrong labels expected among them. The members predict by majority vote.

    It fails if L is too small to estimate the error of a pair, which is measured on rows that the
    pair was mostly trained on.
    """

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()

    def iterate(self, task: Task) -> Iterator[Iteration]:
        bags = [bootstrap(task, i) for i in range(3)]
        members = [
            task.train(task.whole, bag, task.labels[bag], member=i) for i, bag in enumerate(bags)
        ]
        last_errors, taught = [INITIAL_ERROR] * 3, [NO_PSEUDO_LABELS] * 3
        for round_number in itertools.count():
            yield Iteration.taught_separately(task, members, taught, Vote(np.ones(3)))
            votes = [predicted(member.scores) for member in members]
            previous, members = members, list(members)
            for i in range(3):
                labels = votes[i - 1]
                is_agreed = votes[i - 1] == votes[i - 2]  # by the other two members
                error = _error_where_agreed(task, labels, is_agreed)
                agreed = task.unlabelled[is_agreed[task.unlabelled]]
                n_rows = rows_allowed(error, len(agreed), last_errors[i], len(taught[i].rows))
                if n_rows:
                    rows = sample(task, f"round {round_number} member {i}", agreed, n_rows)
                    last_errors[i], taught[i] = error, PseudoLabels(rows, labels[rows])
                    members[i] = task.train_with(task.whole, rows, labels[rows], member=i)
            if members == previous:
                return


def rows_allowed(error: float, n_agreed: int, last_error: float, last_size: int) -> int:
    """Return how many of the `n_agreed` rows a member may learn, or 0 if it must stay as it is.

    This is the largest size above `last_size` with error * size < last_error * last_size. A member
    that has learned nothing yet starts from the smallest `last_size` that leaves room for one.
    """
    if error >= last_error:
        return 0
    if last_size == 0:
        last_size = math.floor(error / (last_error - error) + 1)
    if n_agreed <= last_size:
        return 0
    if error * n_agreed < last_error * last_size:
        return n_agreed
    if last_size > error / (last_error - error):
        return math.ceil(last_error * last_size / error - 1)
    return 0


def _error_where_agreed(task: Task, votes: Ints, is_agreed: Bools) -> float:
    """Return the error of a pair's votes, on the rows of L on which the pair agrees."""
    rows = task.labelled[is_agreed[task.labelled]]
    return float(np.mean(votes[rows] != task.labels[rows])) if len(rows) else INITIAL_ERROR
