"""Under which conditions CA foretells co-training's gain, and co-training beats its rivals."""

import numpy as np
import pandas as pd
from outcomes import CELL

from cotrain_analysis.intervals import Estimate, means_by
from cotrain_analysis.statistics.association import auc, rank_correlation

METRICS = ("accuracy", "balanced_accuracy")
KINDS_OF_CA = [
    f"{signal}_{window}"
    for signal in (
        "ca",
        "quantile_ca",
        "calibrated_ca",
        "skilled-ca",
        "judged-ca",
        "disagreement",
        "agreement",
    )
    for window in ("start", "whole")
]


def co_training(rows):
    """Those that have all baselines and a forecast."""
    return rows[(rows.algorithm == "co-training") & ~rows.is_control & rows.stay.notna()]


def groups(rows):
    """Condition, value and fits. Learners are compared on one split, and splits under one learner."""
    rows, random = co_training(rows), rows[(rows.split == "random") & (rows.labels <= 20)]
    yield "all", "all", rows
    length = random.doc_length.where(random.doc_length.astype(str).str.startswith("10"))
    for value, own in random.groupby(random.learner + np.where(length.notna(), ", length 10", "")):
        yield "learner, on a random split", value, own
    for value, own in rows.groupby(["split", "learner"]):
        if own.origin.nunique() > 1:
            yield "split and learner", ", ".join(value), own
    for condition in ("equality", "labels", "classes", "skewness"):
        for value, own in rows.groupby(condition, observed=True):
            yield condition, str(value), own
    yield "source", "20newsgroups", rows[rows.origin == "20newsgroups"]


def ca_by_condition(rows):
    """Only fits of one split and learner are compared, as CA has another scale under each."""
    table = [
        (condition, value, target, signal, *auc(own, signal, target, "method"))
        for condition, value, own in groups(rows)
        for target in (*(f"{m} over supervised" for m in METRICS), "accuracy over no-exchange")
        for signal in (
            KINDS_OF_CA if condition == "all" or "learner," in condition else KINDS_OF_CA[:2]
        )
    ]
    columns = ["condition", "value", "target", "signal", *Estimate._fields]
    return pd.DataFrame(table, columns=columns).dropna(subset="estimate")


def ca_across_and_within(rows):
    """Rank correlations, inside each method. Among the seeds of one cell, nothing but the draw of the rows differs."""
    rows, targets = co_training(rows), [f"{metric} over supervised" for metric in METRICS]
    rows = rows.assign(
        cell=rows.groupby(CELL, dropna=False).ngroup(), here=rows.dataset + rows.method
    )
    means = (
        rows.groupby(["origin", "dataset", "method"])[[*KINDS_OF_CA, *targets, "seed"]]
        .mean()
        .reset_index()
    )
    scopes = {
        "all fits": (rows, "method"),
        "between data sets": (means, "method"),
        "within a data set": (rows, "here"),
        "within a cell": (rows, "cell"),
    }
    table = [
        (scope, target, signal, *rank_correlation(own, signal, target, within=within))
        for scope, (own, within) in scopes.items()
        for target in targets
        for signal in KINDS_OF_CA[:2]
    ]
    return pd.DataFrame(table, columns=["scope", "target", "signal", *Estimate._fields])


def leads(rows):
    return [name for name in rows if " over " in name and not name.startswith("macro")]


def leads_by_condition(rows):
    return pd.concat(
        means_by(own.assign(condition=condition, value=value), ["condition", "value"], leads(rows))
        for condition, value, own in groups(rows)
    )


def leads_by_method(rows):
    """The controls are among them."""
    rows = rows[rows.stay.notna()]
    return means_by(rows, ["algorithm", "split", "learner"], [*leads(rows), "ca_whole"])


ANALYSES = (ca_by_condition, ca_across_and_within, leads_by_condition, leads_by_method)
