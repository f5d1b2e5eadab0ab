"""A probe: the predictions of a fit on U, and its cross-validated predictions on L."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.measuring import Measured


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a fit's classifiers predict for some rows, at every iteration.

    Attributes:
        votes: The predicted classes, of shape [iteration, classifier, row]. The members come first,
            and the combined classifier last.
        confidence: The members' log-odds or margins, of shape [iteration, member, row].
    """

    votes: Ints
    confidence: Floats

    @classmethod
    def for_unlabelled(cls, measured: Measured, n_unlabelled: int, k: int) -> Self:
        """Return a fit's predictions for U in its first `k` rounds. It must have kept all its votes."""
        return cls(
            measured.votes[: k + 1, :, :n_unlabelled].astype(np.int64),
            measured.confidence[: k + 1, :, :n_unlabelled],
        )

    @classmethod
    def for_fold(cls, measured: Measured, n_iterations: int) -> Self:
        """Return the predictions for a fold, which is the end of U, and whose votes the fit kept.

        A fit with too few iterations repeats its last one.
        """
        iterations = np.minimum(np.arange(n_iterations), measured.n_rounds)
        return cls(measured.votes[iterations].astype(np.int64), measured.confidence[iterations])

    @classmethod
    def concatenate(cls, parts: Sequence["Predictions"]) -> Self:
        """Return the predictions for the rows of all the parts, one part after another."""
        return cls(
            np.concatenate([part.votes for part in parts], axis=2),
            np.concatenate([part.confidence for part in parts], axis=2),
        )

    def at(self, rows: Ints) -> Self:
        """Return the predictions for the rows at these positions."""
        return type(self)(self.votes[:, :, rows], self.confidence[:, :, rows])

    @property
    def member_votes(self) -> Ints:
        """Return the members' predicted classes, of shape [iteration, member, row]."""
        return self.votes[:, :-1]

    @property
    def combined_votes(self) -> Ints:
        """Return the combined classifier's predicted classes, of shape [iteration, row]."""
        return self.votes[:, -1]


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
