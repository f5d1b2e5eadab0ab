"""Under which conditions CA predicts co-training's gain, and co-training beats its rivals.

Each of the `ANALYSES` takes the table of `read_outcomes`, and returns the table that has its name.
"""

import numpy as np
import pandas as pd
from outcomes import CELL

from cotrain_analysis import auc, means_by, rank_correlation

GAINS = ["accuracy over supervised", "balanced_accuracy over supervised"]
EXCHANGE = "accuracy over no-exchange"
LEADS = [
    *(
        f"{metric} over {rival}"
        for metric in ("accuracy", "balanced_accuracy")
        for rival in ("supervised", "self-training", "no-exchange", "reference")
    ),
    "accuracy over best view",
]
PLAIN_CA = ["ca_start", "ca_whole"]
CA_AND_RELATIVES = [
    f"{signal}_{window}"
    for signal in (
        "ca", "quantile_ca", "calibrated_ca", "skilled-ca", "judged-ca", "disagreement", "agreement"
    )
    for window in ("start", "whole")
]  # fmt: skip
BY_LEARNER = "learner, on a random split"
MOST_LABELS_OF_ALL_LEARNERS = 20  # per class; the further learners lack the largest size


def main_co_training(fits):
    """Return the fits of co-training that have all baselines and a forecast, without the controls."""
    return fits[(fits.algorithm == "co-training") & ~fits.is_control & fits.has_forecast]


def groups_by_condition(fits):
    """Yield a condition, one of its values, and the fits of co-training that have that value."""
    co_training = main_co_training(fits)
    yield "all", "all", co_training

    random_split = fits[(fits.split == "random") & (fits.labels <= MOST_LABELS_OF_ALL_LEARNERS)]
    has_length_10 = random_split.doc_length.astype(str).str.startswith("10", na=False)
    learners = random_split.learner + np.where(has_length_10, ", length 10", "")
    for learner, group in random_split.groupby(learners):
        yield BY_LEARNER, learner, group

    for (split, learner), group in co_training.groupby(["split", "learner"]):
        if group.origin.nunique() > 1:
            yield "split and learner", f"{split}, {learner}", group

    for condition in ("equality", "labels", "classes", "skewness"):
        for value, group in co_training.groupby(condition, observed=True):
            yield condition, str(value), group

    yield "source", "20newsgroups", co_training[co_training.origin == "20newsgroups"]


def ca_by_condition(fits):
    """Return CA's AUC for a gain under each condition.

    Only fits of one split and learner are compared, since CA has another scale under each.
    """
    records = []
    for condition, value, group in groups_by_condition(fits):
        signals = CA_AND_RELATIVES if condition in ("all", BY_LEARNER) else PLAIN_CA
        for target in (*GAINS, EXCHANGE):
            for signal in signals:
                keys = {"condition": condition, "value": value, "target": target, "signal": signal}
                records.append(keys | auc(group, signal, target, within="method")._asdict())
    return pd.DataFrame(records).dropna(subset="estimate")


def ca_across_and_within(fits):
    """Return CA's rank correlation with the gain among fits of one method, in ever narrower scopes."""
    fits = main_co_training(fits)
    fits = fits.assign(
        cell=fits.groupby(CELL, dropna=False).ngroup(),
        dataset_and_method=fits.dataset + fits.method,
    )
    by_dataset = fits.groupby(["origin", "dataset", "method"])
    dataset_means = by_dataset[[*PLAIN_CA, *GAINS, "seed"]].mean().reset_index()
    # Each scope's rows, and the column whose groups they are ranked in
    scopes = {
        "all fits": (fits, "method"),
        "between data sets": (dataset_means, "method"),
        "within a data set": (fits, "dataset_and_method"),
        "within a cell": (fits, "cell"),
    }
    return pd.DataFrame(
        {
            "scope": scope,
            "target": target,
            "signal": signal,
            **rank_correlation(rows, signal, target, within=within)._asdict(),
        }
        for scope, (rows, within) in scopes.items()
        for target in GAINS
        for signal in PLAIN_CA
    )


def leads_by_condition(fits):
    """Return co-training's mean lead over each rival, under each condition."""
    return pd.concat(
        means_by(group.assign(condition=condition, value=value), ["condition", "value"], LEADS)
        for condition, value, group in groups_by_condition(fits)
        if len(group)
    )


def leads_by_method(fits):
    """Return the mean leads and the mean CA of each main method, the controls included."""
    main_fits = fits[fits.has_forecast]
    return means_by(main_fits, ["algorithm", "split", "learner"], [*LEADS, "ca_whole"])


ANALYSES = (ca_by_condition, ca_across_and_within, leads_by_condition, leads_by_method)
