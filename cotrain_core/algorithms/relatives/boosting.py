"""CoBoost's search for rules, compiled."""

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.features.layout import Compressed
from cotrain_core.jit import entry
from cotrain_core.scores import RESOLUTION


@entry
def best_rule(
    by_row: Compressed, n_features: int, targets: Floats, shares: Floats, smoothing: float
) -> tuple[int, float]:
    """The feature that lowers the exponential loss most, and the weight to give it.

    `shares` has each row's share of that loss.
    """
    start, features, _ = by_row
    sums = np.zeros((2, n_features))
    for row in range(len(targets)):
        if targets[row]:
            own, share = sums[int(targets[row] > 0)], shares[row]
            for at in range(start[row], start[row + 1]):
                own[features[at]] += share
    merits = np.empty(n_features)
    for feature in range(n_features):
        merits[feature] = np.rint(
            abs(np.sqrt(sums[1, feature]) - np.sqrt(sums[0, feature])) / RESOLUTION
        )
    best = 0
    for feature in range(n_features):
        if merits[feature] > merits[best]:
            best = feature
    return best, np.log((sums[1, best] + smoothing) / (sums[0, best] + smoothing)) / 2
