"""Measures what `TextLabeller` does with the rows of a class that nobody labelled.

PYTHONPATH=benchmarks python benchmarks/labelling/missing_class.py
"""

from itertools import chain

import numpy as np
import pandas as pd
from corpora import text_samples
from joblib import Parallel, delayed
from quality import draw_labelled

from cotrain import TextLabeller

NAMES = ("ag-news", "banking77", "snips", "stackoverflow-titles")
N_TRIALS = 12  # for each corpus and size. Each has its own seed, and leaves out the next class
N_ASKED = 20


def measure(sample, per_class, trial):
    """Return the figures of one fit, whose labels are random among all classes but one."""
    y = sample.labels
    is_missing = y == np.random.default_rng(0).permutation(y.max() + 1)[trial % (y.max() + 1)]
    others = np.flatnonzero(~is_missing)
    other_classes = np.unique(y[others], return_inverse=True)[1]
    labelled = others[draw_labelled(other_classes, per_class, trial, "random")]
    is_labelled = np.isin(np.arange(len(y)), labelled)
    model = TextLabeller(ask=N_ASKED).fit(sample.texts, np.where(is_labelled, y, -1))
    accuracy = np.mean((model.transduction_ == y)[~is_labelled])
    estimate, low, high = model.summary_["accuracy"].values()
    return {
        "corpus": sample.name,
        "labels per class": per_class,
        "its rows accepted": model.accepted_[is_missing].mean(),
        "other rows accepted": model.accepted_[~is_missing & ~is_labelled].mean(),
        "its confidence": model.confidence_[is_missing].mean(),
        "found": is_missing[model.ask_].any(),
        "bias": estimate - accuracy,
        "covered": low <= accuracy <= high,
    }


if __name__ == "__main__":
    samples = chain(text_samples("explore"), text_samples("confirm"))
    rows = Parallel(n_jobs=-1)(
        delayed(measure)(sample, per_class, trial)
        for sample in samples
        if sample.name in NAMES
        for per_class in (5, 20)
        for trial in range(N_TRIALS)
    )
    means = 100 * pd.DataFrame(rows).groupby(["labels per class", "corpus"]).mean()
    print(
        means.round(1).to_string(), means.groupby(level=0).mean().round(1).to_string(), sep="\n\n"
    )
