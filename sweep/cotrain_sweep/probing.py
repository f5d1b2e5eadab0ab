"""Short co-training fits on partly labelled data, watched on unlabelled rows held aside."""

import pandas as pd

from cotrain_core.estimators.following import follow
from cotrain_sweep import recipe
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.fitting import Workbench
from cotrain_sweep.labelling import method_for, own_partition
from cotrain_sweep.partition import Partition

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
    labelled, unlabelled, _ = own_partition(corpus, seed)
    n_aside = min(len(unlabelled) // 3, MOST_HELD_ASIDE)
    pool = unlabelled[n_aside:][:MOST_IN_POOL]
    bench = Workbench(corpus, Partition(labelled, pool, unlabelled[:n_aside]), seed)
    m = recipe.picks_per_class(len(pool), len(corpus.classes))
    histories = {}
    for split in ["natural"] * (len(corpus.view_names) > 1) + ["random", "spectral"]:
        method = method_for(corpus, "co-training", split, None, m)
        task = bench.task(method, recipe.ROUNDS)
        histories[split] = follow(method.algorithm.component, task, recipe.THRESHOLDS).history
    return histories
