"""Runs every data set of some sources, at four labelled sizes, under one design.

PYTHONPATH=examples python analysis/study/design.py RESULTS explore|confirm
"""

import os
import sys
import tomllib
from pathlib import Path

import pandas as pd

import cotrain
from cotrain_core.features.corpus import TEST, TRAIN
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_corpus
from cotrain_labelling.candidates import CANDIDATES, ROUNDS, Candidate

HERE = Path(__file__).parent
SOURCES = tomllib.loads((HERE / "sources.toml").read_text())
LABELS_PER_CLASS, SEEDS = (2, 5, 20, 50), 5
MOST_UNLABELLED = MOST_TEST = 1000  # an official test part is used whole
UNSPACED = ("Chinese", "Korean", "Thai")
SCALES = {"quantile_alpha": [0.5, 0.5], "calibrated_alpha": [0.8, 0.6]}
# Each with further axes. These have their forecast stored, which costs five more fits:
FORETOLD = [
    *((candidate, {}) for candidate in CANDIDATES.values()),
    (Candidate("co-training", "embedding", "centroid"), {}),
    *(
        (Candidate("co-training", split, None, True), {})
        for split in ("random", "natural", "duplicate", "noise")
    ),
]
# These only compare CA under several learners, so they lack the largest L and all baselines but one:
OTHERS = [
    (Candidate(algorithm, split, learner, True), more)
    for algorithm, split in (("co-training", "random"), ("supervised", None))
    for learner, more in (
        ("logistic", {}),
        ("centroid", {}),
        ("multinomial-nb", {"doc_length": 10}),
    )
]


def blocks():
    """Each [[dataset]] block, with its origin."""
    for block in tomllib.loads((HERE / "corpora.toml").read_text())["dataset"]:
        yield {"origin": block["name"]} | block
    listed = pd.read_csv(Path(os.environ["COTRAIN_DATA"], "text/sources.csv"))
    for row in listed.itertuples():
        is_english = row.language == "English"
        yield {
            "name": row.name,
            "origin": row.origin,
            "source": f"$COTRAIN_DATA/text/{row.name}.parquet",
            "label": "label",
            "views": ["title", "text"] if row.has_title else ["text"],
            "part": row.has_part and "part",
            "embed": is_english,
            "stop_words": is_english,
        } | ({"characters": [1, 2]} if row.language in UNSPACED else {})


def grids(corpus, methods, labels_per_class):
    n_classes, (train, test) = len(corpus.classes), corpus.sizes_by_part[[TRAIN, TEST]].sum(axis=1)
    left = int(train) - max(LABELS_PER_CLASS) * n_classes
    own_test = 0 if test else min(MOST_TEST, left // 2)
    unlabelled = min(MOST_UNLABELLED, left - own_test)
    for candidate, more in methods:
        views = [corpus.view_names[view] for view in candidate.views(corpus)]
        yield {
            "dataset": corpus.name,
            "seed": list(range(SEEDS)),
            "draw": "random",
            "labelled": [n * n_classes for n in labels_per_class],
            "unlabelled": unlabelled,
            "test": own_test or int(test),
            "algorithm": candidate.algorithm,
            "views": [views],
            "learner": candidate.learner_for(corpus),
            "quota": "proportional",
            "m": candidate.m(unlabelled, n_classes),
            "k": ROUNDS,
            **({"split": candidate.split, **SCALES} if candidate.split else {}),
            **more,
        }


def specs(sources):
    """Two, for one store."""
    chosen = [block for block in blocks() if block["origin"] in sources]
    corpora = [load_corpus(Dataset(**block), HERE) for block in chosen]
    for methods in (FORETOLD, OTHERS):
        is_main = methods is FORETOLD
        sizes = LABELS_PER_CLASS if is_main else LABELS_PER_CLASS[:-1]
        own = [grid for corpus in corpora for grid in grids(corpus, methods, sizes)]
        yield {"forecast": is_main, "baselines": is_main, "dataset": chosen, "grid": own}


if __name__ == "__main__":
    results, third = sys.argv[1:]
    for spec in specs(SOURCES[third]):
        cotrain.run_sweep(spec, Path(results, third))
