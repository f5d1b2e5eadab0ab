"""The table of paired gains that ends a sweep."""

from typing import NamedTuple

import pandas as pd

from cotrain_analysis.intervals import mean_over_seeds
from cotrain_analysis.sweeps.settings import SETTINGS
from cotrain_analysis.sweeps.sweep import Sweep

ALWAYS_APART = ["dataset", "algorithm", "split"]
MAX_ROWS = 48


class GainTable(NamedTuple):
    rows: pd.DataFrame  # settings, then supervised, accuracy, gain, low, high, seeds
    averaged_over: list[str]  # axes that vary within a row


def gain_table(sweep: Sweep) -> GainTable:
    """Sets as many axes apart as a screen has room for, and averages over the others."""
    paired = sweep.paired
    if paired.gain.notna().any():
        paired = paired.dropna(subset="gain")
    else:  # no baselines: accuracy alone
        paired = sweep.runs.assign(supervised=float("nan"), gain=float("nan"))
    by = list(ALWAYS_APART)
    averaged_over: list[str] = []
    for axis in SETTINGS[len(ALWAYS_APART) :]:
        if not (
            paired.groupby(by + averaged_over, dropna=False)[axis].nunique(dropna=False) > 1
        ).any():
            continue
        if (
            axis in ("views", "learner")
            or paired.groupby([*by, axis], dropna=False).ngroups <= MAX_ROWS
        ):
            by.append(axis)
        else:
            averaged_over.append(axis)
    means = paired.groupby(by, dropna=False)[["supervised", "accuracy"]].mean().reset_index()
    gains = mean_over_seeds(paired, by, "gain")
    return GainTable(means.merge(gains, on=by, how="left"), averaged_over)
