"""How well the votes of each iteration, [iteration, row], match some other labelling of the rows."""

import numpy as np

from cotrain_core.arrays import Floats, Ints

METRICS = ("accuracy", "balanced-accuracy", "macro-f1")


def _sums_by_class(votes: Ints, n_classes: int, weights: Floats | None = None) -> Floats:
    cells = votes + n_classes * np.arange(len(votes))[:, None]
    sums = np.bincount(
        cells.ravel(), None if weights is None else weights.ravel(), len(votes) * n_classes
    )
    return sums.reshape(-1, n_classes).astype(float)


def _shares(votes: Ints, n_classes: int) -> Floats:
    """[iteration, class]"""
    found: Floats = _sums_by_class(votes, n_classes) / votes.shape[1]
    return found


def kappa(votes: Ints, others: Ints, n_classes: int) -> Floats:
    """Cohen's. Two that always name the same one class agree fully."""
    others = np.atleast_2d(others)
    room = 1 - (_shares(votes, n_classes) * _shares(others, n_classes)).sum(axis=1)
    found: Floats = 1 - (votes != others).mean(axis=1) / room.clip(1e-12)
    return found


def scored(votes: Ints, truth: Floats) -> Floats:
    """[metric, iteration], where `truth` has each row's probability of each class."""
    n_rows, n_classes = truth.shape
    right = _sums_by_class(votes, n_classes, truth[np.arange(n_rows), votes])
    actual, voted = truth.sum(axis=0), _sums_by_class(votes, n_classes)
    present = actual > 0
    recall = right[:, present] / actual[present]
    f1 = 2 * right[:, present] / (actual + voted)[:, present]
    return np.array([right.sum(axis=1) / n_rows, recall.mean(axis=1), f1.mean(axis=1)])
