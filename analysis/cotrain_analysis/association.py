"""How well one column foretells another, by ranks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import SHARE, UNKNOWN, Estimate, Floats, Units

MIN_ROWS = 8


def _ranks(values: Floats, weight: Floats) -> Floats:
    """Mid-ranks by weight, from -0.5 to 0.5."""
    level = np.unique(values.round(12), return_inverse=True)[1]
    share = np.bincount(level, weight) / weight.sum()
    ranks: Floats = (np.cumsum(share) - share / 2)[level] - 0.5
    return ranks


def _partial_correlation(products: Floats, by_group: Floats) -> float:
    """Of the first two columns, given the rest and each group's means.

    `products` has the sums of all the columns' products; `by_group` their sums, and last the weights'.
    """
    by_group = by_group[by_group[:, -1] > 1e-12]
    sums, weight = by_group[:, :-1], by_group[:, -1]
    products = products - (sums.T / weight) @ sums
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
    units, values = Units.of(rows), rows[names].to_numpy(dtype=float)
    ranks, size = np.ones((len(rows), len(names) + 1)), len(names)
    for places in rows.groupby(within).indices.values() if within else [np.arange(len(rows))]:
        for column in range(size):
            ranks[places, column] = _ranks(values[places, column], units.weight[places])
    weighted = ranks * units.weight[:, None]
    group = pd.factorize(rows[groups])[0] if groups else np.zeros(len(rows), dtype=int)
    by_group = np.zeros((units.count, group.max() + 1, size + 1))
    np.add.at(by_group, (units.number, group), weighted)
    members = (units.number == unit for unit in range(units.count))
    products = np.array([weighted[own, :size].T @ ranks[own, :size] for own in members])

    def fishers_z(total: Floats) -> float:
        """On this scale the interval is nearly symmetric, and cannot pass 1."""
        parts = total[: size**2].reshape(size, size), total[size**2 :].reshape(-1, size + 1)
        return float(np.arctanh(np.clip(_partial_correlation(*parts), -1 + 1e-9, 1 - 1e-9)))

    sums = np.hstack([own.reshape(units.count, -1) for own in (products, by_group)])
    *z, over = units.jackknife(sums, fishers_z)
    estimate, low, high = np.tanh(z).tolist()
    return Estimate(estimate, low, high, over)


def auc(rows: pd.DataFrame, x: str, y: str) -> Estimate:
    """The chance that a row with y > 0 has a higher x than a row without."""
    rows = rows.loc[rows[[x, y]].notna().all(axis=1), [x, y, "origin", "seed"]]
    if len(rows) < MIN_ROWS:
        return UNKNOWN
    units, gains = Units.of(rows), rows[y].to_numpy() > 0
    ranks = _ranks(rows[x].to_numpy(dtype=float), units.weight)
    sums = units.sums(np.column_stack([ranks * gains, gains, ranks * ~gains, ~gains]))
    return units.jackknife(
        sums, lambda total: 0.5 + total[0] / total[1] - total[2] / total[3], SHARE
    )
