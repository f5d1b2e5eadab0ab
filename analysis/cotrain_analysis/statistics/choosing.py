"""Choosing settings on the validation set, and judging the choice on the test set."""

from collections.abc import Sequence

import pandas as pd

from cotrain_analysis.intervals import means_by
from cotrain_analysis.sweeps.settings import (
    ACTIVE_LEARNERS,
    BASELINES,
    LEARNER_COLUMNS,
    SETTING_COLUMNS,
    method_names,
)
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_core.common.errors import InputError, suggestion

# These follow from other axes, or decide which rows are judged.
FOLLOWERS = {"learner": LEARNER_COLUMNS, "algorithm": ["split", "split_params"]}
NO_CHOICE = ("dataset", "test", "validation", "method_version", "pickers", "turns", "input_form")
CHOICES = [
    name for name in SETTING_COLUMNS if name not in NO_CHOICE and not name.endswith("_params")
]


def chosen_runs(source: Source, over: str | Sequence[str] = ("m", "k")) -> pd.DataFrame:
    """For each seed and each setting of the other axes, the run that is best on validation.

    A tie goes to the lowest values of `over`.
    """
    sweep, over = Sweep.of(source), [over] if isinstance(over, str) else list(over)
    for axis in set(over) - set(CHOICES):
        raise InputError(f'over: "{axis}" is no axis to choose. {suggestion(axis, CHOICES)}')
    score, rows = f"validation_{sweep.metric}", sweep.paired
    if sweep.runs[score].isna().all():
        raise InputError("no run has a validation set. Add, say, validation = 200 under [grid].")
    if "algorithm" in over:  # among those that compete, and learn from the same labels
        rows = rows[~rows.algorithm.isin([*BASELINES, *ACTIVE_LEARNERS])]
    else:
        plain = sweep.runs[sweep.runs.algorithm == "supervised"].drop_duplicates("run_id")
        rows = pd.concat([rows, plain], ignore_index=True)
    rows = rows.dropna(subset=score)
    moving = {own for axis in over for own in (axis, f"{axis}_params", *FOLLOWERS.get(axis, ()))}
    fixed = [
        axis
        for axis in SETTING_COLUMNS
        if axis not in {*moving, *NO_CHOICE[3:]}
        and rows.groupby("dataset")[axis].nunique().max() > 1
    ]
    fixed += [] if "views" in over else ["views"]
    fixed += [] if "pool" in over or "algorithm" in over else ["pool"]
    ranked = rows.sort_values(
        [score, *over, "run_id"], ascending=[False] + [True] * (len(over) + 1)
    )
    chosen = ranked.drop_duplicates(["dataset", "seed", "validation", "draw", *fixed])
    named = chosen.assign(
        **{axis: pd.Series(dtype="str") for axis in ("split", "views") if axis in moving}
    )
    if "algorithm" in over:
        named = named.assign(algorithm="the chosen algorithm", algorithm_params="{}")
    return chosen.assign(method=method_names(named)).sort_index()


def chosen_on_validation(
    source: Source,
    over: str | Sequence[str] = ("m", "k"),
    by: Sequence[str] = ("dataset", "method"),
) -> pd.DataFrame:
    """Of `chosen_runs`, on the test set: the metric, the gain, and the gain over `supervised` given
    the validation labels too, which the choice has also used."""
    sweep = Sweep.of(source)
    rows = chosen_runs(sweep, over)
    rows["over_supervised_with_validation"] = rows[sweep.metric] - rows.supervised_with_validation
    return means_by(rows, list(by), [sweep.metric, "gain", "over_supervised_with_validation"])
