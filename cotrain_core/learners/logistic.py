"""Logistic regression with an L2 penalty."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.component import check_range
from cotrain_core.learners.base import Trainer
from cotrain_core.learners.incremental_trainers import DualPoint, DualTrainer
from cotrain_core.learners.linear import Linear

SCORE_TOLERANCE = 1e-3  # training ends after a step that moves no score by this much
STEP_TOLERANCE = 0.02  # how exactly each Newton step is solved for
MAX_STEPS = 100
MAX_HALVINGS = 40  # of a step that raises the objective


class LogisticTrainer(DualTrainer):
    """Newton's method with a line search, starting from the solution of the last round."""

    def solve(self, targets: Floats, weights: Floats, n_known: int) -> None:
        weights = self.learner.C * weights[:, None]
        scores = self.gram_times(self.coefficients) + self.bias
        point = DualPoint(self.coefficients, self.bias, scores)
        objective, posteriors = _evaluate(point, targets, weights)
        for _ in range(MAX_STEPS):
            slopes = weights * (posteriors - targets)
            step = self.newton_step(slopes, weights, posteriors, STEP_TOLERANCE)
            largest_change = np.abs(step.scores).max()
            start, start_objective = point, objective
            for length in 0.5 ** np.arange(MAX_HALVINGS):
                point = DualPoint(
                    start.coefficients + length * step.coefficients,
                    start.bias + length * step.bias,
                    start.scores + length * step.scores,
                )
                objective, posteriors = _evaluate(point, targets, weights)
                if objective <= start_objective or length * largest_change < SCORE_TOLERANCE:
                    break
            self.coefficients, self.bias = point.coefficients, point.bias
            if largest_change < SCORE_TOLERANCE:
                break


@dataclass(frozen=True)
class Logistic(Linear):
    """Logistic regression, as scikit-learn's. With more than two classes it is multinomial.

    Attributes:
        C: The inverse strength of the penalty. On rows of unit length, scikit-learn's default of 1
            would let a few labels teach little but the prior.
    """

    trainer: ClassVar[type[Trainer]] = LogisticTrainer
    C: float = 30.0

    def __post_init__(self) -> None:
        check_range("C", self.C, 1e-6, 1e6)


def _evaluate(point: DualPoint, targets: Floats, weights: Floats) -> tuple[float, Floats]:
    """Return the weighted log loss plus ½ |w|² at this point, and the training rows' posteriors."""
    posteriors, log_normalisers = _softmax(point.scores)
    loss = np.vdot(weights, log_normalisers) - np.vdot(weights * targets, point.scores)
    penalty = np.vdot(point.coefficients, point.scores - point.bias) / 2
    return float(loss + penalty), posteriors


def _softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Return each row's softmax and its log-sum-exp. A single score competes with a score of 0."""
    is_single = scores.shape[1] == 1
    by_class = np.ascontiguousarray(scores.T)  # NumPy is slow to reduce along short rows
    highest = by_class.max(axis=0, initial=0 if is_single else -np.inf)
    odds = np.exp(by_class - highest)
    total = odds[0] + np.exp(-highest) if is_single else odds.sum(axis=0)
    return np.ascontiguousarray((odds / total).T), np.log(total) + highest
