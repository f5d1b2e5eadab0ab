"""Wilcoxon's signed-rank test, Friedman's test, and Holm's correction.

They are written out here because importing `scipy.stats` takes a second.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from cotrain_analysis.intervals import Floats

SIGNIFICANCE_LEVEL = 0.05
DECIMALS = 12  # results that agree to this many decimals are tied
MAX_EXACT = 50  # with more differences, Wilcoxon's test uses the normal approximation


def holm_corrected(p_values: Floats) -> Floats:
    """Return the p-values of a family of tests after Holm's correction, in the same order.

    The smallest of n is multiplied by n, the next by n - 1, and so on. Each is then raised to the
    one before it, and capped at 1. A NaN stands for no test: it stays, and does not count in n.
    """
    n_tests = int(np.count_nonzero(~np.isnan(p_values)))
    order = np.argsort(p_values)[:n_tests]
    multiplied = p_values[order] * np.arange(n_tests, 0, -1)
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(multiplied), 1)
    return corrected


def smallest_p(n_differences: int) -> float:
    """Return the two-sided p-value of a rank or sign test whose differences all have one sign."""
    return min(2.0 ** (1 - n_differences), 1.0)


def wilcoxon_p(differences: Floats) -> Floats:
    """Return the two-sided p-value of the signed-rank test of each column of [unit, pair].

    Zeros are dropped, and ties share their mean rank. The p-value is exact, also with ties, for up
    to `MAX_EXACT` differences.
    """
    differences = differences.round(DECIMALS)
    magnitudes = np.where(differences == 0, np.nan, np.abs(differences))
    ranks = pd.DataFrame(magnitudes).rank().fillna(0).to_numpy()
    positive_sums = (ranks * (differences > 0)).sum(axis=0)
    smaller_sums = np.minimum(positive_sums, ranks.sum(axis=0) - positive_sums)
    p_values = np.empty(len(smaller_sums))
    for pair, (column, smaller_sum) in enumerate(zip(ranks.T, smaller_sums, strict=True)):
        nonzero = np.sort(column[column > 0])
        if len(nonzero) > MAX_EXACT:
            tail = ndtr((2 * smaller_sum - nonzero.sum()) / np.sqrt(nonzero @ nonzero))
        else:  # mean ranks end in .0 or .5, so their doubles are whole
            doubled_ranks = tuple((2 * nonzero).astype(int).tolist())
            tail = _cumulative_chances(doubled_ranks)[int(2 * smaller_sum)]
        p_values[pair] = min(2 * tail, 1)
    return p_values


@lru_cache(maxsize=64)
def _cumulative_chances(ranks: tuple[int, ...]) -> Floats:
    """Return the chance that a random subset of `ranks` sums to at most 0, 1, 2, and so on."""
    counts = np.zeros(sum(ranks) + 1)
    counts[0], reached = 1, 1
    for rank in ranks:
        counts[rank : rank + reached] += counts[:reached].copy()
        reached += rank
    return np.cumsum(counts) / 2.0 ** len(ranks)


def ranks_within_rows(values: pd.DataFrame) -> pd.DataFrame:
    """Return the rank of each value in its row. The highest has rank 1."""
    return values.round(DECIMALS).rank(axis=1, ascending=False)


def friedman_test(values: pd.DataFrame) -> tuple[float, float]:
    """Return Friedman's chi-squared for [unit, method], corrected for ties, and its p-value."""
    n_methods = len(values.columns)
    centred_ranks = ranks_within_rows(values).to_numpy() - (n_methods + 1) / 2
    total_squares = (centred_ranks**2).sum()
    if total_squares == 0:  # all methods tie on every unit
        return 0.0, 1.0
    statistic = (n_methods - 1) * (centred_ranks.sum(axis=0) ** 2).sum() / total_squares
    return float(statistic), float(chdtrc(n_methods - 1, statistic))
