"""Signals that need no labels, and the windows of iterations over which each is averaged."""

import numpy as np
import pandas as pd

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


def window_sums(signals: pd.DataFrame, iteration: pd.Series, keys: list[pd.Series]) -> pd.DataFrame:
    """Return the sum and the count of each signal in each window, for each group of `keys`.

    Unlike means, these can be added up over the parts of a store, which `window_means` does.
    """
    is_in_window = {
        "start": iteration == 0,
        "early": iteration < EARLY_ITERATIONS,
        "whole": iteration >= 0,
    }
    windows = [
        signals.where(is_in_window[window], axis=0).add_suffix(f"_{window}") for window in WINDOWS
    ]
    groups = pd.concat(windows, axis=1).groupby(keys)
    return pd.concat({"sum": groups.sum(), "count": groups.count()}, axis=1)


def window_means(sums: list[pd.DataFrame]) -> pd.DataFrame:
    """Return each group's means from its `window_sums`, in columns such as `ca_early`."""
    key_levels = list(range(sums[0].index.nlevels))
    totals = pd.concat(sums).groupby(level=key_levels).sum()
    return totals["sum"] / totals["count"].where(totals["count"] > 0)


def describe_thresholds(fits: pd.DataFrame) -> str:
    """Return the thresholds of some fits in words, such as "the thresholds 0.8 and 0.6"."""
    columns = ["alpha1", "alpha2", "margin_alpha1", "margin_alpha2"]
    descriptions = []
    for alpha1, alpha2, margin1, margin2 in fits[columns].drop_duplicates().to_numpy(dtype=float):
        pairs = [("confidence", alpha1, alpha2), ("margin", margin1, margin2)]
        named = [describe_pair(*pair) for pair in pairs if not np.isnan(pair[1])]
        descriptions.append(" with ".join(named))
    return " or ".join(sorted(descriptions))


def describe_pair(scale: str, alpha1: float, alpha2: float) -> str:
    """Return a pair of thresholds in words, such as "the margins 1 and 0.8"."""
    return f"{SCALES[scale]} {alpha1:.15g} and {alpha2:.15g}"
