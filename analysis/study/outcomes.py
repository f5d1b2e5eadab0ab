"""The table that all the study's analyses read: a row for each fit, with signals, gains and conditions."""

import numpy as np
import pandas as pd

from cotrain import CANDIDATES
from cotrain_analysis import METRICS, Sweep, signals_and_gains

REFERENCE = "supervised"  # the advisor's name for the best supervised model
# The fits of one cell differ only in their seed.
CELL = ["dataset", "algorithm", "split", "learner", "doc_length", "labelled"]
SKEWED_ABOVE = 1.5  # the size of the largest class, over the mean size
EQUAL_VIEWS_WITHIN = 0.03  # the difference between two views' accuracies


def read_outcomes(folder):
    """Return the `signals_and_gains` of the study's methods, without those that are only baselines.

    It gains these columns:

    - `candidate`: the advisor's name for the method, if it has one;
    - `has_forecast`, and `is_control`;
    - "METRIC over reference", and "accuracy over best view";
    - the conditions: `labels` per class, the `equality` of the views, `skewness` and `classes`.
    """
    sweep = Sweep(folder)
    (results,) = sweep.stores
    corpora = {facts["corpus_id"]: facts for facts in results.datasets.values()}

    fits = signals_and_gains(sweep)
    fits["has_forecast"] = fits.stay.notna()
    fits = fits[fits.has_forecast | (fits.algorithm == "co-training")].copy()
    fits["candidate"] = candidate_names(fits)
    fits["is_control"] = fits.split.isin(["duplicate", "noise"])

    reference = fits[fits.candidate == REFERENCE].set_index("partition_id")
    for metric in METRICS:
        fits[f"{metric} over reference"] = fits[metric] - fits.partition_id.map(reference[metric])

    # Views are compared by their means over seeds, so that no lucky draw picks the better one.
    views = single_view_accuracies(fits, results.iterations, corpora)
    means = views.groupby([fits[column] for column in CELL], dropna=False).transform("mean")
    first_view_lead = means.accuracy_1 - means.accuracy_2
    best_view = views.accuracy_1.where(first_view_lead >= 0, views.accuracy_2)
    fits["accuracy over best view"] = fits.accuracy - best_view

    skews = {corpus_id: class_skew(facts) for corpus_id, facts in corpora.items()}
    return fits.assign(
        labels=fits.labelled // fits.n_classes,
        equality=pd.cut(
            first_view_lead.abs(), [-1, EQUAL_VIEWS_WITHIN, 1], labels=["equal", "unequal"]
        ),
        skewness=np.where(fits.corpus_id.map(skews) > SKEWED_ABOVE, "skewed", "even"),
        classes=pd.cut(fits.n_classes, [0, 2, 6, np.inf], labels=["2", "3 to 6", "7 or more"]),
    )


def candidate_names(fits):
    """Return the name that `cotrain advise` has for each fit's method, or None."""
    names = pd.Series(None, index=fits.index, dtype=object)
    for name, candidate in CANDIDATES.items():
        matches = fits.has_forecast & (fits.algorithm == candidate.algorithm)
        matches &= fits.split.fillna("") == (candidate.split or "")
        if isinstance(candidate.learner, dict):
            matches &= fits.learner == candidate.learner["name"]
        elif candidate.learner:
            matches &= fits.learner == candidate.learner
        names[matches] = name
    return names


def single_view_accuracies(fits, iterations, corpora):
    """Return `accuracy_1` and `accuracy_2` at iteration 0, when each view has learnt from L alone.

    They are NaN unless the fit has two views that are the same under every seed.
    """
    columns = ["accuracy_1", "accuracy_2"]
    at_start = iterations.loc[iterations.iteration == 0, ["fit_id", *columns]].set_index("fit_id")
    accuracies = fits[["fit_id"]].join(at_start, on="fit_id")[columns]

    # A fit's `views` is a list such as "title+text", or null for all the views of its corpus.
    n_corpus_views = fits.corpus_id.map(lambda corpus_id: len(corpora[corpus_id]["views"]))
    n_views = (fits.views.str.count(r"\+") + 1).fillna(n_corpus_views)
    has_two_fixed_views = (fits.split == "embedding") | ((fits.split == "natural") & (n_views == 2))
    return accuracies.where(has_two_fixed_views, axis=0)


def class_skew(facts):
    """Return the size of a corpus's largest class, divided by the mean size."""
    sizes = list(facts["classes"].values())
    return max(sizes) / np.mean(sizes)
