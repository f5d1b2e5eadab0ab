"""The columns that set runs apart, and what runs are called."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from cotrain_core.methods import axes

BASELINES = (
    "supervised", "all-labels", "supervised-with-validation", "self-training", "no-exchange",
    "random-labelling",
)  # fmt: skip
ASKING = ("co-testing", "random-labelling")  # they are given true labels of U
CONTROLS = ("duplicate", "noise")
COMPONENTS = ("algorithm", "split", "learner")  # in the order of `method_version`
PARTITION = [axis.name for axis in axes.PARTITION]
LEARNER = ["learner", "learner_params", "input_form", *(a.name for a in axes.SETTINGS if a.settle)]
PICKING = ["k", *(axis.name for axis in axes.SETTINGS if axis.check and not axis.settle)]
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
    """With the view of one that has it alone, and the learner of a baseline for a second learner."""
    alone = rows.views.where(~rows.views.str.contains("+", regex=False, na=True))
    firsts = rows.learner[~rows.algorithm.isin(BASELINES)]
    second = rows.learner.where(alone.isna() & ~rows.learner.isin(firsts) & bool(len(firsts)))
    extras = (", " + with_params(rows, "split"), " on " + alone, " with " + second)
    return with_params(rows, "algorithm") + sum(
        (own.fillna("") for own in extras[1:]), extras[0].fillna("")
    )


def is_unranked(rows: pd.DataFrame) -> pd.Series:
    """It is given more labels, or is a control, and so is not ranked."""
    more_labels = ["all-labels", "supervised-with-validation", *ASKING]
    return rows.algorithm.isin(more_labels) | rows.split.isin(CONTROLS)


def is_from_edited_code(rows: pd.DataFrame, axis: str, digests: Mapping[str, str]) -> pd.Series:
    """Mark rows whose component on `axis` has been run since from other source code.

    `digests` has the hash of the source with which each of the user's components was last run.
    """

    def is_edited(name: str, params: dict[str, Any]) -> bool:
        learners = [*params.values(), *params.get("by_view", {}).values()]
        return (name in digests and params.get(axes.SOURCE_DIGEST) != digests[name]) or any(
            is_edited(str(inner.get("name")), inner)
            for inner in learners
            if isinstance(inner, dict)
        )

    columns = [axis, f"{axis}_params"]
    kinds = rows[columns].dropna().drop_duplicates().itertuples(index=False, name=None)
    edited = [kind for kind in kinds if is_edited(kind[0], json.loads(kind[1]))]
    return pd.Series(
        pd.MultiIndex.from_frame(rows[columns]).isin(edited) if edited else False, rows.index
    )


def _has_replaced_quotas(runs: pd.DataFrame) -> pd.Series:
    """Mark runs with the same quotas in every round, where a later run lets them vary."""
    is_varying = runs.method_version.str.endswith(axes.VARYING_QUOTAS)
    setting = [runs[column] for column in ("corpus_id", *PARTITION, "quota", "m", "pickers")]
    return ~is_varying & is_varying.groupby(setting, dropna=False).transform("any")


def superseded(runs: pd.DataFrame) -> pd.Series:
    """Runs that are known to be out of date, or wrong."""
    columns = ["corpus_id", "views", "input_form", "method_version"]
    columns += [column for axis in COMPONENTS for column in axes.AXES[axis].columns]
    kind = runs.groupby(columns, dropna=False, sort=False).ngroup()
    kinds = [_Kind(row) for row in runs.loc[~kind.duplicated(), columns].itertuples()]
    newest = dict(sorted(pair for own in kinds for pair in own.versions))
    corrected = {(own.learner, mark) for own in kinds for mark in own.marks}
    is_old = [
        own.has_twins
        or any(version < newest[name] for name, version in own.versions)
        or any((own.learner, mark) in corrected for mark in {"class", "dense"} - own.marks)
        for own in kinds
    ]
    return kind.map(dict(enumerate(is_old))).astype(bool) | _has_replaced_quotas(runs)


class _Kind:
    """What the settings of a run tell of its components."""

    def __init__(self, row: Any) -> None:
        numbers = map(int, row.method_version.removesuffix(axes.VARYING_QUOTAS).split("."))
        self.versions = [
            (str(getattr(row, axis)), n) for axis, n in zip(COMPONENTS, numbers, strict=True)
        ]
        learner, algorithm = json.loads(row.learner_params), json.loads(row.algorithm_params)
        inner = [*algorithm.values(), *learner.get("by_view", {}).values()]
        self.versions += [
            (own["name"], own.get("version", 1))
            for own in inner
            if isinstance(own, dict) and ":" in str(own.get("name"))
        ]
        # Format 1 has runs of vct-1 with one learner twice, and lacks these marks of a scikit-learn learner.
        self.has_twins = row.algorithm == "vct-1" and algorithm["second"] == {
            "name": row.learner,
            **learner,
        }
        self.learner = (
            row.corpus_id,
            str(row.views),
            row.algorithm,
            row.algorithm_params,
            row.learner,
        )
        self.marks = ({"class"} & learner.keys()) | ({"dense"} & {row.input_form})
