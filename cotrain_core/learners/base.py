"""The interface of a learner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.component import Component
from cotrain_core.learners.rows import times


class Model(ABC):
    """A trained learner."""

    log_prior: Floats | None = None  # set if the scores include a prior that should count once

    @abstractmethod
    def scores(self, X: Matrix) -> Floats:
        """[row, class]: log-probabilities up to a constant per row, or margins."""


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    weights: Floats  # [feature, class]
    bias: Floats
    log_prior: Floats | None = None

    def scores(self, X: Matrix) -> Floats:
        return times(X, self.weights) + self.bias


class Trainer:
    """Trains one classifier again and again on some rows of `X`. This one starts afresh each time."""

    def __init__(self, learner: "Learner", X: Matrix, n_classes: int, seed: int) -> None:
        self.learner, self.X, self.n_classes, self.seed = learner, X, n_classes, seed

    def train(self, rows: Ints, labels: Ints, weights: Floats | None) -> tuple[Model, Floats]:
        """The model, and its scores for all of `X`."""
        model = self.learner.train(self.X[rows], labels, self.n_classes, self.seed, weights)
        return model, model.scores(self.X)


class Learner(Component, ABC):
    uses_doc_length: ClassVar[bool] = False
    # It compares rows by their direction, so unless a spec says otherwise they are weighted or centred
    uses_directions: ClassVar[bool] = False
    trainer: ClassVar[type[Trainer]] = Trainer

    @property
    def margins(self) -> bool:
        """Whether its scores are margins rather than log-probabilities."""
        return False

    @property
    def kind(self) -> object:
        """Learners of one kind have scores on one scale, which can simply be added."""
        return type(self)

    def prepare(self, X: Matrix) -> Matrix:
        """Transform rows, each on its own, once before all training and scoring."""
        return X

    @abstractmethod
    def train(self, X: Matrix, y: Ints, n_classes: int, seed: int, weights: Floats | None) -> Model:
        """Train afresh. Every class from 0 to `n_classes` - 1 occurs in `y`.

        `weights`, if given, says how much each row should count.
        """
