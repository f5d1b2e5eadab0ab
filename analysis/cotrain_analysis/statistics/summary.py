"""The table of paired gains that ends a sweep."""

from typing import NamedTuple

import pandas as pd

from cotrain_analysis.intervals import mean_over_seeds
from cotrain_analysis.sweeps.settings import (
    BASELINES,
    PARTITION_COLUMNS,
    SETTING_COLUMNS,
    is_unranked,
)
from cotrain_analysis.sweeps.sweep import Sweep

ALWAYS_APART = ["dataset", "algorithm", "split"]
AVERAGED = ("m", "k", "pickers", "turns")
MAX_ROWS = 30


class GainTable(NamedTuple):
    rows: pd.DataFrame  # settings, then supervised, accuracy, gain, low, high, seeds
    averaged_over: list[str]  # axes that vary within a row
    n_in_all: int  # rows, if none were left out


def gain_table(sweep: Sweep) -> GainTable:
    """Best first within each data set and labelled size. Only m and k may be averaged over."""
    paired = sweep.paired
    if paired.gain.notna().any():
        paired = paired.dropna(subset="gain")
    else:  # no baselines: accuracy alone
        paired = sweep.runs.assign(supervised=float("nan"), gain=float("nan"))
    by = ALWAYS_APART + [axis for axis in ("learner", "labelled") if paired[axis].nunique() > 1]
    averaged_over: list[str] = []
    for axis in (own for own in SETTING_COLUMNS if own not in by):
        if paired[axis].nunique(dropna=False) < 2:
            continue
        if (paired.groupby(by + averaged_over, dropna=False)[axis].nunique(dropna=False) > 1).any():
            has_room = paired.groupby([*by, axis], dropna=False).ngroups <= MAX_ROWS
            (by if has_room or axis not in AVERAGED else averaged_over).append(axis)
    means = paired.groupby(by, dropna=False)[["supervised", "accuracy"]].mean().reset_index()
    table = means.merge(mean_over_seeds(paired, by, "gain"), on=by, how="left")
    return GainTable(_ranked(table), averaged_over, len(table))


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Where there is no room for all, each group keeps its best, and the best and worst that are no baseline."""
    group = [own for own in ("dataset", *PARTITION_COLUMNS) if own in table]
    table = table.assign(is_unranked=is_unranked(table), order=-table.accuracy.round(12))
    table = table.sort_values([*group, "is_unranked", "order"], kind="stable")
    if len(table) > MAX_ROWS:
        groups = table.groupby(group, dropna=False)
        subjects = table[~table.is_unranked & ~table.algorithm.isin(BASELINES)].groupby(
            group, dropna=False
        )
        n_best = max(MAX_ROWS // groups.ngroups - 2, 1)
        kept = groups.head(n_best).index.union(subjects.head(1).index).union(subjects.tail(1).index)
        table = table[table.index.isin(kept)].head(3 * MAX_ROWS // 2)
    return table.drop(columns=["is_unranked", "order"])
