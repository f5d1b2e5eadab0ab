"""95% intervals that count evidence honestly.

Runs are not independent: those of one seed share rows, and those of one source corpus share a
population. So an estimate is recomputed with each whole *unit* left out in turn (the jackknife).
Units are source corpora where there are enough of them, and else seeds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr, stdtrit

Floats = NDArray[np.float64]
MIN_CORPORA = 5
MAX_SEED_UNITS = 50  # more seeds than this are dealt into as many groups


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float
    over: str = ""  # the units behind the interval, such as "13 corpora"


ANY, SHARE, POSITIVE = (-np.inf, np.inf), (0.0, 1.0), (0.0, np.inf)
SHARES = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "hurt",
    "ca_whole",
    "quantile_ca_whole",
    "calibrated_ca_whole",
    "disagreement_whole",
)
UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def units_are_corpora(rows: pd.DataFrame) -> bool:
    return bool(rows.origin.nunique() >= MIN_CORPORA)


@dataclass(frozen=True)
class Units:
    """For each row, its unit and its weight. Every source corpus weighs the same."""

    number: NDArray[np.int64]
    weight: Floats
    kind: str
    origin: NDArray[np.int64]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        origin = pd.factorize(rows.origin, sort=True)[0]
        seed = pd.factorize(rows.seed, sort=True)[0] % MAX_SEED_UNITS
        number, kind = (origin, "corpora") if units_are_corpora(rows) else (seed, "seeds")
        return cls(number, 1 / np.bincount(origin)[origin], kind, origin)

    @property
    def count(self) -> int:
        return int(self.number.max(initial=-1)) + 1

    def sums(self, values: Any) -> Floats:
        """[unit, column]: weighted sums of the columns of `values`."""
        columns = np.asarray(values, dtype=float).reshape(len(self.number), -1).T
        return np.column_stack([np.bincount(self.number, own * self.weight) for own in columns])

    def jackknife(
        self, statistic: Callable[[Floats], float], bounds: tuple[float, float] = ANY
    ) -> Estimate:
        """`statistic` is worked out afresh from each row's weight, which is 0 in the unit left out.

        It cannot lie outside `bounds`.
        """

        def without(unit: int) -> float:
            kept = self.number != unit
            return statistic(kept / np.bincount(self.origin, kept).clip(1)[self.origin])

        with np.errstate(all="ignore"):
            estimate, n = float(statistic(self.weight)), self.count
            if n < 2:
                return Estimate(estimate, np.nan, np.nan)
            error = np.sqrt((n - 1) * np.var([without(unit) for unit in range(n)]))
        reach = float(stdtrit(n - 1, 0.975) * error)
        low, high = np.clip([estimate - reach, estimate + reach], *bounds).tolist()
        kind = "groups of seeds" if (n, self.kind) == (MAX_SEED_UNITS, "seeds") else self.kind
        return Estimate(estimate, low, high, f"{n} {kind}")


def mean_of(rows: pd.DataFrame, values: Any, bounds: tuple[float, float] = ANY) -> Estimate:
    """Rows whose value is NaN are left out."""
    values = np.asarray(values, dtype=float)
    known = ~np.isnan(values)
    if not known.any():
        return UNKNOWN
    units = Units.of(rows.loc[known, ["origin", "seed"]])
    values = values[known]
    return units.jackknife(lambda weight: values @ weight / weight.sum(), bounds)


def means_by(rows: pd.DataFrame, by: list[str], values: list[str]) -> pd.DataFrame:
    """A tidy table: `by`, then `measure`, `estimate`, `low`, `high`, and what they rest on."""
    table = [
        (
            *key,
            value,
            *mean_of(own, own[value], SHARE if value in SHARES else ANY),
            own[value].count(),
            own.origin.nunique(),
            own.seed.nunique(),
        )
        for key, own in rows[[*dict.fromkeys([*by, *values, "origin", "seed"])]].groupby(
            by, dropna=False
        )
        for value in values
        if own[value].count()
    ]
    return pd.DataFrame(
        table, columns=[*by, "measure", *Estimate._fields, "runs", "corpora", "seeds"]
    )


def mean_over_seeds(frame: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """Student's interval over seeds: the quick form, for many groups within one data set each."""
    per_seed = frame.groupby([*by, "seed"], dropna=False)[value].mean().dropna()
    table = per_seed.groupby(level=by, dropna=False).agg(["mean", "sem", "count"])
    reach = table["sem"] * stdtrit(np.maximum(table["count"] - 1, 1), 0.975)
    columns = {"low": table["mean"] - reach, "high": table["mean"] + reach, "seeds": table["count"]}
    return pd.DataFrame({value: table["mean"], **columns}).reset_index()


def median_interval(values: pd.Series) -> Estimate:
    """By order statistics, so that a few collapsed runs cannot drag it."""
    ordered = np.sort(values.dropna().to_numpy())
    outside = int((bdtr(np.arange(len(ordered)), len(ordered), 0.5) <= 0.025).sum())
    median = float(np.median(ordered)) if len(ordered) else np.nan
    if not outside:
        return UNKNOWN._replace(estimate=median)
    return Estimate(median, ordered[outside - 1], ordered[-outside], f"{len(ordered)} seeds")
