"""Short co-training fits on partly labelled data, watched on unlabelled rows held aside."""

import pandas as pd

from cotrain_core.estimators.history import follow
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.execution.fitting import Fitter
from cotrain_sweep.labelling.predicting import method_for, own_partition
from cotrain_sweep.plan import defaults
from cotrain_sweep.plan.partitions import Partition

# About the sizes in the study that the advisor's rule was fitted on.
MOST_IN_POOL, MOST_HELD_ASIDE = 1000, 1000
FEWEST_UNLABELLED = 60


def why_not(corpus: Corpus) -> str | None:
    """Why probes would say nothing about this corpus, if so."""
    if corpus.features.has_negatives:
        return "the rule is for Naive Bayes, which cannot take this data's negative values"
    if corpus.n_unlabelled < FEWEST_UNLABELLED:
        return f"it needs {FEWEST_UNLABELLED} unlabelled rows, and there are {corpus.n_unlabelled}"
    return "there is only one feature" if corpus.features.n_columns < 2 else None


def probe(corpus: Corpus, seed: int) -> dict[str, pd.DataFrame]:
    """For each split that the corpus allows: CA's counts and the disagreement, by iteration."""
    labelled, unlabelled, none, _ = own_partition(corpus, seed)
    n_aside = min(len(unlabelled) // 3, MOST_HELD_ASIDE)
    pool = unlabelled[n_aside:][:MOST_IN_POOL]
    fitter = Fitter(corpus, Partition(labelled, pool, none, unlabelled[:n_aside]), seed)
    m = defaults.picks_per_class(len(pool), len(corpus.classes))
    histories = {}
    for split in ["natural"] * (len(corpus.view_names) > 1) + ["random", "spectral"]:
        method = method_for(corpus, "co-training", split, None, m)
        task = fitter.task(method, defaults.ROUNDS)
        histories[split] = follow(method.algorithm.component, task, defaults.THRESHOLDS).table
    return histories
