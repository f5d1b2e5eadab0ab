"""How class scores become predictions and ranks."""

import numpy as np

from cotrain_core.arrays import Floats, Ints

# Scores are compared on a grid this fine (just under 1e-9). Scores that are equal on paper then
# tie in practice too, whatever order their terms were added in.
RESOLUTION = 2.0**-30


def rounded(scores: Floats) -> Floats:
    return np.rint(scores / RESOLUTION) * RESOLUTION


def predicted(scores: Floats) -> Ints:
    """The best class of each row of `scores`; the lower one in a tie."""
    best: Ints = np.argmax(scores >= scores.max(axis=1, keepdims=True) - RESOLUTION / 2, axis=1)
    return best


def lead(scores: Floats, label: int, *, margins: bool = False) -> Floats:
    """Each row's log-odds of `label` against the rest; for margins, its lead over the next best."""
    rest = scores.T[np.arange(scores.shape[1]) != label % scores.shape[1]]
    rest = np.ascontiguousarray(rest)  # NumPy is slow to reduce along short rows
    against = rest.max(axis=0)
    if not margins and len(rest) > 1:
        against = against + np.log(np.exp(rest - against).sum(axis=0))
    return rounded(scores[:, label] - against)


def confidence(scores: Floats, *, margins: bool = False) -> Floats:
    """Each row's `lead` for its best class."""
    return lead(np.sort(scores, axis=1), scores.shape[1] - 1, margins=margins)
