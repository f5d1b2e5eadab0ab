"""Estimates with 95% confidence intervals, for runs that are not independent.

Runs of one seed share rows, and runs of one source corpus (their `origin`) share a population. So
an estimate is recomputed with each whole *unit* left out in turn, which is the jackknife. The units
are the source corpora if there are enough of them, and otherwise the seeds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr, stdtrit

from cotrain_core.common.metrics import METRICS

Floats = NDArray[np.float64]

MIN_CORPORA = 5  # with fewer source corpora, the units are seeds
MAX_SEED_UNITS = 50  # more seeds than this are dealt into this many groups
# Units that all give the same value repeat one observation, as the seeds of a fixed partition do.
# They give no interval.
NO_SPREAD = 1e-12
LOWER_QUANTILE, UPPER_QUANTILE = 0.025, 0.975

# The ranges to which an interval can be clipped
UNBOUNDED = (-np.inf, np.inf)
ZERO_TO_ONE = (0.0, 1.0)
NON_NEGATIVE = (0.0, np.inf)
SHARE_COLUMNS = (
    *METRICS,
    "hurt",
    "ca_whole",
    "quantile_ca_whole",
    "calibrated_ca_whole",
    "disagreement_whole",
)


class Estimate(NamedTuple):
    """An estimate, the ends of its 95% interval, and the units behind it, such as "13 corpora"."""

    estimate: float
    low: float
    high: float
    over: str = ""


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def units_are_corpora(rows: pd.DataFrame) -> bool:
    """Return True if the rows come from enough source corpora for those to be the units."""
    return bool(rows.origin.nunique() >= MIN_CORPORA)


@dataclass(frozen=True)
class Units:
    """The division of a table's rows into independent units of evidence.

    Attributes:
        number: Each row's unit, from 0.
        weight: Each row's weight. The weights of each source corpus sum to 1.
        kind: What the units are.
        origin: Each row's source corpus, as a number from 0.
    """

    number: NDArray[np.int64]
    weight: Floats
    kind: Literal["corpora", "seeds"]
    origin: NDArray[np.int64]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        """Return the units of a table that has the columns `origin` and `seed`."""
        origin = pd.factorize(rows.origin, sort=True)[0]
        weight = 1 / np.bincount(origin)[origin]
        if units_are_corpora(rows):
            return cls(origin, weight, "corpora", origin)
        seed_group = pd.factorize(rows.seed, sort=True)[0] % MAX_SEED_UNITS
        return cls(seed_group, weight, "seeds", origin)

    @property
    def count(self) -> int:
        """Return the number of units."""
        return int(self.number.max(initial=-1)) + 1

    def __str__(self) -> str:
        is_grouped = self.kind == "seeds" and self.count == MAX_SEED_UNITS
        return f"{self.count} {'groups of seeds' if is_grouped else self.kind}"

    def sums(self, values: Any) -> Floats:
        """Return the weighted sums of `values` [row, column] in each unit, as [unit, column]."""
        columns = np.asarray(values, dtype=float).reshape(len(self.number), -1).T
        return np.column_stack(
            [np.bincount(self.number, column * self.weight) for column in columns]
        )

    def jackknife(
        self, statistic: Callable[[Floats], float], bounds: tuple[float, float] = UNBOUNDED
    ) -> Estimate:
        """Return a statistic with Student's interval from its jackknife standard error.

        Args:
            statistic: Computes the statistic from a weight for each row. The rows of the unit that
                is left out have the weight 0.
            bounds: The range to which the interval is clipped.
        """
        n_units = self.count
        with np.errstate(all="ignore"):
            estimate = float(statistic(self.weight))
            if n_units < 2:
                return Estimate(estimate, np.nan, np.nan)
            replicates = [statistic(self._weights_without(unit)) for unit in range(n_units)]
            standard_error = np.sqrt((n_units - 1) * np.var(replicates))
        if standard_error < NO_SPREAD:
            return Estimate(estimate, np.nan, np.nan)
        margin = float(stdtrit(n_units - 1, UPPER_QUANTILE) * standard_error)
        low, high = np.clip([estimate - margin, estimate + margin], *bounds).tolist()
        return Estimate(estimate, low, high, str(self))

    def _weights_without(self, unit: int) -> Floats:
        is_kept = self.number != unit
        weights: Floats = is_kept / np.bincount(self.origin, is_kept).clip(1)[self.origin]
        return weights


def mean_interval(
    rows: pd.DataFrame, values: Any, bounds: tuple[float, float] = UNBOUNDED
) -> Estimate:
    """Return a mean in which every source corpus weighs the same, with its 95% interval.

    Args:
        rows: A table with the columns `origin` and `seed`.
        values: A number for each of the rows. Those that are NaN are left out.
        bounds: The range to which the interval is clipped.
    """
    values = np.asarray(values, dtype=float)
    is_known = ~np.isnan(values)
    if not is_known.any():
        return UNKNOWN
    units = Units.of(rows.loc[is_known, ["origin", "seed"]])
    known_values = values[is_known]
    return units.jackknife(lambda weight: known_values @ weight / weight.sum(), bounds)


def means_by(rows: pd.DataFrame, by: list[str], measures: list[str]) -> pd.DataFrame:
    """Return the `mean_interval` of each of the columns `measures`, in each group of rows.

    The table has the columns `by`, then `measure`, the fields of `Estimate`, and the numbers of
    `runs`, `corpora` and `seeds` in the group.
    """
    group = rows.groupby(by, dropna=False).ngroup().to_numpy()
    first_rows = np.unique(group, return_index=True)[1]
    keys = rows[by].iloc[first_rows].reset_index(drop=True)
    units = pd.DataFrame(
        {"group": group, "origin": pd.factorize(rows.origin)[0], "seed": rows.seed.to_numpy()}
    )
    # Each measure of each group is a group of its own, so that one pass serves them all.
    values = pd.concat(
        units.assign(
            group=group * len(measures) + number, value=rows[measure].to_numpy(dtype=float)
        )
        for number, measure in enumerate(measures)
    )
    means = _group_means(values.dropna(subset="value").reset_index(drop=True))
    group_numbers, measure_numbers = np.divmod(means.index.to_numpy(), len(measures))
    table = keys.iloc[group_numbers].reset_index(drop=True)
    table["measure"] = pd.Series(np.array(measures)[measure_numbers], dtype="str")
    table = table.join(means.reset_index(drop=True))
    is_share = table.measure.isin(SHARE_COLUMNS)
    table.loc[is_share, ["low", "high"]] = table.loc[is_share, ["low", "high"]].clip(*ZERO_TO_ONE)
    return table


def _group_means(values: pd.DataFrame) -> pd.DataFrame:
    """Return what `mean_interval` gives for each `group` of `values`, for all groups at once."""
    groups = values.groupby("group")
    table = groups.agg(
        runs=("value", "size"), corpora=("origin", "nunique"), seeds=("seed", "nunique")
    )
    has_corpus_units = table.corpora >= MIN_CORPORA
    seed_unit = (groups.seed.rank(method="dense") - 1) % MAX_SEED_UNITS
    values = values.assign(unit=seed_unit.mask(values.group.map(has_corpus_units), values.origin))

    # Leaving a unit out moves the mean of each corpus that it has rows in, or removes that corpus.
    in_unit = values.groupby(["group", "origin", "unit"]).value.agg(["sum", "count"])
    corpora = in_unit.groupby(level=["group", "origin"])
    in_corpus, totals = corpora.transform("sum"), corpora.sum()
    rest = in_corpus - in_unit
    is_removed = rest["count"] == 0
    mean_without = (rest["sum"] / rest["count"].mask(is_removed, 1)).mask(is_removed, 0)
    changes = pd.DataFrame(
        {"shift": mean_without - in_corpus["sum"] / in_corpus["count"], "removed": is_removed}
    )
    changes = changes.groupby(level=["group", "unit"]).sum().droplevel("unit")
    sum_of_means = (totals["sum"] / totals["count"]).groupby(level="group").sum()
    corpora_left = table.corpora.reindex(changes.index) - changes.removed
    replicates = (sum_of_means.reindex(changes.index) + changes["shift"]) / corpora_left

    n_units = replicates.groupby(level="group").size()
    standard_error = np.sqrt((n_units - 1) * replicates.groupby(level="group").var(ddof=0))
    has_interval = (n_units > 1) & (standard_error >= NO_SPREAD)
    margin = (stdtrit((n_units - 1).clip(lower=1), UPPER_QUANTILE) * standard_error).where(
        has_interval
    )
    estimate = sum_of_means / table.corpora
    kinds = pd.Series(" seeds", table.index).mask(n_units == MAX_SEED_UNITS, " groups of seeds")
    over = (n_units.astype(str) + kinds.mask(has_corpus_units, " corpora")).where(has_interval, "")
    intervals = {"estimate": estimate, "low": estimate - margin, "high": estimate + margin}
    return pd.DataFrame(intervals | {"over": over}).join(table)


def median_interval(values: pd.Series) -> Estimate:
    """Return the median of one value for each seed, with its interval from order statistics.

    Unlike a mean, it is not dragged by a few collapsed runs. Fewer than six values give no interval.
    """
    ordered = np.sort(values.dropna().to_numpy())
    n_values = len(ordered)
    median = float(np.median(ordered)) if n_values else np.nan
    # The number of values below the true median is binomial, with p = 0.5.
    rank = int((bdtr(np.arange(n_values), n_values, 0.5) <= LOWER_QUANTILE).sum())
    if rank == 0:
        return Estimate(median, np.nan, np.nan)
    return Estimate(median, ordered[rank - 1], ordered[-rank], f"{n_values} seeds")
