"""Trainers that go on from the round before, as long as rows are only added."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.learners.base import Learner, LinearModel, Model, Trainer
from cotrain_core.learners.rows import Rows, times

MOST_IN_GRAM = 1500  # rows whose products with each other are kept


class Updating(Trainer, ABC):
    learner: Any

    def __init__(self, learner: Learner, X: Matrix, n_classes: int, seed: int) -> None:
        super().__init__(learner, X, n_classes, seed)
        self.all_rows = Rows.of(X)
        self._learned = np.empty((3, 0))

    def train(self, rows: Ints, labels: Ints, weights: Floats | None) -> tuple[Model, Floats]:
        weights = np.ones(len(rows)) if weights is None else weights
        before, self._learned = self._learned, np.array([rows, labels, weights])
        is_added_to = np.array_equal(before, self._learned[:, : before.shape[1]])
        model = self.update(rows, labels, weights, before.shape[1] if is_added_to else 0)
        return model, self.all_rows.times(model.weights) + model.bias

    @abstractmethod
    def update(self, rows: Ints, labels: Ints, weights: Floats, n_known: int) -> LinearModel:
        """The first `n_known` are as they were last time."""


class Summing(Updating):
    """For a learner that needs only each class's sum of rows, and has `from_sums`."""

    _sums: Floats | float = 0.0

    def update(self, rows: Ints, labels: Ints, weights: Floats, n_known: int) -> LinearModel:
        membership = np.eye(self.n_classes)[labels[n_known:]] * weights[n_known:, None]
        self._sums = (self._sums if n_known else 0) + self.all_rows[rows[n_known:]].summed(
            membership
        )
        model: LinearModel = self.learner.from_sums(self._sums)
        return model


class Dual(Updating):
    """For a learner whose weights are a weighted sum of its training rows. Few labels make that small."""

    def __init__(self, learner: Learner, X: Matrix, n_classes: int, seed: int) -> None:
        super().__init__(learner, X, n_classes, seed)
        self.n_scores = 1 if n_classes == 2 else n_classes
        self.gram: Floats | None = None
        self.coefficients, self.bias = np.zeros((0, self.n_scores)), np.zeros(self.n_scores)
        self._room = np.empty((min(len(self.all_rows), MOST_IN_GRAM),) * 2)

    def update(self, rows: Ints, labels: Ints, weights: Floats, n_known: int) -> LinearModel:
        self.own, n = self.all_rows[rows], len(rows)
        self.gram = self._room[:n, :n] if n <= len(self._room) else None
        if self.gram is not None:
            self.gram[n_known:] = new = self.own[n_known:].products(self.own)
            self.gram[:, n_known:] = new.T
        if self.learner.class_weight:
            sizes = np.bincount(labels, weights)
            weights = weights * (sizes.mean() / sizes)[labels]
        self.coefficients = np.vstack(
            [self.coefficients[:n_known], np.zeros((n - n_known, self.n_scores))]
        )
        self.bias = self.bias * bool(n_known)
        self.solve(np.eye(self.n_classes)[labels, -self.n_scores :], weights, n_known)
        summed = self.own.summed(self.coefficients)
        if self.n_scores > 1:
            return LinearModel(summed, self.bias)
        return LinearModel(summed * [-0.5, 0.5], self.bias * [-0.5, 0.5])

    def gram_times(self, coefficients: Floats) -> Floats:
        if self.gram is None:
            return self.own.times(self.own.summed(coefficients))
        return times(self._room[: len(coefficients)], coefficients, is_wider=True)

    @abstractmethod
    def solve(self, targets: Floats, weights: Floats, n_known: int) -> None:
        """Set `coefficients` and `bias`, which hold the last solution. `targets` are 0 or 1."""

    def newton_step(
        self, slopes: Floats, weights: Floats, posteriors: Floats | None, tolerance: float
    ) -> tuple[Floats, Floats, Floats]:
        """For half the squared weights plus a loss, by conjugate gradients.

        `slopes` are the loss's by each score, and its second derivatives in a row are those of
        `weights` times a log-partition with these `posteriors`; without posteriors, of squares.
        Returns the steps of the coefficients, of the bias and of the training rows' scores.
        """
        from cotrain_core.learners.arithmetic import conjugate_step  # numba is slow to load

        shape = slopes.shape
        left, _, _, step, step_scores = state = np.zeros((5, *shape))
        left_bias, _, step_bias = biases = np.zeros((3, shape[1]))
        left[:], left_bias[:] = -(self.coefficients + slopes), -slopes.sum(axis=0)
        weighted = weights * (np.ones(shape) if posteriors is None else posteriors)
        posteriors = np.zeros(shape) if posteriors is None else posteriors
        ease = 1 / len(slopes) ** 0.5  # the bias moves all rows at once, so it gets shorter steps
        size, goal = np.inf, None
        for _ in range(10 * len(slopes) + 50):
            scores = self.gram_times(left)
            before, size = size, np.vdot(left, scores) + ease * np.vdot(left_bias, left_bias)
            goal = max(tolerance**2 * size, 1e-24) if goal is None else goal
            if size <= goal:
                break
            conjugate_step(state, biases, scores, weighted, posteriors, size / before, size)
        return step, step_bias, step_scores
