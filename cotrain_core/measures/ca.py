"""Collaborative ability (Shen et al.), and the measures that come from the same counts."""

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Pair: TypeAlias = tuple[float, float]


def _ratio(part: Any, whole: Any) -> Any:
    with np.errstate(invalid="ignore"):
        return np.true_divide(part, whole)


@dataclass(frozen=True)
class CollaborativeAbility:
    """Counts of rows on which two classifiers are certain (c) or uncertain (u).

    In `n_cu` the first is certain and the second uncertain. `n_c1` is the first one's total of
    certain rows. Counts may be numbers or arrays of them. A measure that is 0/0 is NaN.
    """

    n: Any
    n_cc: Any
    n_cu: Any
    n_uc: Any
    n_uu: Any
    n_c1: Any
    n_u1: Any
    n_c2: Any
    n_u2: Any

    @property
    def ca(self) -> Any:
        """The paper's practical formula: rows between the thresholds do not count."""
        one_certain = self.n_cu + self.n_uc
        return _ratio(one_certain, one_certain + self.n_cc + self.n_uu)

    @property
    def definition_4(self) -> Any:
        """The share of all rows; it equals `ca` when the two thresholds do."""
        return _ratio(self.n_cu + self.n_uc, self.n)

    @property
    def ca_2_given_1(self) -> Any:
        """CA(h2|h1): what the first classifier can teach the second."""
        return _ratio(self.n_cu, self.n)

    @property
    def ca_1_given_2(self) -> Any:
        return _ratio(self.n_uc, self.n)

    @property
    def ucc(self) -> Any:
        """The uncertainty correlation coefficient of Cao, Li and Lian."""
        return _ratio(self.n_uu, self.n)

    @property
    def ccc(self) -> Any:
        return _ratio(self.n_cc, self.n)

    @property
    def under_independence(self) -> Any:
        """What `ca` would be if each classifier's certainty said nothing of the other's."""
        one_certain = self.n_c1 * self.n_u2 + self.n_u1 * self.n_c2
        return _ratio(one_certain, (self.n_c1 + self.n_u1) * (self.n_c2 + self.n_u2))


MEASURES = (
    "ca",
    "definition_4",
    "ca_2_given_1",
    "ca_1_given_2",
    "ucc",
    "ccc",
    "under_independence",
)
COUNTS = tuple(field.name for field in fields(CollaborativeAbility))


def collaborative_ability(
    confidence_1: ArrayLike, confidence_2: ArrayLike, alpha1: float = 0.8, alpha2: float = 0.6
) -> CollaborativeAbility:
    """CA of two classifiers, from each one's confidence in the same rows.

    A classifier is certain of a row at `alpha1` or above, and uncertain below `alpha2`.
    """
    first, second = np.asarray(confidence_1, dtype=float), np.asarray(confidence_2, dtype=float)
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(
            f"Expected one confidence per row from each classifier, got shapes {first.shape} and "
            f"{second.shape}. From predict_proba, take .max(axis=1)."
        )
    if np.isnan(first).any() or np.isnan(second).any():
        raise ValueError("Expected confidences to be numbers, got NaN.")
    if not alpha1 >= alpha2:
        raise ValueError(f"Expected alpha1 >= alpha2, got {alpha1} and {alpha2}.")
    c1, u1, c2, u2 = first >= alpha1, first < alpha2, second >= alpha1, second < alpha2
    sets = (c1 & c2, c1 & u2, u1 & c2, u1 & u2, c1, u1, c2, u2)
    return CollaborativeAbility(len(first), *(int(rows.sum()) for rows in sets))


class Thresholds(NamedTuple):
    """When a classifier counts as certain and as uncertain."""

    scale: Literal["confidence", "quantile", "calibrated"]
    alpha: Pair | None  # probabilities, or quantiles of the classifier's own confidence
    margin_alpha: Pair | None = None  # for learners that have only margins
