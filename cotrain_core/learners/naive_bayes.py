"""Naive Bayes, trained from scratch. The kernel has the incremental form."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.component import DataFacts
from cotrain_core.learners.base import Learner, LinearModel, Model, Trainer
from cotrain_core.learners.incremental_trainers import Summing


@dataclass(frozen=True)
class NaiveBayes(Learner):
    smoothing: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.smoothing < math.inf:
            raise ValueError(f"smoothing must be above 0, got {self.smoothing}")

    def refusal(self, facts: DataFacts) -> str | None:
        if facts.has_negatives:
            return 'Naive Bayes cannot take negative values; "ridge" and "linear-svm" can'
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


@dataclass(frozen=True)
class Complement(NaiveBayes):
    """Scores a class by how badly all the others fit, and has no prior (Rennie et al. 2003)."""

    trainer: ClassVar[type[Trainer]] = Summing

    def train_softly(self, X: Matrix, membership: Floats) -> Model:
        return self.from_sums(np.asarray(X.T @ membership))

    def from_sums(self, counts: Floats) -> LinearModel:
        others = counts.sum(axis=1, keepdims=True) - counts + self.smoothing
        return LinearModel(-np.log(others / others.sum(axis=0)), np.zeros(counts.shape[1]))
