"""What other methods, more classes and more picks cost beside a plain fit, on one core."""

import statistics

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from speed import time_sweep
from tasks import NEWS, spec_of

TURNS = 3


def classes(n_classes, n_rows=20_000, vocabulary=2000, words=30):
    """Half of a document's words are its class's own."""
    random, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    rows = np.repeat(np.arange(n_rows), words)

    def view():
        own = random.integers(vocabulary, size=(n_classes, 20))[
            y[rows], random.integers(20, size=len(rows))
        ]
        columns = np.where(
            random.random(len(rows)) < 0.5, own, random.integers(vocabulary, size=len(rows))
        )
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_rows, vocabulary))

    grid = {"labelled": 2 * n_classes, "unlabelled": 15_000, "test": 3000, "k": 5}
    return {"dataset": {"source": ([view(), view()], y)}, "grid": grid}


MANY_ROWS = {
    "dataset": {"source": "synthetic", "rows": 100_000},
    "grid": {"labelled": 20, "unlabelled": 90_000, "k": 5},
}
# name: a spec, and the one that it is set against
PAIRS = {
    "rasco": (spec_of(NEWS, 20, algorithm="rasco"), spec_of(NEWS, 200)),
    "co-boost": (spec_of(NEWS, 10, algorithm="co-boost"), spec_of(NEWS, 200)),
    "spectral": (spec_of(NEWS, 10, split="spectral"), spec_of(NEWS, 200)),
    "1,000 classes, against 100": (spec_of(classes(1000), 1), spec_of(classes(100), 4)),
    "m = 4,000, against 400": (spec_of(MANY_ROWS, 4, m=4000), spec_of(MANY_ROWS, 4, m=400)),
}

if __name__ == "__main__":
    print("| work | ms per fit | against, ms | ratio |\n|---|---|---|---|")
    for name, specs in PAIRS.items():
        plans = [make_plan(read_spec(spec)) for spec in specs]
        with threadpool_limits(1):
            turns = [[time_sweep(plan)[0] for plan in plans] for _ in range(TURNS)]
        own, plain = map(statistics.median, zip(*turns, strict=True))
        print(f"| {name} | {1e3 * own:,.1f} | {1e3 * plain:,.1f} | {own / plain:.1f} |", flush=True)
