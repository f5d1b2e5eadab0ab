"""Least squares on targets of -1 and +1, as scikit-learn's `RidgeClassifier`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from cotrain_core.arrays import Floats
from cotrain_core.component import check_range
from cotrain_core.learners.base import Trainer
from cotrain_core.learners.incremental_trainers import Dual
from cotrain_core.learners.linear import Linear


class _Trainer(Dual):
    """Keeps the inverse of the Gram matrix's Cholesky factor, to which new rows only add rows."""

    def solve(self, targets: Floats, weights: Floats, n_known: int) -> None:
        targets, weights = 2 * targets - 1, weights / self.learner.alpha
        if self.gram is None:
            return self._iterate(targets, weights[:, None])
        old, n = 0 if self.learner.class_weight else n_known, len(targets)  # those weights all move
        if not old:
            self._inverse = np.zeros(self._room.shape)
        inverse = self._inverse[:n, :n]
        cross = self.gram[old:, :old] @ inverse[:old, :old].T
        corner = self.gram[old:, old:] + np.diag(1 / weights[old:]) - cross @ cross.T
        factor = cholesky(corner, lower=True, check_finite=False)
        new = np.hstack([-cross @ inverse[:old, :old], np.eye(n - old)])
        inverse[old:] = new = solve_triangular(factor, new, lower=True, check_finite=False)
        # The last column solves for the intercept, which is not penalised.
        solved = new.T @ (new @ np.column_stack([targets, np.ones(n)]))
        if old:
            solved[:old] += self._solved
        self._solved: Floats = solved
        self.bias = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
        self.coefficients = solved[:, :-1] - solved[:, -1:] * self.bias

    def _iterate(self, targets: Floats, weights: Floats) -> None:
        slopes = weights * (self.gram_times(self.coefficients) + self.bias - targets)
        step, step_bias, _ = self.newton_step(slopes, weights, None, 1e-9)
        self.coefficients, self.bias = self.coefficients + step, self.bias + step_bias


@dataclass(frozen=True)
class Ridge(Linear):
    trainer: ClassVar[type[Trainer]] = _Trainer
    alpha: float = 1.0

    def __post_init__(self) -> None:
        check_range("alpha", self.alpha, 1e-6, 1e9)

    @property
    def margins(self) -> bool:
        return True
