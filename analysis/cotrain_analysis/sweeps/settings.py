"""The columns that set runs apart, and what runs are called."""

import json

import pandas as pd

from cotrain_sweep.spec import axes

BASELINES = (
    "supervised", "all-labels", "supervised-with-validation", "self-training", "no-exchange",
    "random-labelling",
)  # fmt: skip
ASKING = ("co-testing", "random-labelling")  # they are given true labels of U
PARTITION = [axis.name for axis in axes.PARTITION]
LEARNER = ["learner", "learner_params", "input_form", *(a.name for a in axes.SETTINGS if a.used_by)]
PICKING = ["k", *(axis.name for axis in axes.SETTINGS if axis.check and not axis.used_by)]
# Those that a reader looks for first, and then all the others.
SETTINGS = [
    *dict.fromkeys(
        [
            *(
                "dataset",
                "algorithm",
                "split",
                "views",
                "learner",
                "labelled",
                "doc_length",
                "m",
                "k",
            ),
            *(column for axis in (*axes.PARTITION, *axes.METHOD) for column in axis.columns),
            "method_version",
        ]
    )
]


def with_params(rows: pd.DataFrame, axis: str) -> pd.Series:
    """The names on an axis, with their parameters where one name comes with several sets of them."""
    params = rows[f"{axis}_params"]
    varies = params.groupby(rows[axis]).transform("nunique") > 1
    shown = {
        text: ", ".join(f"{k}={v}" for k, v in json.loads(text).items())
        for text in params[varies].unique()
    }
    return rows[axis].mask(varies, rows[axis] + " (" + params.map(shown).astype(str) + ")")


def method_names(rows: pd.DataFrame) -> pd.Series:
    alone = rows.views.where(~rows.views.str.contains("+", regex=False, na=True))
    split = ", " + with_params(rows, "split")
    return with_params(rows, "algorithm") + split.fillna("") + (" on " + alone).fillna("")


def superseded(runs: pd.DataFrame) -> pd.Series:
    """Whether a run used a component of which these runs also hold a higher version."""
    is_old = pd.Series(False, index=runs.index)
    for place, axis in enumerate(("algorithm", "split", "learner")):
        known = {text: int(text.split(".")[place]) for text in runs.method_version.unique()}
        version = runs.method_version.map(known)
        is_old |= version < version.groupby(runs[axis]).transform("max")
    return is_old
