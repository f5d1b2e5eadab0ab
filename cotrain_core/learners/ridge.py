"""The ridge classifier: least squares on targets of -1 and +1, with an L2 penalty."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from cotrain_core.arrays import Floats
from cotrain_core.component import check_range
from cotrain_core.learners.base import Trainer
from cotrain_core.learners.incremental_trainers import DualTrainer
from cotrain_core.learners.linear import Linear


class RidgeTrainer(DualTrainer):
    """Solves (G + diag(alpha / weights)) c + bias = targets, where G is the Gram matrix.

    It keeps the inverse of that matrix's Cholesky factor. New training rows only add rows to this
    inverse, so a round costs far less than solving afresh.
    """

    _inverse_factor: Floats
    _solutions: Floats  # [row, score + 1]: for each column of the targets, and for a column of ones

    def solve(self, targets: Floats, weights: Floats, n_known: int) -> None:
        targets, weights = 2 * targets - 1, weights / self.learner.alpha
        if self.gram is None:
            self._solve_without_gram(targets, weights[:, None])
            return
        if self.learner.class_weight:  # a new row then changes the weights of the old ones
            n_known = 0
        new_rows = self._extend_inverse_factor(self.gram, weights, n_known)
        solutions = new_rows.T @ (new_rows @ np.column_stack([targets, np.ones(len(targets))]))
        if n_known:
            solutions[:n_known] += self._solutions
        self._solutions = solutions
        # The bias is not penalised, which means that the coefficients must sum to 0.
        self.bias = solutions[:, :-1].sum(axis=0) / solutions[:, -1].sum()
        self.coefficients = solutions[:, :-1] - solutions[:, -1:] * self.bias

    def _extend_inverse_factor(self, gram: Floats, weights: Floats, n_known: int) -> Floats:
        """Add to the inverse factor a row for each new training row, and return those rows."""
        n_rows = len(gram)
        if not n_known:
            self._inverse_factor = np.zeros(self._gram_buffer.shape)
        known_inverse = self._inverse_factor[:n_known, :n_known]
        cross = gram[n_known:, :n_known] @ known_inverse.T
        schur_complement = (
            gram[n_known:, n_known:] + np.diag(1 / weights[n_known:]) - cross @ cross.T
        )
        factor = cholesky(schur_complement, lower=True, check_finite=False)
        right_side = np.hstack([-cross @ known_inverse, np.eye(n_rows - n_known)])
        new_rows: Floats = solve_triangular(factor, right_side, lower=True, check_finite=False)
        self._inverse_factor[n_known:n_rows, :n_rows] = new_rows
        return new_rows

    def _solve_without_gram(self, targets: Floats, weights: Floats) -> None:
        """Take one Newton step, which is exact since the objective is quadratic."""
        slopes = weights * (self.gram_times(self.coefficients) + self.bias - targets)
        step = self.newton_step(slopes, weights, posteriors=None, tolerance=1e-9)
        self.coefficients = self.coefficients + step.coefficients
        self.bias = self.bias + step.bias


@dataclass(frozen=True)
class Ridge(Linear):
    """Least squares on targets of -1 and +1, as scikit-learn's `RidgeClassifier`.

    Attributes:
        alpha: The strength of the L2 penalty.
    """

    trainer: ClassVar[type[Trainer]] = RidgeTrainer
    alpha: float = 1.0

    def __post_init__(self) -> None:
        check_range("alpha", self.alpha, 1e-6, 1e9)

    @property
    def margins(self) -> bool:
        return True
