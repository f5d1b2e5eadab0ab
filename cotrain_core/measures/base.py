"""The interface of a measure."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from scipy.special import softmax

from cotrain_core.arrays import Floats, Ints
from cotrain_core.component import Component

SETS = ("test", "unlabelled", "validation")


@dataclass(frozen=True, eq=False)
class Scored:
    """What the classifiers of one iteration make of one set of rows."""

    scores: Floats  # [member, row, class]. As for CA, a lone classifier is there twice.
    combined: Floats  # [row, class]
    labels: Ints | None  # only for a measure that declares `needs_labels`

    @property
    def probabilities(self) -> Floats:
        """[member, row, class]; for a learner with margins, their softmax."""
        probabilities: Floats = softmax(self.scores, axis=2)
        return probabilities


class Measure(Component, ABC):
    measured_on: ClassVar[tuple[str, ...]] = ("test",)  # any of SETS
    needs_labels: ClassVar[bool] = False

    @abstractmethod
    def value(self, rows: Scored) -> float:
        """NaN where there is none."""
