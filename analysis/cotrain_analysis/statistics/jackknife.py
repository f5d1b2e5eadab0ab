"""The jackknife of `Units.jackknife`, for many statistics of the same rows at once.

A statistic's *replicates* are its value on all rows, followed by its value without each unit in turn.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from cotrain_analysis.intervals import (
    NO_SPREAD,
    UNBOUNDED,
    UNKNOWN,
    UPPER_QUANTILE,
    Estimate,
    Floats,
    Units,
)


def replicate_weights(units: Units) -> Iterator[Floats]:
    """Yield the rows' weights in each replicate. Those of each source corpus sum to 1, or to 0."""
    yield units.weight
    for unit in range(units.count):
        is_kept = units.number != unit
        yield is_kept / np.bincount(units.origin, is_kept).clip(1)[units.origin]


def estimates_from(
    replicates: Floats, units: Units, bounds: tuple[float, float] = UNBOUNDED
) -> list[Estimate]:
    """Return an estimate with Student's interval for each column of `replicates`.

    There is no interval from one unit, nor where leaving out a unit never changes the statistic.
    """
    estimates, n_units = replicates[0], units.count
    if n_units < 2:
        return [Estimate(estimate, np.nan, np.nan) for estimate in estimates.tolist()]
    standard_errors = np.sqrt((n_units - 1) * replicates[1:].var(axis=0))
    has_no_spread = standard_errors < NO_SPREAD
    standard_errors[has_no_spread] = np.nan
    margins = stdtrit(n_units - 1, UPPER_QUANTILE) * standard_errors
    lows, highs = np.clip([estimates - margins, estimates + margins], *bounds).tolist()
    overs = np.where(has_no_spread, "", str(units)).tolist()
    return [
        Estimate(*fields) for fields in zip(estimates.tolist(), lows, highs, overs, strict=True)
    ]


def alike_in_known_rows(
    is_known: Sequence[NDArray[np.bool_]],
) -> list[tuple[NDArray[np.bool_], list[int]]]:
    """Return each distinct mask of rows in `is_known`, with the positions at which it stands.

    Statistics whose values are known in the same rows share their units, weights and ranks.
    """
    positions: dict[bytes, list[int]] = {}
    for position, mask in enumerate(is_known):
        positions.setdefault(mask.tobytes(), []).append(position)
    return [(is_known[alike[0]], alike) for alike in positions.values()]


def mean_intervals(
    rows: pd.DataFrame, columns: Sequence[Floats], bounds: tuple[float, float] = UNBOUNDED
) -> list[Estimate]:
    """Return the `mean_interval` of each of `columns`, which hold a number for each of the rows."""
    means = [UNKNOWN] * len(columns)
    for is_known, positions in alike_in_known_rows([~np.isnan(column) for column in columns]):
        if not is_known.any():
            continue
        units = Units.of(rows[["origin", "seed"]][is_known])
        values = np.array([columns[position][is_known] for position in positions])
        with np.errstate(invalid="ignore"):
            replicates = [values @ weight / weight.sum() for weight in replicate_weights(units)]
        for position, mean in zip(
            positions, estimates_from(np.array(replicates), units, bounds), strict=True
        ):
            means[position] = mean
    return means
