"""The base class of ridge, logistic regression and the centroid classifier."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.learners.base import Learner, Model
from cotrain_core.learners.rows import unit_length


@dataclass(frozen=True, kw_only=True)
class Linear(Learner):
    """A linear learner on rows of unit length, sparse or dense. A subclass sets `trainer`.

    Attributes:
        class_weight: "balanced" to give every class the same total weight, or None.
    """

    uses_directions: ClassVar[bool] = True
    class_weight: Literal["balanced"] | None = None

    def prepare(self, X: Matrix) -> Matrix:
        return unit_length(X)

    def train(self, X: Matrix, y: Ints, n_classes: int, seed: int, weights: Floats | None) -> Model:
        model, _ = self.trainer(self, X, n_classes, seed).train(np.arange(len(y)), y, weights)
        return model
