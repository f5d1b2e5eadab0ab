"""The gain of each setting, the steps of that gain, and the effect of each axis."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import pandas as pd

from cotrain_analysis.intervals import Estimate, mean_interval, means_by
from cotrain_analysis.statistics.leads import (
    SETTING,
    SETTING_IN_DATASET,
    as_settings,
    mean_gains,
    mean_leads,
    over_datasets,
    with_shared_m_and_k,
)
from cotrain_analysis.sweeps.baselines import is_among
from cotrain_analysis.sweeps.outcomes import CELL, STEPS, Comparison
from cotrain_analysis.sweeps.settings import (
    LEARNER_COLUMNS,
    PARTITION_COLUMNS,
    PICKING_COLUMNS,
    is_studied,
    names_with_params,
)
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_core.common.errors import InputError, suggestion

By: TypeAlias = str | Sequence[str] | None
STEP_MEASURES = [*STEPS, "gain", "over_self_training", "over_random_labelling"]
LEARNER_INPUT = [column for column in LEARNER_COLUMNS if not column.startswith("learner")]
# Each axis, and the other axes that move with it and so cannot be held fixed
AXES_WITH_FOLLOWERS = {
    "algorithm": ["split"],
    "split": [],
    "views": [],
    "learner": LEARNER_INPUT,
    **{axis: [] for axis in (*LEARNER_INPUT, *PICKING_COLUMNS)},
    "labels": ["unlabelled"],
    **{axis: [] for axis in PARTITION_COLUMNS if axis not in ("labelled", "test")},
    "balanced": ["unlabelled"],
}


def gains(source: Source, by: By = None) -> pd.DataFrame:
    """Return the mean gain over supervised learning on the same partition.

    Args:
        source: The results.
        by: The columns to group by, which may be any axes. By default there is a row for each data
            set, size and setting. Settings that `by` does not tell apart are averaged.
    """
    sweep = Sweep.of(source)
    comparison, columns = _select(sweep, by)
    return mean_gains(sweep, as_settings(comparison.rows), columns or SETTING_IN_DATASET)


def against_baselines(source: Source, by: By = None) -> pd.DataFrame:
    """Return the mean lead over each `role` of baseline. The arguments are those of `gains`."""
    sweep = Sweep.of(source)
    (rows, leads), columns = _select(sweep, by)
    columns = columns or SETTING_IN_DATASET
    needed = dict.fromkeys([*columns, *CELL, "origin", "seed", "partition_id", "fit_id", "run_k"])
    leads = leads[leads.role != "random-labelling"]  # `breakdown` has it, at an equal budget
    leads = leads.join(as_settings(rows)[list(needed)], on="row")
    return mean_leads(sweep, leads, [*columns, "role"], "lead")


def breakdown(source: Source, by: By = None) -> pd.DataFrame:
    """Return the steps of the gain: from supervised to iteration 0, to `no-exchange`, and to the end.

    The arguments are those of `gains`, but by default each setting is averaged over the data sets.
    """
    sweep = Sweep.of(source)
    comparison, columns = _select(sweep, by)
    rows = as_settings(comparison.rows[is_studied(comparison.rows)])
    if columns:
        return means_by(rows, columns, STEP_MEASURES)
    rows = over_datasets(rows)
    return with_shared_m_and_k(means_by(rows, SETTING, STEP_MEASURES), rows)


def controls(source: Source) -> pd.DataFrame:
    """Return CA, the gain and the exchange step of each setting with a split, at its fit's longest k.

    The controls `duplicate` and `noise` stand among the other splits.
    """
    sweep = Sweep.of(source)
    fits = sweep.fits.dropna(subset="split")[["fit_id", "k", "ca_whole"]]
    rows = over_datasets(sweep.outcomes.merge(fits))
    rows = rows.assign(algorithm=rows.variant)
    table = means_by(rows, ["algorithm", "split", *SETTING], ["ca_whole", "gain", "exchange"])
    return with_shared_m_and_k(table, rows)


def _select(sweep: Sweep, by: By) -> tuple[Comparison, list[str]]:
    """Return the rows to group, and `by` as a list. To go by m or k, neither may have been chosen."""
    columns = [by] if isinstance(by, str) else list(by or ())
    for column in columns:
        if column not in sweep.results:
            raise InputError(
                f'by: there is no column "{column}". {suggestion(column, sweep.results)}'
            )
    if {"m", "k", "m_in_spec"} & set(columns):
        return sweep.comparison_before_choice, columns
    return sweep.comparison, columns


def axis_effects(source: Source) -> pd.DataFrame:
    """Return the change in gain from moving one axis off its commonest value.

    Each pair of runs differs in that axis alone. The change is the mean over all such pairs.
    """
    sweep = Sweep.of(source)
    rows = sweep.paired[is_among(sweep.paired.fit_id, sweep.cases.fit_id)]
    names = {axis: names_with_params(rows, axis) for axis in ("algorithm", "split", "learner")}
    rows = rows.assign(
        **names, labels=(rows.labelled / rows.n_classes).round(1), pool=rows.pool.fillna(0)
    )
    records = [(None, *change) for change in _changes(rows, "algorithm")]
    for algorithm, algorithm_rows in rows.groupby("algorithm"):
        for axis in AXES_WITH_FOLLOWERS:
            records += [(algorithm, *change) for change in _changes(algorithm_rows, axis)]
    columns = ["algorithm", "axis", "value", "against", *Estimate._fields, "pairs"]
    return pd.DataFrame(records, columns=columns)


def _changes(rows: pd.DataFrame, axis: str) -> Iterator[tuple[object, ...]]:
    """Yield the axis, a value, the commonest value, the estimated change and the number of pairs."""
    if rows[axis].nunique() < 2:
        return
    moving = (axis, *AXES_WITH_FOLLOWERS[axis])
    fixed = [
        "origin",
        "dataset",
        "seed",
        *(other for other in AXES_WITH_FOLLOWERS if other not in moving),
    ]
    group = rows.groupby(fixed, dropna=False).ngroup().rename("group")
    gain_by_value = rows.groupby([group, axis]).gain.mean().unstack(axis)
    units = rows[["origin", "seed"]].groupby(group).first().loc[gain_by_value.index]
    commonest = gain_by_value.count().idxmax()
    for value in gain_by_value.columns.drop(commonest):
        change = gain_by_value[value] - gain_by_value[commonest]
        if n_pairs := change.count():
            names = _format_value(axis, value), _format_value(axis, commonest)
            yield axis, *names, *mean_interval(units, change), n_pairs


def _format_value(axis: str, value: object) -> str:
    if axis == "pool" and not value:
        return "all"
    return f"{value:g}" if isinstance(value, float) else str(value)
