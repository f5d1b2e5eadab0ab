"""Runs each candidate on partly labelled data, for the signals that foretell its gain."""

from typing import Any

import numpy as np
import pandas as pd

from cotrain_core import streams
from cotrain_core.estimators.history import follow
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.errors import InputError
from cotrain_sweep.execution.forecasting import Forecaster
from cotrain_sweep.labelling.candidates import CANDIDATES, ROUNDS, Candidate
from cotrain_sweep.labelling.choosing import method_for
from cotrain_sweep.labelling.predicting import own_partition
from cotrain_sweep.plan import defaults

MOST_IN_POOL = 1000  # as in the study that the forecast was fitted on
MOST_LABELLED = 1000  # likewise, but for one of each class
FEWEST_UNLABELLED = 60


def why_not(corpus: Corpus) -> str | None:
    """Why probes would say nothing about this corpus, if so."""
    if corpus.n_unlabelled < FEWEST_UNLABELLED:
        return f"it needs {FEWEST_UNLABELLED} unlabelled rows, and there are {corpus.n_unlabelled}"
    return "there is only one feature" if corpus.features.n_columns < 2 else None


def probe(corpus: Corpus, seed: int) -> pd.DataFrame:
    """By name, each candidate that this corpus allows: its stored signals at the end, and its CA."""
    labelled, unlabelled, *_ = own_partition(corpus, seed)
    pool = unlabelled[:MOST_IN_POOL]
    drawn = streams.permutation(seed, "labels to probe with", len(labelled))[:MOST_LABELLED]
    firsts = np.unique(corpus.labels[labelled], return_index=True)[1]
    used = labelled[np.union1d(drawn, firsts)]
    forecaster = Forecaster(corpus, used, pool, seed, corpus.copies(used))
    found = {}
    for name, candidate in CANDIDATES.items():
        if own := _probed(candidate, corpus, forecaster, len(pool)):
            found[name] = own
    table = pd.DataFrame.from_dict(found, orient="index")
    return table.assign(labelled=len(labelled), n_classes=len(corpus.classes))


def _probed(
    candidate: Candidate, corpus: Corpus, forecaster: Forecaster, n_unlabelled: int
) -> dict[str, Any] | None:
    views, m = candidate.views(corpus), candidate.m(n_unlabelled, len(corpus.classes))
    try:
        method = method_for(
            corpus,
            candidate.algorithm,
            candidate.split,
            candidate.learner_for(corpus),
            m,
            None if views == corpus.views_in(None) else views,
        )
    except InputError:  # such as a natural split of one view
        return None
    algorithm = method.algorithm.component
    k = ROUNDS if "k" in algorithm.axes else 0
    history = follow(algorithm, forecaster.whole.task(method, k), defaults.THRESHOLDS).table
    return {name: curve[-1] for name, curve in forecaster.signals(method, k).items()} | {
        "algorithm": candidate.algorithm,
        "split": candidate.split,
        "learner": method.learner.name,
        "ca": history.ca.mean(),
        "disagreement_at_start": history.disagreement[0],
        "disagreement": history.disagreement.mean(),
        "gap_in_certainty": abs((history.n_c1 - history.n_c2).mean()) / n_unlabelled,
    }
