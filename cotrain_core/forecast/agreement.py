"""How well the votes of each iteration, [iteration, row], match some other labelling of the rows."""

import numpy as np

from cotrain_core.algorithms.committee import sums_by_class
from cotrain_core.arrays import Floats, Ints

METRICS = ("accuracy", "balanced-accuracy", "macro-f1")


def scored(votes: Ints, truth: Floats) -> Floats:
    """[metric, iteration], where `truth` has each row's probability of each class."""
    n_rows, n_classes = truth.shape
    right = sums_by_class(votes, n_classes, truth[np.arange(n_rows), votes])
    actual, voted = truth.sum(axis=0), sums_by_class(votes, n_classes)
    present = actual > 0
    recall = right[:, present] / actual[present]
    f1 = 2 * right[:, present] / (actual + voted)[:, present]
    return np.array([right.sum(axis=1) / n_rows, recall.mean(axis=1), f1.mean(axis=1)])
