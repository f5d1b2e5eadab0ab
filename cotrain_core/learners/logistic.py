"""Logistic regression with an L2 penalty, as scikit-learn's; multinomial past two classes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.component import check_range
from cotrain_core.learners.base import Trainer
from cotrain_core.learners.incremental_trainers import Dual
from cotrain_core.learners.linear import Linear

LAST_STEP = 1e-3  # once a step moves no score by more, what is left is far less
MAX_STEPS = 100


def _posteriors(scores: Floats) -> tuple[Floats, Floats]:
    """And each row's log-partition. A lone score stands against a class that scores 0."""
    is_lone = scores.shape[1] == 1
    by_class = np.ascontiguousarray(scores.T)  # NumPy is slow to reduce along short rows
    top = by_class.max(axis=0, initial=0 if is_lone else -np.inf)
    odds = np.exp(by_class - top)
    total = odds[0] + np.exp(-top) if is_lone else odds.sum(axis=0)
    return np.ascontiguousarray((odds / total).T), np.log(total) + top


class _Trainer(Dual):
    """Newton's method, from the solution of the round before."""

    def solve(self, targets: Floats, weights: Floats, n_known: int) -> None:
        weights = self.learner.C * weights[:, None]

        def judged(coefficients: Floats, bias: Floats, scores: Floats) -> tuple[float, Floats]:
            posteriors, partition = _posteriors(scores)
            loss = np.vdot(weights, partition) - np.vdot(weights * targets, scores)
            return float(loss + np.vdot(coefficients, scores - bias) / 2), posteriors

        point = [self.coefficients, self.bias, self.gram_times(self.coefficients) + self.bias]
        loss, posteriors = judged(*point)
        for _ in range(MAX_STEPS):
            steps = self.newton_step(weights * (posteriors - targets), weights, posteriors, 0.02)
            reach, before = np.abs(steps[2]).max(), loss
            for length in 0.5 ** np.arange(40):
                tried = [own + length * step for own, step in zip(point, steps, strict=True)]
                loss, posteriors = judged(*tried)
                if loss <= before or length * reach < LAST_STEP:
                    break
            self.coefficients, self.bias, _ = point = tried
            if reach < LAST_STEP:
                break


@dataclass(frozen=True)
class Logistic(Linear):
    trainer: ClassVar[type[Trainer]] = _Trainer
    C: float = 30.0  # on rows of unit length, 1 would leave a few labels with little but the prior

    def __post_init__(self) -> None:
        check_range("C", self.C, 1e-6, 1e6)
