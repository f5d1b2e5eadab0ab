"""Did it help, by which step, and what difference does each axis make?"""

from collections.abc import Iterator, Sequence

import pandas as pd

from cotrain_analysis.intervals import Estimate, mean_interval, means_by
from cotrain_analysis.sweeps.baselines import OUTCOME
from cotrain_analysis.sweeps.settings import (
    LEARNER_COLUMNS,
    PARTITION_COLUMNS,
    PICKING_COLUMNS,
    method_names,
    names_with_params,
)
from cotrain_analysis.sweeps.sweep import Source, Sweep

STEPS = [
    "ensemble",
    "self_labelling",
    "exchange",
    "gain",
    "over_self_training",
    "over_random_labelling",
]
# axis: the other axes that move with it, and so cannot be held fixed
AXES = {
    "algorithm": ["split"],
    "split": [],
    "views": [],
    "learner": LEARNER_COLUMNS[2:],
    **{axis: [] for axis in (*LEARNER_COLUMNS[2:], *PICKING_COLUMNS)},
    "labels": ["unlabelled"],
    **{axis: [] for axis in PARTITION_COLUMNS if axis not in ("labelled", "test")},
    "balanced": ["unlabelled"],
}


def gains(source: Source, by: Sequence[str] = ("dataset", "method")) -> pd.DataFrame:
    """The mean gain over `supervised` on the same partition, for every algorithm and k."""
    paired = Sweep.of(source).paired
    return means_by(paired.assign(method=method_names(paired)), list(by), ["gain"])


def against_baselines(source: Source, by: Sequence[str] = ("dataset", "method")) -> pd.DataFrame:
    """The mean lead over each `role` of baseline, such as the best that one view does alone."""
    sweep = Sweep.of(source)
    pairs = sweep.pairs[sweep.pairs.role != "random-labelling"]  # `breakdown` evens the budgets
    rows = sweep.paired.assign(method=method_names(sweep.paired))
    rows = rows.merge(pairs.rename(columns={sweep.metric: "theirs"}), on=OUTCOME)
    return means_by(rows.assign(lead=rows[sweep.metric] - rows.theirs), [*by, "role"], ["lead"])


def breakdown(source: Source, by: Sequence[str] = ("method",)) -> pd.DataFrame:
    """A gain's steps: supervised, to iteration 0, to `no-exchange`, to the algorithm itself."""
    return means_by(Sweep.of(source).fits, list(by), STEPS)


def controls(source: Source) -> pd.DataFrame:
    """CA and gain by algorithm and split, the `duplicate` and `noise` controls among them."""
    fits = Sweep.of(source).fits
    fits = fits.assign(algorithm=names_with_params(fits, "algorithm"))
    return means_by(
        fits[fits.split.notna()], ["algorithm", "split"], ["ca_whole", "gain", "exchange"]
    )


def axis_effects(source: Source) -> pd.DataFrame:
    """The change in gain from moving one axis off its commonest value, all else held fixed."""
    sweep = Sweep.of(source)
    rows = sweep.paired[sweep.paired.fit_id.isin(sweep.cases.fit_id)]
    named = {axis: names_with_params(rows, axis) for axis in ("algorithm", "split", "learner")}
    rows = rows.assign(
        **named, labels=(rows.labelled / rows.n_classes).round(1), pool=rows.pool.fillna(0)
    )
    table = [(None, *found) for found in _changes(rows, "algorithm")] + [
        (algorithm, *found)
        for algorithm, own in rows.groupby("algorithm")
        for axis in list(AXES)[1:]
        for found in _changes(own, axis)
    ]
    columns = ["algorithm", "axis", "value", "against", *Estimate._fields, "pairs"]
    return pd.DataFrame(table, columns=columns)


def _changes(rows: pd.DataFrame, axis: str) -> Iterator[tuple[object, ...]]:
    if rows[axis].nunique() < 2:
        return
    fixed = ["origin", "dataset", "seed", *(own for own in AXES if own not in (axis, *AXES[axis]))]
    cell = rows.groupby(fixed, dropna=False).ngroup().rename("cell")
    by_level = rows.groupby([cell, axis]).gain.mean().unstack(axis)
    cells = rows[["origin", "seed"]].groupby(cell).first().loc[by_level.index]
    reference = by_level.count().idxmax()
    for level in by_level.columns.drop(reference):
        change = by_level[level] - by_level[reference]
        if change.count():
            names = (_shown(axis, value) for value in (level, reference))
            yield axis, *names, *mean_interval(cells, change), change.count()


def _shown(axis: str, value: object) -> str:
    if axis == "pool" and not value:
        return "all"
    return f"{value:g}" if isinstance(value, float) else str(value)
