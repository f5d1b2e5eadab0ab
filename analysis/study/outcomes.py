"""One row for each fit that the study asked for: its signals, its gains, and its conditions."""

import numpy as np
import pandas as pd

from cotrain_analysis import Sweep
from cotrain_analysis.forecast.inputs import METRICS, methods_of
from cotrain_analysis.sweeps import pairing
from cotrain_analysis.sweeps.details import comparisons_at_end
from cotrain_labelling.candidates import CANDIDATES, REFERENCE

CELL = ["dataset", "algorithm", "split", "learner", "doc_length", "labelled"]
RIVALS = {
    "supervised": "supervised",
    "self-training": "self_training",
    "no-exchange": "no_exchange",
}
SKEWED = 1.5  # the largest class, in equal shares
EQUAL_VIEWS = 0.03  # their accuracies differ by less


def candidates_of(rows):
    """The name that `advise` has for each row's method, if any."""
    names = pd.Series(None, index=rows.index, dtype=object)
    for name, own in CANDIDATES.items():
        learner = own.learner["name"] if isinstance(own.learner, dict) else own.learner
        is_it = (rows.algorithm == own.algorithm) & (rows.split.fillna("") == (own.split or ""))
        names[is_it & rows.stay.notna() & (rows.learner == learner if learner else True)] = name
    return names


def outcomes(folder):
    """A gain is in the column "METRIC over RIVAL"."""
    sweep = Sweep(folder)
    (store,), runs = sweep.stores, pairing.one_per_outcome(sweep.runs)
    runs = runs.assign(iterations=runs.iterations.fillna(0).astype(int)).reset_index(drop=True)
    rows = runs.join(comparisons_at_end(sweep.stores, runs))
    rows = rows[rows.stay.notna() | (rows.algorithm == "co-training")]
    rows = rows.join(sweep.details.signals.set_axis(sweep.followed.fit_id), on="fit_id")
    rows["candidate"] = candidates_of(rows)
    reference = rows[rows.candidate == REFERENCE].set_index("partition_id")
    for metric in METRICS:
        pairs = pairing.pairs_in(sweep.stores, sweep.runs, metric)
        theirs = {role: pairing.baseline(rows, pairs, role, metric) for role in RIVALS}
        theirs["reference"] = rows.partition_id.map(reference[metric])
        rows = rows.assign(
            **{f"{metric} over {r}": rows[metric] - own for r, own in theirs.items()}
        )

    # Only where two views are the same under every seed. A view's worth is its mean over the seeds,
    # so that no lucky draw picks the better one.
    views = ["accuracy_1", "accuracy_2"]
    steps = store.iterations[["fit_id", "iteration", *views]]
    alone = rows[["fit_id"]].join(steps[steps.iteration == 0].set_index("fit_id"), on="fit_id")[
        views
    ]
    facts = {own["corpus_id"]: own for own in store.datasets.values()}
    n_views = (rows.views.str.count(r"\+") + 1).fillna(
        rows.corpus_id.map(lambda own: len(facts[own]["views"]))
    )
    alone = alone.where(
        (rows.split == "embedding") | ((rows.split == "natural") & (n_views == 2)), axis=0
    )
    means = alone.groupby([rows[own] for own in CELL], dropna=False).transform("mean")
    lead = means.accuracy_1 - means.accuracy_2
    sizes = {key: [*own["classes"].values()] for key, own in facts.items()}
    skew = rows.corpus_id.map({key: max(own) / np.mean(own) for key, own in sizes.items()})
    return rows.assign(
        **{
            "accuracy over best view": rows.accuracy
            - alone.accuracy_1.where(lead >= 0, alone.accuracy_2)
        },
        labels=rows.labelled // rows.n_classes,
        method=methods_of(rows),
        equality=pd.cut(lead.abs(), [-1, EQUAL_VIEWS, 1], labels=["equal", "unequal"]),
        skewness=np.where(skew > SKEWED, "skewed", "even"),
        classes=pd.cut(rows.n_classes, [0, 2, 6, np.inf], labels=["2", "3 to 6", "7 or more"]),
        is_control=rows.split.isin(["duplicate", "noise"]),
    )
