"""The interface of a learner."""

from abc import ABC, abstractmethod
from typing import ClassVar

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.component import Component


class Model(ABC):
    """A trained learner."""

    log_prior: Floats | None = None  # set if the scores include a prior that should count once

    @abstractmethod
    def scores(self, X: Matrix) -> Floats:
        """[row, class]: log-probabilities up to a constant per row, or margins."""


class Learner(Component, ABC):
    uses_doc_length: ClassVar[bool] = False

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
