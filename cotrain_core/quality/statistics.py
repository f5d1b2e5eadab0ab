"""The statistics that the measures share. Scores have the shape [row, class]."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.scores import rounded

LEAST_SPREAD = 1e-6  # values that vary less than this are constant but for rounding


def ranks(scores: Floats) -> Floats:
    """Return each score's rank in its column, from -1/2 to 1/2. Tied scores share their mean rank."""
    # This is `scipy.stats.rankdata`, whose import would cost each worker half a second.
    columns = []
    for column in rounded(scores).T:
        _, positions, counts = np.unique(column, return_inverse=True, return_counts=True)
        columns.append((np.cumsum(counts) - counts / 2)[positions])
    return np.column_stack(columns) / len(scores) - 0.5


def skill(scores: Floats, labels: Ints) -> float:
    """Return 2 AUC - 1 of each class against the rest, as a mean over the classes in `labels`.

    It is 0 for useless scores and 1 for perfect ones, whatever the classes' shares. It is NaN if
    there are fewer than two classes.
    """
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        return np.nan
    rank_sums = (ranks(scores[:, classes]) * (labels[:, None] == classes)).sum(axis=0)
    return float(np.mean(2 * rank_sums / sizes / (1 - sizes / len(labels))))


def correlation(first: Floats, second: Floats) -> float:
    """Return the correlation of two arrays, each column taken from its mean, or 0 if one is constant."""
    return float(_correlations(first, second, axis=None))


def column_correlations(first: Floats, second: Floats) -> Floats:
    """Return the `correlation` of each column of `first` with the same column of `second`."""
    return _correlations(first, second, axis=0)


def _correlations(first: Floats, second: Floats, axis: int | None) -> Floats:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    spreads = np.sqrt([(first**2).mean(axis), (second**2).mean(axis)])
    scale = np.where(spreads.min(axis=0) < LEAST_SPREAD, np.inf, spreads.prod(axis=0))
    correlations: Floats = np.clip((first * second).mean(axis) / scale, -1, 1)
    return correlations


def mean_over_pairs(by_pair: Iterable[dict[str, float]]) -> dict[str, float]:
    """Return each measure's mean over the pairs of views for which it is defined, if there are any."""
    defined = defaultdict(list)
    for measures in by_pair:
        for name, value in measures.items():
            if not np.isnan(value):
                defined[name].append(value)
    return {name: float(np.mean(values)) for name, values in defined.items()}
