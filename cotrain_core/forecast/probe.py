"""A fit on L and U, repeated with each quarter of L moved into U."""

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

FOLDS = 4


@dataclass(frozen=True, eq=False)
class Opinions:
    """What a fit's classifiers make of some rows. The last voter is the combined classifier."""

    votes: Ints  # [iteration, voter, row]
    confidence: Floats  # [iteration, member, row]
    scores: Floats  # [row, class]: the combined classifier's at the end, in units of their spread

    @classmethod
    def on_unlabelled(cls, algorithm: Algorithm, task: Task) -> Self:
        judged = []
        for block in trajectory(algorithm, task):
            judged.append(tally.judge(block.scores, block.margins, np.inf))
        scores = block.by_class(len(block) - 1, slice(None))[-1]
        votes, confidence = map(np.concatenate, zip(*judged, strict=True))
        return cls(votes, confidence, scores / standard_scale(scores))

    def on_last(self, n_rows: int, n_iterations: int) -> "Opinions":
        """If the fit ended earlier, it keeps its last opinions."""
        steps = np.minimum(np.arange(n_iterations), len(self.votes) - 1)
        return Opinions(
            self.votes[steps, :, -n_rows:],
            self.confidence[steps, :, -n_rows:],
            self.scores[-n_rows:],
        )


@dataclass(frozen=True, eq=False)
class Probe:
    unlabelled: Opinions
    held_out: Opinions | None  # on rows of L, each by the fit that lacked its label

    @classmethod
    def of(cls, algorithm: Algorithm, whole: Task, folds: Sequence[Task]) -> Self:
        """In each of `folds`, the rows that were moved come last in U."""
        own = Opinions.on_unlabelled(algorithm, whole)
        parts = [
            Opinions.on_unlabelled(algorithm, task).on_last(
                task.n_unlabelled - whole.n_unlabelled, len(own.votes)
            )
            for task in folds
        ]
        if not parts:
            return cls(own, None)
        held_out = Opinions(
            np.concatenate([part.votes for part in parts], axis=2),
            np.concatenate([part.confidence for part in parts], axis=2),
            np.concatenate([part.scores for part in parts]),
        )
        return cls(own, held_out)
