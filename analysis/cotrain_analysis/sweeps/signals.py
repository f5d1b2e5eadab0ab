"""Signals that need no labels, and the windows of iterations over which each is averaged."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import Floats
from cotrain_analysis.sweeps.spans import Spans
from cotrain_sweep.store.derived_measures import ca_measures

EARLY_ITERATIONS = 10

# Each of these three maps a name in columns to its wording in a sentence.
WINDOWS = {"start": "at iteration 0", "early": "over the first ten", "whole": "over the whole fit"}
SIGNALS = {
    "ca": "CA",
    "quantile_ca": "quantile CA",
    "calibrated_ca": "calibrated CA",
    "weaker_direction": "the weaker direction of CA",
    "ca_less_independence": "CA less its value under independence",
    "disagreement": "disagreement",
    "ucc": "UCC",
    "certain_1": "view 1's share of certain rows",
    "certain_2": "view 2's share of certain rows",
}
# Only a sweep with `forecast = true` has these. They are taken at the end of a fit, in no window.
FORECAST_SIGNALS = {
    "stay": "stay",
    "cross_validation": "cross-validation",
    "judge": "the judge",
    "forecast": "the forecast",
}
# The scales on which CA has thresholds, each with what a sentence calls a pair of them
SCALES = {
    "confidence": "the thresholds",
    "margin": "the margins",
    "quantile": "the quantiles",
    "calibrated": "the calibrated thresholds",
}
# The signals that follow from the counts of the `ca` table
COUNTED_SIGNALS = (
    "ca",
    "weaker_direction",
    "ca_less_independence",
    "ucc",
    "certain_1",
    "certain_2",
)


def signals_from_counts(ca: pd.DataFrame) -> pd.DataFrame:
    """Return the signals that follow from rows of the `ca` table, a column for each."""
    measures = ca_measures(ca)
    return pd.DataFrame(
        {
            "ca": measures.ca,
            "weaker_direction": np.minimum(measures.ca_2_given_1, measures.ca_1_given_2),
            "ca_less_independence": measures.ca - measures.under_independence,
            "ucc": measures.ucc,
            "certain_1": ca.n_c1 / ca.n,
            "certain_2": ca.n_c2 / ca.n,
        }
    )


class WindowMeans:
    """The means of some signals in each window, for each outcome, added up from a store's parts."""

    def __init__(self, spans: Spans, signals: Sequence[str]) -> None:
        self._spans, self._signals = spans, signals
        self._sums, self._counts = np.zeros((2, len(signals), len(spans) * len(WINDOWS)))

    def add(self, positions: np.ndarray, iterations: np.ndarray, values: Floats) -> None:
        """Count the `values` [row, signal] of the outcomes at `positions`, unless they are NaN."""
        # Each window holds the one before, so a row is counted in the first that holds it.
        cells = positions * len(WINDOWS) + (iterations >= 1) + (iterations >= EARLY_ITERATIONS)
        for sums, counts, column in zip(self._sums, self._counts, values.T, strict=True):
            is_known = ~np.isnan(column)
            np.add.at(sums, cells[is_known], column[is_known])
            np.add.at(counts, cells[is_known], 1.0)

    def means(self) -> Floats:
        """Return the means as [signal, outcome, window], with NaN where nothing was counted."""
        with np.errstate(invalid="ignore"):
            means: Floats = self._totals(self._sums) / self._totals(self._counts)
        return means

    def _totals(self, cells: Floats) -> Floats:
        by_signal = cells.reshape(len(self._signals), len(self._spans), len(WINDOWS))
        return np.array([self._spans.accumulate(sums).cumsum(axis=1) for sums in by_signal])

    def table(self) -> pd.DataFrame:
        """Return a row for each outcome, with the means in columns such as `ca_early`."""
        means = self.means()
        return pd.DataFrame(
            {
                f"{signal}_{window}": means[signal_number, :, window_number]
                for window_number, window in enumerate(WINDOWS)
                for signal_number, signal in enumerate(self._signals)
            }
        )


def describe_thresholds(fits: pd.DataFrame) -> str:
    """Return the thresholds of some fits in words, such as "the thresholds 0.8 and 0.6"."""
    columns = ["alpha1", "alpha2", "margin_alpha1", "margin_alpha2"]
    descriptions = []
    for alpha1, alpha2, margin1, margin2 in fits[columns].drop_duplicates().to_numpy(dtype=float):
        pairs = [("confidence", alpha1, alpha2), ("margin", margin1, margin2)]
        named = [describe_pair(*pair) for pair in pairs if not np.isnan(pair[1])]
        descriptions.append(" with ".join(named))
    return " or ".join(sorted(set(descriptions)))


def describe_pair(scale: str, alpha1: float, alpha2: float) -> str:
    """Return a pair of thresholds in words, such as "the margins 1 and 0.8"."""
    return f"{SCALES[scale]} {alpha1:.15g} and {alpha2:.15g}"
