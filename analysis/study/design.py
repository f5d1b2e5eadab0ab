"""Runs the study's sweep on the exploring or the confirming sources.

    PYTHONPATH=examples python analysis/study/design.py RESULTS explore|confirm

Every data set gets the same methods, at four labelled sizes. The results go to RESULTS/explore or
RESULTS/confirm.
"""

import os
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import cotrain
from cotrain import CANDIDATES, Candidate

HERE = Path(__file__).parent
SOURCES = tomllib.loads((HERE / "sources.toml").read_text())  # the names under each of the two

LABELS_PER_CLASS = (2, 5, 20, 50)
N_SEEDS = 5
ROUNDS = 10  # as in `cotrain advise`, which applies the forecast that is fitted to these fits
MOST_UNLABELLED = 1000
MOST_TEST = 1000  # but an official test part is used whole
LANGUAGES_BY_CHARACTER = ("Chinese", "Korean", "Thai")
FURTHER_CA_SCALES = {"quantile_alpha": [0.5, 0.5], "calibrated_alpha": [0.8, 0.6]}


class Method(NamedTuple):
    """A way to learn, and the length to which it scales documents if that is not the default."""

    candidate: Candidate
    doc_length: int | None = None


# These have all their baselines and their forecast's signals, which cost five more fits.
MAIN_METHODS = [
    *(Method(candidate) for candidate in CANDIDATES.values()),
    Method(Candidate("co-training", "embedding", "centroid")),
    *(
        Method(Candidate("co-training", split, without_embeddings=True))
        for split in ("random", "natural", "duplicate", "noise")
    ),
]
# These only compare CA under more learners. They lack the largest size, and `supervised` is their
# only baseline.
FURTHER_LEARNERS = [
    Method(Candidate(algorithm, split, learner, without_embeddings=True), doc_length)
    for algorithm, split in (("co-training", "random"), ("supervised", None))
    for learner, doc_length in (("logistic", None), ("centroid", None), ("multinomial-nb", 10))
]


def blocks():
    """Yield the [[dataset]] block of each of the study's data sets, with its `origin`."""
    for block in tomllib.loads((HERE / "corpora.toml").read_text())["dataset"]:
        yield {"origin": block["name"], **block}
    text_corpora = pd.read_csv(Path(os.environ["COTRAIN_DATA"], "text/sources.csv"))
    for corpus in text_corpora.itertuples():
        is_english = corpus.language == "English"
        block = {
            "name": corpus.name,
            "origin": corpus.origin,
            "source": f"$COTRAIN_DATA/text/{corpus.name}.parquet",
            "label": "label",
            "views": ["title", "text"] if corpus.has_title else ["text"],
            "part": "part" if corpus.has_part else False,
            "embed": is_english,
            "stop_words": is_english,
        }
        if corpus.language in LANGUAGES_BY_CHARACTER:
            block["characters"] = [1, 2]
        yield block


def unlabelled_and_test_sizes(corpus):
    """Return the sizes of U and of the test set, which leave room for the largest L."""
    n_train, _, n_official_test = corpus.sizes_by_part.sum(axis=1).tolist()
    n_spare = n_train - max(LABELS_PER_CLASS) * len(corpus.classes)
    if n_official_test:
        return min(MOST_UNLABELLED, n_spare), n_official_test
    n_test = min(MOST_TEST, n_spare // 2)
    return min(MOST_UNLABELLED, n_spare - n_test), n_test


def grid_block(corpus, method, labels_per_class):
    """Return the [[grid]] block of one method on one corpus."""
    candidate, n_classes = method.candidate, len(corpus.classes)
    n_unlabelled, n_test = unlabelled_and_test_sizes(corpus)
    grid = {
        "dataset": corpus.name,
        "seed": list(range(N_SEEDS)),
        "draw": "random",
        "labelled": [n_labels * n_classes for n_labels in labels_per_class],
        "unlabelled": n_unlabelled,
        "test": n_test,
        "algorithm": candidate.algorithm,
        "views": [[corpus.view_names[view] for view in candidate.views(corpus)]],
        "learner": candidate.learner_for(corpus),
        "quota": "proportional",
        "m": candidate.m(n_unlabelled, n_classes),
        "k": ROUNDS,
    }
    if candidate.split:
        grid |= {"split": candidate.split, **FURTHER_CA_SCALES}
    if method.doc_length:
        grid["doc_length"] = method.doc_length
    return grid


def specs(sources):
    """Return the specs of the main methods and of the further learners, on the named sources."""
    datasets = [block for block in blocks() if block["origin"] in sources]
    corpora = [cotrain.load_corpus(block, HERE) for block in datasets]
    main_grids = [
        grid_block(corpus, method, LABELS_PER_CLASS)
        for corpus in corpora
        for method in MAIN_METHODS
    ]
    further_grids = [
        grid_block(corpus, method, LABELS_PER_CLASS[:-1])
        for corpus in corpora
        for method in FURTHER_LEARNERS
    ]
    return (
        {"forecast": True, "baselines": True, "dataset": datasets, "grid": main_grids},
        {"forecast": False, "baselines": False, "dataset": datasets, "grid": further_grids},
    )


if __name__ == "__main__":
    results, group = sys.argv[1:]
    for spec in specs(SOURCES[group]):
        cotrain.run_sweep(spec, Path(results, group))
