"""Turns class scores, of shape [row, class], into predictions and into ranks."""

import numpy as np

from cotrain_core.arrays import Floats, Ints

# Scores are compared on a grid this fine (just under 1e-9). Scores that are equal on paper then
# tie in practice too, whatever order their terms were added in.
RESOLUTION = 2.0**-30


def rounded(scores: Floats) -> Floats:
    """Return the scores rounded to the nearest multiple of `RESOLUTION`."""
    return np.rint(scores / RESOLUTION) * RESOLUTION


def predicted(scores: Floats) -> Ints:
    """Return the class with the highest score in each row. In a tie, the lower class wins."""
    is_highest = scores >= scores.max(axis=1, keepdims=True) - RESOLUTION / 2
    labels: Ints = np.argmax(is_highest, axis=1)
    return labels


def lead(scores: Floats, label: int, *, margins: bool = False) -> Floats:
    """Return each row's log-odds of the class `label` against all the other classes.

    Rows are ranked by this value and not by probability, which saturates at 1. If the scores are
    `margins`, the value is the margin of `label` less the highest margin of another class.
    """
    is_other = np.arange(scores.shape[1]) != label % scores.shape[1]
    others = np.ascontiguousarray(scores.T[is_other])  # NumPy is slow to reduce along short rows
    against = others.max(axis=0)
    if not margins and len(others) > 1:
        against = against + np.log(np.exp(others - against).sum(axis=0))
    return rounded(scores[:, label] - against)


def confidence(scores: Floats, *, margins: bool = False) -> Floats:
    """Return each row's `lead` for the class with its highest score."""
    return lead(np.sort(scores, axis=1), scores.shape[1] - 1, margins=margins)
