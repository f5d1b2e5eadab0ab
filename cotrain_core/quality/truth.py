"""The views' true quality and dependence, from the labels of the test set.

These describe a data set. They must never be used to predict a gain.
"""

import numpy as np

from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.quality.members import Members
from cotrain_core.quality.statistics import (
    LEAST_SPREAD,
    correlation,
    mean_over_pairs,
    ranks,
    skill,
)


def true_quality(members: Members, test_labels: Ints) -> dict[str, float]:
    """Return the measures that are defined by their stored names, as means over the pairs of views."""
    if not len(test_labels) or UNLABELLED in test_labels:
        return {}
    skills, residuals = {}, {}
    for view, scores in members.on_all_of_l.items():
        of_test = scores.others[-len(test_labels) :]  # The validation set comes before it.
        skills[view] = skill(of_test, test_labels)
        residuals[view] = _within_classes(ranks(of_test), test_labels)
    return mean_over_pairs(
        {
            "true-dependence": _dependence(residuals[first], residuals[second]),
            "true-weaker-skill": min(skills[first], skills[second]),
            "true-stronger-skill": max(skills[first], skills[second]),
        }
        for first, second in members.pairs
    )


def _within_classes(values: Floats, labels: Ints) -> Floats:
    """Return each row of `values` less the mean of the rows of its class."""
    residuals = values.copy()
    for label in np.unique(labels):
        residuals[labels == label] -= values[labels == label].mean(axis=0)
    return residuals


def _dependence(first: Floats, second: Floats) -> float:
    is_constant = min(first.std(), second.std()) < LEAST_SPREAD
    return np.nan if is_constant else correlation(first, second)
