"""Each row's two highest scores, for more than two classes."""

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.jit import leaf


@leaf
def best_two(scores: Floats, best: Floats, second: Floats) -> None:
    """Of the first `len(best)` rows. It goes class by class, so that it vectorises."""
    for row in range(len(best)):
        best[row] = second[row] = -np.inf
    for label in range(len(scores)):
        own = scores[label]
        for row in range(len(best)):
            score, top, next_best = own[row], best[row], second[row]
            lower = score if score < top else top
            second[row] = lower if lower > next_best else next_best
            best[row] = score if score > top else top
