"""Trainers of linear models that continue from the last round, as long as rows are only added."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.jit import lazy_entry
from cotrain_core.learners.base import Learner, LinearModel, Model, Trainer
from cotrain_core.learners.rows import Rows, times

MAX_GRAM_ROWS = 1500  # for more training rows than this, no Gram matrix is kept


class IncrementalTrainer(Trainer, ABC):
    """A trainer that notices when the training set is the last one with more rows at its end."""

    learner: Any

    def __init__(self, learner: Learner, X: Matrix, n_classes: int, seed: int) -> None:
        super().__init__(learner, X, n_classes, seed)
        self.all_rows = Rows.of(X)
        self._last_training_set = np.empty((3, 0))  # its rows, labels and weights

    def train(self, rows: Ints, labels: Ints, weights: Floats | None) -> tuple[Model, Floats]:
        weights = np.ones(len(rows)) if weights is None else weights
        training_set = np.array([rows, labels, weights])
        n_known = self._last_training_set.shape[1]
        if not np.array_equal(self._last_training_set, training_set[:, :n_known]):
            n_known = 0
        self._last_training_set = training_set
        model = self.update(rows, labels, weights, n_known)
        return model, self.all_rows.times(model.weights) + model.bias

    @abstractmethod
    def update(self, rows: Ints, labels: Ints, weights: Floats, n_known: int) -> LinearModel:
        """Return the model for this training set, whose first `n_known` rows were the last one."""


class SummingTrainer(IncrementalTrainer):
    """Trains a learner that needs only the sum of each class's rows, and has `from_sums`."""

    _sums: Floats

    def update(self, rows: Ints, labels: Ints, weights: Floats, n_known: int) -> LinearModel:
        membership = np.eye(self.n_classes)[labels[n_known:]] * weights[n_known:, None]
        new_sums = self.all_rows[rows[n_known:]].weighted_sums(membership)
        self._sums = (self._sums if n_known else 0) + new_sums
        model: LinearModel = self.learner.from_sums(self._sums)
        return model


class DualPoint(NamedTuple):
    """A solution of a `DualTrainer`, or a step from one solution to another.

    Attributes:
        coefficients: The weight of each training row, as [row, score].
        bias: The bias of each score.
        scores: The training rows' scores that follow from those two, as [row, score].
    """

    coefficients: Floats
    bias: Floats
    scores: Floats


class DualTrainer(IncrementalTrainer):
    """Trains a learner whose weights are a weighted sum of its training rows.

    It solves for one coefficient per training row, and with few labels those are far fewer than the
    features. A subclass defines `solve`.

    Attributes:
        n_scores: The number of scores that are solved for: one for two classes, else one per class.
        coefficients: The weight of each training row, as [row, score].
        bias: The bias of each score.
        gram: The products of the training rows with each other, or None if they are too many.
    """

    def __init__(self, learner: Learner, X: Matrix, n_classes: int, seed: int) -> None:
        super().__init__(learner, X, n_classes, seed)
        self.n_scores = 1 if n_classes == 2 else n_classes
        self.coefficients, self.bias = np.zeros((0, self.n_scores)), np.zeros(self.n_scores)
        self.gram: Floats | None = None
        capacity = min(len(self.all_rows), MAX_GRAM_ROWS)
        self._gram_buffer = np.empty((capacity, capacity))

    def update(self, rows: Ints, labels: Ints, weights: Floats, n_known: int) -> LinearModel:
        self._training_rows = self.all_rows[rows]
        self._extend_gram(n_known)
        if self.learner.class_weight:
            class_totals = np.bincount(labels, weights)
            weights = weights * (class_totals.mean() / class_totals)[labels]
        new_coefficients = np.zeros((len(rows) - n_known, self.n_scores))
        self.coefficients = np.vstack([self.coefficients[:n_known], new_coefficients])
        if not n_known:
            self.bias = np.zeros(self.n_scores)
        self.solve(np.eye(self.n_classes)[labels, -self.n_scores :], weights, n_known)
        feature_weights = self._training_rows.weighted_sums(self.coefficients)
        if self.n_scores > 1:
            return LinearModel(feature_weights, self.bias)
        # The one score is that of the second class less that of the first.
        return LinearModel(feature_weights * [-0.5, 0.5], self.bias * [-0.5, 0.5])

    def _extend_gram(self, n_known: int) -> None:
        n_rows = len(self._training_rows)
        if n_rows > len(self._gram_buffer):
            self.gram = None
            return
        new_products = self._training_rows[n_known:].products(self._training_rows)
        self.gram = self._gram_buffer[:n_rows, :n_rows]
        self.gram[n_known:] = new_products
        self.gram[:, n_known:] = new_products.T

    def gram_times(self, coefficients: Floats) -> Floats:
        """Return the Gram matrix times `coefficients`, whether or not that matrix is kept."""
        if self.gram is None:
            return self._training_rows.times(self._training_rows.weighted_sums(coefficients))
        return times(self._gram_buffer[: len(coefficients)], coefficients, leading_columns=True)

    @abstractmethod
    def solve(self, targets: Floats, weights: Floats, n_known: int) -> None:
        """Set `coefficients` and `bias`, which hold the last solution as a starting point.

        `targets` are 0 or 1, as [row, score], and `weights` has a value for each row.
        """

    def newton_step(
        self, slopes: Floats, weights: Floats, posteriors: Floats | None, tolerance: float
    ) -> DualPoint:
        """Return the Newton step for the objective ½ |w|² + loss, found by conjugate gradients.

        Args:
            slopes: The derivatives of the loss by the training rows' scores, as [row, score].
            weights: The weight of each row in the loss, as [row, 1].
            posteriors: The current posteriors, as [row, score], for the logistic loss. None stands
                for the squared loss.
            tolerance: The share of the first residual at which the search stops.
        """
        n_rows, n_scores = slopes.shape
        state, biases = np.zeros((5, n_rows, n_scores)), np.zeros((3, n_scores))
        residual, _, _, step, step_scores = state
        residual_bias, _, step_bias = biases
        residual[:] = -(self.coefficients + slopes)
        residual_bias[:] = -slopes.sum(axis=0)
        if posteriors is None:
            curvatures, posteriors = weights * np.ones(slopes.shape), np.zeros(slopes.shape)
        else:
            curvatures = weights * posteriors
        bias_scale = 1 / n_rows**0.5  # the bias moves all rows at once, so it gets shorter steps
        last_norm, goal = np.inf, None
        for _ in range(10 * n_rows + 50):
            residual_scores = self.gram_times(residual)
            norm = np.vdot(residual, residual_scores)  # it is squared, and so is the goal
            norm += bias_scale * np.vdot(residual_bias, residual_bias)
            if goal is None:
                goal = max(tolerance**2 * norm, 1e-24)
            if norm <= goal:
                break
            _conjugate_gradient_step(
                state, biases, residual_scores, curvatures, posteriors, norm / last_norm, norm
            )
            last_norm = norm
        return DualPoint(step, step_bias, step_scores)


@lazy_entry
def _conjugate_gradient_step(
    state: Floats,
    biases: Floats,
    residual_scores: Floats,
    curvatures: Floats,
    posteriors: Floats,
    beta: float,
    norm: float,
) -> None:
    """Do one iteration of `DualTrainer.newton_step`, by changing `state` and `biases` in place.

    The new direction is the residual plus `beta` times the last direction. The step then moves along
    it to the minimum of the quadratic model. A name that ends in `_scores` is the effect of that
    vector on the training rows' scores.
    """
    residual, direction, direction_scores = state[0], state[1], state[2]
    step, step_scores = state[3], state[4]
    residual_bias, direction_bias, step_bias = biases[0], biases[1], biases[2]
    n_rows, n_scores = residual_scores.shape
    slope_changes = np.empty((n_rows, n_scores))  # the loss's Hessian times the direction
    curvature = 0.0  # of the whole objective, along the direction
    for score in range(n_scores):
        direction_bias[score] = residual_bias[score] / n_rows**0.5 + beta * direction_bias[score]
    for row in range(n_rows):
        mean_change = 0.0
        for score in range(n_scores):
            direction[row, score] = residual[row, score] + beta * direction[row, score]
            direction_scores[row, score] = (
                residual_scores[row, score] + beta * direction_scores[row, score]
            )
            change = direction_scores[row, score] + direction_bias[score]
            mean_change += posteriors[row, score] * change
        for score in range(n_scores):
            change = direction_scores[row, score] + direction_bias[score]
            slope_changes[row, score] = curvatures[row, score] * (change - mean_change)
            curvature += (
                direction[row, score] * direction_scores[row, score]
                + change * slope_changes[row, score]
            )
    length = norm / curvature
    for score in range(n_scores):
        step_bias[score] += length * direction_bias[score]
    for row in range(n_rows):
        for score in range(n_scores):
            change = direction_scores[row, score] + direction_bias[score]
            step[row, score] += length * direction[row, score]
            step_scores[row, score] += length * change
            residual[row, score] -= length * (direction[row, score] + slope_changes[row, score])
            residual_bias[score] -= length * slope_changes[row, score]
