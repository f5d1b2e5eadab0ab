"""Scores a row by its cosine with each class's mean row."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.learners.base import LinearModel, Trainer
from cotrain_core.learners.incremental_trainers import Summing
from cotrain_core.learners.linear import Linear
from cotrain_core.learners.rows import unit_length


@dataclass(frozen=True)
class Centroid(Linear):
    """By distance instead, a class with few labels would lose: its mean lies far from every row."""

    trainer: ClassVar[type[Trainer]] = Summing

    @property
    def margins(self) -> bool:
        return True

    def from_sums(self, sums: Floats) -> LinearModel:
        return LinearModel(unit_length(sums.T).T, np.zeros(sums.shape[1]))
