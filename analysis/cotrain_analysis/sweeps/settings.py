"""The columns of `runs` that tell settings apart, and the names of methods in tables."""

import json

import pandas as pd

from cotrain_core.methods import axes

WITHOUT_UNLABELLED = axes.WITHOUT_UNLABELLED
VOTE_BASELINES = axes.VOTE_BASELINES
MAJORITY_CLASS = "majority-class"  # no algorithm, but a row that the analysis adds to its tables
BASELINES = (
    "supervised", "all-labels", "supervised-with-validation", "self-training", "no-exchange",
    "random-labelling", WITHOUT_UNLABELLED, *VOTE_BASELINES,
)  # fmt: skip
ACTIVE_LEARNERS = ("co-testing", "random-labelling")  # they ask for true labels of rows of U
GIVEN_MORE_LABELS = ("all-labels", "supervised-with-validation", *ACTIVE_LEARNERS)
CONTROLS = ("duplicate", "noise")  # splits under which an exchange of labels should not help
PAIRING = ("same", "noise")  # the shares with which `pair` made a data set's second view

# Which rows a fit has
PARTITION_COLUMNS = [axis.name for axis in axes.PARTITION]
# The learner and the form of its input. Only those settings are settled for each learner.
LEARNER_COLUMNS = [
    "learner",
    "learner_params",
    "input_form",
    *(axis.name for axis in axes.SETTINGS if axis.settle),
]
# How rows of U are picked: the other settings that a spec may give
PICKING_COLUMNS = ["k", *(axis.name for axis in axes.SETTINGS if axis.check and not axis.settle)]

_LEADING_COLUMNS = [
    "dataset", "algorithm", "split", "views", "learner", "labelled", "doc_length", "m", "k",
]  # fmt: skip
_AXIS_COLUMNS = [column for axis in (*axes.PARTITION, *axes.METHOD) for column in axis.columns]
# All that make a setting, led by those that a reader looks for first
SETTING_COLUMNS = list(dict.fromkeys([*_LEADING_COLUMNS, *_AXIS_COLUMNS, "method_version"]))


def names_with_params(rows: pd.DataFrame, axis: str) -> pd.Series:
    """Return each row's component on `axis`, such as "ridge" on the axis "learner".

    If a component occurs with several sets of parameters, they follow its name: "ridge (alpha=2)".
    """
    names, params = rows[axis], rows[f"{axis}_params"]
    params_vary = params.groupby(names).transform("nunique") > 1
    readable = {
        text: ", ".join(f"{key}={value}" for key, value in json.loads(text).items())
        for text in params[params_vary].unique()
    }
    return names.mask(params_vary, names + " (" + params.map(readable).astype(str) + ")")


def method_names(rows: pd.DataFrame) -> pd.Series:
    """Return each row's algorithm and split, such as "co-training, natural".

    A run on a single view names it: "supervised on title". So does a baseline whose learner is no
    other algorithm's main learner, such as that for VCT-1's second: "supervised with linear-svm".
    """
    single_view = rows.views.where(~rows.views.str.contains("+", regex=False, na=True))
    names = names_with_params(rows, "algorithm")
    names = names + (", " + names_with_params(rows, "split")).fillna("")
    names = names + (" on " + single_view).fillna("")
    main_learners = rows.learner[~rows.algorithm.isin(BASELINES)]
    if main_learners.empty:
        return names
    second_learner = rows.learner.where(single_view.isna() & ~rows.learner.isin(main_learners))
    return names + (" with " + second_learner).fillna("")


def is_unranked(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows that are not ranked: controls, the majority class, and those given more labels."""
    return rows.algorithm.isin([*GIVEN_MORE_LABELS, MAJORITY_CLASS]) | rows.split.isin(CONTROLS)


def is_baseline(rows: pd.DataFrame) -> pd.Series:
    """Mark the baselines. With votes, an algorithm with `exchange = false` is one, as `no-exchange` is."""
    has_votes = rows.learner.str.contains(r"(?:^|\+)votes(?:\+|$)", na=False)
    lacks_exchange = rows.algorithm_params.str.contains('"exchange":false', regex=False, na=False)
    return rows.algorithm.isin(BASELINES) | (has_votes & lacks_exchange)


def is_studied(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows that a sweep asks about: all but the baselines, unless there is nothing else."""
    is_reference = is_baseline(rows) | (rows.algorithm == MAJORITY_CLASS)
    if is_reference.all():
        return ~rows.algorithm.isin(["supervised", *GIVEN_MORE_LABELS, MAJORITY_CLASS])
    return ~is_reference
