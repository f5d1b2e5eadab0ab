"""Mean leads of runs over their baselines, with intervals."""

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import Estimate, means_by
from cotrain_analysis.statistics.significance import lead_over_test_rows
from cotrain_analysis.sweeps.outcomes import CELL
from cotrain_analysis.sweeps.sweep import Sweep

# A row of a table has one setting. These columns name it, within a data set or over data sets.
SETTING_IN_DATASET = ["dataset", "method", "size", "m", "k", "name"]
SETTING = ["method", "size", "name"]
PAIR = ["partition_id", "fit_id", "k", "baseline_fit_id", "baseline_k"]


def as_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows of `Sweep.results` with null for an m and k that were chosen seed by seed.

    The run's own k moves to `run_k`.
    """
    unchosen = {axis: rows[axis].mask(rows.is_chosen) for axis in ("m", "k", "m_in_spec")}
    return rows.assign(run_k=rows.k, **unchosen)


def over_datasets(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with their other partition settings in `size`, ready to group by `SETTING`."""
    return rows.assign(size=rows["size"] + rows.partition)


def with_shared_m_and_k(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Return a table by `SETTING` with its m and k, which are null where the data sets differ."""
    groups = rows.groupby(SETTING)[["m", "k"]]
    shared = groups.first().where(groups.nunique() == 1)
    table = table.join(shared, on=SETTING) if len(table) else table.assign(m=np.nan, k=np.nan)
    leading = [*table.columns[: table.columns.get_loc("name")], "m", "k"]
    return table[[*leading, *table.columns.drop(leading)]]


def mean_gains(sweep: Sweep, rows: pd.DataFrame, by: list[str], metric: str = "") -> pd.DataFrame:
    """Return `mean_leads` over each run's reference, in the sweep's metric unless one is given."""
    pairs = rows.assign(baseline_fit_id=rows.reference_fit_id, baseline_k=rows.reference_k)
    if metric in ("", sweep.metric):
        return mean_leads(sweep, pairs, by, "gain")
    return means_by(pairs.assign(gain=pairs[f"gain_{metric}"]), by, ["gain"])


def mean_leads(sweep: Sweep, rows: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Return `means_by` of a lead over a baseline.

    A cell whose seeds give no interval gets one over its test rows, if its predictions are stored.

    Args:
        sweep: The sweep that holds the predictions.
        rows: Results after `as_settings`, with `baseline_fit_id` and `baseline_k`.
        by: The columns to group by.
        column: The lead.
    """
    table = means_by(rows, by, [column])
    lacking = table[table.low.isna()]
    if lacking.empty or not sweep.has_predictions:
        return table
    in_group = rows.dropna(subset=column).merge(lacking[by].reset_index(names="table_row"))
    for table_row, group in in_group.groupby("table_row"):
        is_one_cell = len(group[CELL].drop_duplicates()) == 1
        if is_one_cell and group.baseline_fit_id.notna().all():
            estimate = lead_over_test_rows(sweep, group.assign(k=group.run_k)[PAIR])
            table.loc[table_row, list(Estimate._fields[1:])] = estimate[1:]
    return table
