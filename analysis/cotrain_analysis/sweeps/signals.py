"""Signals that need no labels, and the stretches of a fit over which each is averaged."""

import numpy as np
import pandas as pd

from cotrain_sweep.store.derived_measures import ca_measures

EARLY_ITERATIONS = 10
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
# Where a sweep has stored them. They are taken at the fit's end.
FORETELLERS = {
    "stay": "stay",
    "cross_validation": "cross-validation",
    "judge": "the judge",
    "forecast": "the forecast",
}


def from_counts(ca: pd.DataFrame) -> pd.DataFrame:
    """The signals of rows of the `ca` table, on the confidence scale."""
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


def window_sums(values: pd.DataFrame, iteration: pd.Series, keys: list[pd.Series]) -> pd.DataFrame:
    """Sums and counts by `keys`, which can be added up over the parts of a store."""
    inside = {
        "start": iteration == 0,
        "early": iteration < EARLY_ITERATIONS,
        "whole": iteration >= 0,
    }
    windows = [values.where(inside[window], axis=0).add_suffix(f"_{window}") for window in WINDOWS]
    groups = pd.concat(windows, axis=1).groupby(keys)
    return pd.concat({"sum": groups.sum(), "count": groups.count()}, axis=1)


def window_means(sums: list[pd.DataFrame]) -> pd.DataFrame:
    """A column `SIGNAL_WINDOW` for each signal and window."""
    total = pd.concat(sums).groupby(level=list(range(sums[0].index.nlevels))).sum()
    return total["sum"] / total["count"].where(total["count"] > 0)
