"""A probe: the predictions of a fit on U, and its cross-validated predictions on L."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.calibration import standard_scale
from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.kernel import tally
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.task import Task


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a fit's classifiers predict for some rows, at every iteration.

    Attributes:
        votes: The predicted classes, of shape [iteration, classifier, row]. The members come first,
            and the combined classifier last.
        confidence: The members' log-odds or margins, of shape [iteration, member, row].
        scores: The combined classifier's standardised scores at the end, of shape [row, class].
    """

    votes: Ints
    confidence: Floats
    scores: Floats

    @classmethod
    def from_fit(cls, algorithm: Algorithm, task: Task) -> Self:
        """Run a task that has no test rows, and return its predictions for U."""
        votes, confidence = [], []
        for block in trajectory(algorithm, task):
            block_votes, block_confidence = tally.judge(block.scores, block.margins, np.inf)
            votes.append(block_votes)
            confidence.append(block_confidence)
        scores = block.by_class(len(block) - 1, slice(None))[-1]
        return cls(
            np.concatenate(votes), np.concatenate(confidence), scores / standard_scale(scores)
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Predictions"]) -> Self:
        """Return the predictions for the rows of all the parts, one part after another."""
        return cls(
            np.concatenate([part.votes for part in parts], axis=2),
            np.concatenate([part.confidence for part in parts], axis=2),
            np.concatenate([part.scores for part in parts]),
        )

    @property
    def member_votes(self) -> Ints:
        """Return the members' predicted classes, of shape [iteration, member, row]."""
        return self.votes[:, :-1]

    @property
    def combined_votes(self) -> Ints:
        """Return the combined classifier's predicted classes, of shape [iteration, row]."""
        return self.votes[:, -1]

    def last_rows(self, n_rows: int, n_iterations: int) -> "Predictions":
        """Return those for the last `n_rows`. A fit with too few iterations repeats its last one."""
        iterations = np.minimum(np.arange(n_iterations), len(self.votes) - 1)
        return Predictions(
            self.votes[iterations, :, -n_rows:],
            self.confidence[iterations, :, -n_rows:],
            self.scores[-n_rows:],
        )


@dataclass(frozen=True, eq=False)
class Probe:
    """All that can be seen of a method without a test set.

    Attributes:
        unlabelled: The predictions for U of the fit on all of L.
        held_out: The predictions for the held-out rows of L, each by the fit that lacked its label.
            It is None if L is too small to hold any row out.
    """

    unlabelled: Predictions
    held_out: Predictions | None

    @classmethod
    def run(cls, algorithm: Algorithm, task: Task, fold_tasks: Sequence[Task]) -> Self:
        """Run `task`, and each of `fold_tasks`, which has a fold of L moved to the end of U."""
        unlabelled = Predictions.from_fit(algorithm, task)
        by_fold = []
        for fold_task in fold_tasks:
            n_held_out = fold_task.n_unlabelled - task.n_unlabelled
            predictions = Predictions.from_fit(algorithm, fold_task)
            by_fold.append(predictions.last_rows(n_held_out, len(unlabelled.votes)))
        return cls(unlabelled, Predictions.concatenate(by_fold) if by_fold else None)
