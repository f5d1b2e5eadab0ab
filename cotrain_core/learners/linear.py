"""What ridge, logistic regression and centroids have in common."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.learners.base import Learner, Model
from cotrain_core.learners.rows import unit_length


@dataclass(frozen=True, kw_only=True)
class Linear(Learner):
    """It sees rows of unit length, sparse or dense, and its `trainer` does the work."""

    uses_directions: ClassVar[bool] = True
    class_weight: Literal["balanced"] | None = None  # if set, every class weighs the same in all

    def prepare(self, X: Matrix) -> Matrix:
        return unit_length(X)

    def train(self, X: Matrix, y: Ints, n_classes: int, seed: int, weights: Floats | None) -> Model:
        return self.trainer(self, X, n_classes, seed).train(np.arange(len(y)), y, weights)[0]
