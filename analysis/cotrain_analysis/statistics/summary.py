"""The short table of gains with which a sweep ends."""

from typing import NamedTuple

import pandas as pd

from cotrain_analysis.statistics.comparison import PLACE, cell_means
from cotrain_analysis.statistics.rank_tests import DECIMALS
from cotrain_analysis.sweeps.outcomes import METHOD_IN_PLACE, in_last_spec_if_any
from cotrain_analysis.sweeps.settings import (
    MAJORITY_CLASS,
    SETTING_COLUMNS,
    WITHOUT_UNLABELLED,
    is_studied,
)
from cotrain_analysis.sweeps.sweep import Sweep

MAX_ROWS = 30  # beyond so many, only the best and the worst settings are shown
MAX_ROWS_AFTER_CUT = 60


class GainTable(NamedTuple):
    """The rows to print, the best first within each data set and labelled size.

    Attributes:
        rows: Rows of `cell_means`, each with a list of `remarks`.
        axes: The columns that it takes to tell them apart.
        n_settings: The number of rows that there would be if none were left out.
    """

    rows: pd.DataFrame
    axes: list[str]
    n_settings: int


def gain_table(sweep: Sweep) -> GainTable:
    """Return the sweep's gains. Nothing is averaged but seeds."""
    cells = cell_means(sweep, sweep.results, sweep.metric)
    cells["is_studied"] = is_studied(cells)
    is_wrapper = cells.algorithm == WITHOUT_UNLABELLED
    cells["algorithm"] = cells.algorithm.mask(is_wrapper, cells.variant)
    cells["algorithm_params"] = cells.algorithm_params.mask(is_wrapper, "{}")
    cells = cells.assign(
        order=-cells["mean"].round(DECIMALS), is_unranked=~cells.is_ranked, remark=""
    )
    cells = cells.sort_values(["dataset", "size_order", "is_unranked", "order"], kind="stable")

    # The majority class is of interest only where some method does no better.
    is_majority = cells.algorithm == MAJORITY_CLASS
    worst_mean = (
        cells["mean"]
        .where(cells.is_ranked)
        .groupby([cells["size"], cells.dataset])
        .transform("min")
    )
    is_shown = is_majority & (cells["mean"].round(DECIMALS) >= worst_mean.round(DECIMALS))
    is_shown |= cells.gain.notna() if cells.gain.notna().any() else ~is_majority
    cells = cells[is_shown]

    n_settings = len(cells)
    if n_settings > MAX_ROWS:
        cells = _best_and_worst(cells, METHOD_IN_PLACE)
    if len(cells) > MAX_ROWS_AFTER_CUT:
        cells = _best_and_worst(cells[cells.is_studied & cells.is_ranked], PLACE).head(
            MAX_ROWS_AFTER_CUT
        )
    remarks = pd.Series(list(map(_remarks, cells.itertuples())), cells.index, dtype=object)
    return GainTable(cells.assign(remarks=remarks), _axes_to_show(cells), n_settings)


def _best_and_worst(cells: pd.DataFrame, group: list[str]) -> pd.DataFrame:
    """Keep the two ends of each group. An interval would mislead for a row that was picked so."""
    cells = cells[in_last_spec_if_any(cells, group)]
    n_covered = cells.get("n_covered", pd.Series(1, cells.index))
    groups = cells.assign(n_covered=n_covered).groupby(group)
    position, n_rows = groups.cumcount(), groups["mean"].transform("size")
    n_in_group = groups.n_covered.transform("sum")
    is_picked = n_rows > 1
    end = pd.Series("best", cells.index).mask(position > 0, "worst")
    picked = cells.assign(
        remark=cells.remark.mask(
            is_picked, end + " of " + n_in_group.astype(str) + " on the test set"
        ),
        low=cells.low.mask(is_picked),
        high=cells.high.mask(is_picked),
        n_covered=n_in_group.where(position == 0, 0),
    )
    return picked[(position == 0) | (position == n_rows - 1)]


def _remarks(cell: pd.Series) -> list[str]:
    remarks = [cell.remark] if cell.remark else []
    if cell.is_chosen:
        remarks.append("m and k chosen on validation")
    if cell.collapsed > 0:
        remarks.append(f"collapsed to one class in {cell.collapsed:.0%} of seeds")
    if not cell.in_last_spec:
        remarks.append("not in the last spec")
    return remarks


def _axes_to_show(cells: pd.DataFrame) -> list[str]:
    axes = ["dataset", "algorithm", "split"]
    axes += [axis for axis in ("learner", "labelled") if cells[axis].nunique() > 1]
    for axis in SETTING_COLUMNS:
        if axis in axes:
            continue
        within = [column for column in axes if column not in ("m", "k")]
        groups = cells.groupby(within if axis in ("m", "k") else axes, dropna=False)
        if (groups[axis].nunique(dropna=False) > 1).any():
            axes.append(axis)
    return axes
