"""Naive Bayes, trained from scratch. `cotrain_core.engine.kernel` has the incremental form."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.component import DataFacts
from cotrain_core.learners.base import Learner, Model


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    weights: Floats  # [feature, class]
    bias: Floats
    log_prior: Floats | None = None

    def scores(self, X: Matrix) -> Floats:
        return np.asarray(X @ self.weights + self.bias)


@dataclass(frozen=True)
class NaiveBayes(Learner):
    smoothing: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.smoothing < math.inf:
            raise ValueError(f"smoothing must be above 0, got {self.smoothing}")

    def refusal(self, facts: DataFacts) -> str | None:
        if facts.has_negatives:
            return 'Naive Bayes cannot take negative values; "linear-svm" can'
        return None

    def train(self, X: Matrix, y: Ints, n_classes: int, seed: int, weights: Floats | None) -> Model:
        membership = np.eye(n_classes)[y]
        return self.train_softly(
            X, membership if weights is None else membership * weights[:, None]
        )

    def train_softly(self, X: Matrix, membership: Floats) -> Model:
        """`membership` is [row, class]: how much each row counts toward each class."""
        class_rows = membership.sum(axis=0)
        weights, bias = self.log_likelihood(np.asarray(X.T @ membership), class_rows)
        log_prior = np.log(class_rows / class_rows.sum())
        return LinearModel(weights, bias + log_prior, log_prior)

    def log_likelihood(self, counts: Floats, class_rows: Floats) -> tuple[Floats, Floats]:
        """Its weights and bias, from the [feature, class] totals and the size of each class."""
        raise NotImplementedError


@dataclass(frozen=True)
class Multinomial(NaiveBayes):
    uses_doc_length: ClassVar[bool] = True

    def log_likelihood(self, counts: Floats, class_rows: Floats) -> tuple[Floats, Floats]:
        smoothed = counts + self.smoothing
        return np.log(smoothed / smoothed.sum(axis=0)), np.zeros(len(class_rows))


@dataclass(frozen=True)
class Bernoulli(NaiveBayes):
    def prepare(self, X: Matrix) -> Matrix:
        return (X > 0).astype(np.float64)

    def log_likelihood(self, counts: Floats, class_rows: Floats) -> tuple[Floats, Floats]:
        present = np.log(counts + self.smoothing)
        absent = np.log(np.maximum(class_rows - counts, 0) + self.smoothing)
        return present - absent, (absent - np.log(class_rows + 2 * self.smoothing)).sum(axis=0)
