"""How well one column foretells another, by ranks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import UNKNOWN, ZERO_TO_ONE, Estimate, Floats, Units

MIN_ROWS = 8


def _ranker(values: Floats, group: Any = 0) -> Callable[[Floats], Floats]:
    """From the rows' weights to their mid-ranks inside each group, from -0.5 to 0.5."""
    level = np.unique(values.round(12), return_inverse=True)[1]
    keys, level = np.unique(group * len(values) + level, return_inverse=True)
    group_of = keys // len(values)

    def ranks(weight: Floats) -> Floats:
        own = np.bincount(level, weight)
        total = np.bincount(group_of, own)
        below = own.cumsum() - own / 2 - (total.cumsum() - total)[group_of]
        found: Floats = (below / total.clip(1e-12)[group_of] - 0.5)[level]
        return found

    return ranks


def _partial_correlation(columns: Floats, weight: Floats, group: Any) -> float:
    """Of the first two `columns`, given the rest and each group's means."""
    weighted = columns * weight
    sums = np.array([np.bincount(group, own) for own in weighted])
    products = weighted @ columns.T - (sums / np.bincount(group, weight).clip(1e-12)) @ sums.T
    tiny = 1e-9 * weight.sum()
    own, cross, given = products[:2, :2], products[:2, 2:], products[2:, 2:]
    left = own - cross @ np.linalg.solve(given + 1e-3 * tiny * np.eye(len(given)), cross.T)
    if min(left.diagonal()) <= tiny:  # a column does not vary, or adds nothing
        return np.nan
    return float(left[0, 1] / np.sqrt(left[0, 0] * left[1, 1]))


def rank_correlation(
    rows: pd.DataFrame,
    x: str,
    y: str,
    given: Sequence[str] = (),
    within: str | None = None,
    fixed: str | None = None,
) -> Estimate:
    """Spearman's, with the columns `given` held fixed.

    Ranks are taken `within` groups; or over all rows, and then compared inside the groups `fixed`.
    """
    given = [name for name in given if name != x and rows[name].notna().any()]
    names, groups = [x, y, *given], within or fixed
    rows = rows.loc[rows[names].notna().all(axis=1), list({*names, "origin", "seed", groups or x})]
    if len(rows) < MIN_ROWS:
        return UNKNOWN
    group = pd.factorize(rows[groups])[0] if groups else np.zeros(len(rows), dtype=int)
    rankers = [_ranker(rows[name].to_numpy(dtype=float), group if within else 0) for name in names]

    def fishers_z(weight: Floats) -> float:
        """On this scale the interval is nearly symmetric, and cannot pass 1."""
        found = _partial_correlation(np.array([ranks(weight) for ranks in rankers]), weight, group)
        return float(np.arctanh(np.clip(found, -1 + 1e-9, 1 - 1e-9)))

    *z, over = Units.of(rows).jackknife(fishers_z)
    estimate, low, high = np.tanh(z).tolist()
    return Estimate(estimate, low, high, over)


def auc(rows: pd.DataFrame, x: str, y: str, within: str | None = None) -> Estimate:
    """The chance that a row with y > 0 has a higher x than a row without, of its group if `within`."""
    rows = rows.loc[rows[[x, y]].notna().all(axis=1), list({x, y, "origin", "seed", within or x})]
    if len(rows) < MIN_ROWS:
        return UNKNOWN
    group = pd.factorize(rows[within])[0] if within else np.zeros(len(rows), dtype=int)
    gains, ranks = rows[y].to_numpy() > 0, _ranker(rows[x].to_numpy(dtype=float), group)

    def area(weight: Floats) -> float:
        total, gaining = np.bincount(group, weight), np.bincount(group, weight * gains)
        pairs = gaining * np.bincount(group, weight * ~gains) / total.clip(1e-12)
        return (
            float(0.5 + ranks(weight) @ (weight * gains) / pairs.sum()) if pairs.any() else np.nan
        )

    return Units.of(rows).jackknife(area, ZERO_TO_ONE)
