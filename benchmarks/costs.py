"""What other methods, more classes and more picks cost beside a plain fit, on one core.

python benchmarks/costs.py
"""

import statistics

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from speed import time_sweep
from tasks import NEWS, task_spec

TURNS = 3
WORDS_PER_CLASS = 20
MANY_ROWS = {
    "dataset": {"source": "synthetic", "rows": 100_000},
    "grid": {"labelled": 20, "unlabelled": 90_000, "k": 5},
}


def many_classes(n_classes, n_rows=20_000, vocabulary=2000, words_per_row=30):
    """Return a task in which half of a document's words are typical of its class."""
    random = np.random.default_rng(0)
    labels = np.arange(n_rows) % n_classes
    rows = np.repeat(np.arange(n_rows), words_per_row)  # an entry for each word of each document
    views = []
    for _ in range(2):
        class_words = random.integers(vocabulary, size=(n_classes, WORDS_PER_CLASS))
        typical_words = class_words[labels[rows], random.integers(WORDS_PER_CLASS, size=len(rows))]
        is_typical = random.random(len(rows)) < 0.5
        words = np.where(is_typical, typical_words, random.integers(vocabulary, size=len(rows)))
        views.append(sparse.csr_array((np.ones(len(rows)), (rows, words)), (n_rows, vocabulary)))
    grid = {"labelled": 2 * n_classes, "unlabelled": 15_000, "test": 3000, "k": 5}
    return {"dataset": {"source": (views, labels)}, "grid": grid}


def comparisons():
    """Return, by name, a spec and the plain spec that it is compared with."""
    plain = task_spec(NEWS, 200)
    return {
        "rasco": (task_spec(NEWS, 20, algorithm="rasco"), plain),
        "co-boost": (task_spec(NEWS, 10, algorithm="co-boost"), plain),
        "spectral": (task_spec(NEWS, 10, split="spectral"), plain),
        "1,000 classes, against 100": (
            task_spec(many_classes(1000), 1),
            task_spec(many_classes(100), 4),
        ),
        "m = 4,000, against 400": (task_spec(MANY_ROWS, 4, m=4000), task_spec(MANY_ROWS, 4, m=400)),
    }


if __name__ == "__main__":
    print("| work | ms per fit | against, ms | ratio |\n|---|---|---|---|")
    for name, specs in comparisons().items():
        plans = [make_plan(read_spec(spec)) for spec in specs]
        with threadpool_limits(1):
            turns = [[time_sweep(plan).seconds_per_fit for plan in plans] for _ in range(TURNS)]
        ms, plain_ms = (1e3 * statistics.median(seconds) for seconds in zip(*turns, strict=True))
        print(f"| {name} | {ms:,.1f} | {plain_ms:,.1f} | {ms / plain_ms:.1f} |", flush=True)
