"""The interface of a measure."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from scipy.special import softmax

from cotrain_core.arrays import Floats, Ints
from cotrain_core.component import Component

SETS = ("test", "unlabelled", "validation")  # the sets of rows on which a measure can be taken


@dataclass(frozen=True, eq=False)
class Scored:
    """The scores that the classifiers of one iteration give to one set of rows.

    Attributes:
        scores: The members' scores, as [member, row, class]. A lone member appears twice, so that
            a measure can always compare the first two.
        combined: The combined classifier's scores, as [row, class].
        labels: The rows' true classes if the measure sets `needs_labels`, and otherwise None.
    """

    scores: Floats
    combined: Floats
    labels: Ints | None

    @property
    def probabilities(self) -> Floats:
        """Return the members' posteriors, as [member, row, class]. For margins, it is their softmax."""
        probabilities: Floats = softmax(self.scores, axis=2)
        return probabilities


class Measure(Component, ABC):
    """A number that is computed and stored at every iteration of every fit.

    Attributes:
        measured_on: The sets of rows to measure: any of "test", "unlabelled" and "validation".
        needs_labels: Whether `value` must be given the rows' true classes.
    """

    measured_on: ClassVar[tuple[str, ...]] = ("test",)
    needs_labels: ClassVar[bool] = False

    @abstractmethod
    def value(self, rows: Scored) -> float:
        """Return the measure for one iteration and one set of rows, or NaN if it is undefined."""
