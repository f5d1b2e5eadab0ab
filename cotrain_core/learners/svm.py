"""A linear support vector machine on rows of unit length."""

import math
from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.learners.base import Learner, Model


@dataclass(frozen=True)
class LinearSvm(Learner):
    version: ClassVar[int] = 2
    C: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.C < math.inf:
            raise ValueError(f"C must be above 0, got {self.C}")

    @property
    def margins(self) -> bool:
        return True

    def prepare(self, X: Matrix) -> Matrix:
        from sklearn.preprocessing import normalize

        return normalize(X)

    def train(self, X: Matrix, y: Ints, n_classes: int, seed: int, weights: Floats | None) -> Model:
        from sklearn.svm import LinearSVC

        from cotrain_core.learners.scikit import ScikitModel

        return ScikitModel(
            LinearSVC(C=self.C, random_state=seed).fit(X, y, weights), "decision_function"
        )
