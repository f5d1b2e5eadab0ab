"""The tasks that the benchmarks time, as specs."""

import numpy as np

SHORT = {
    "dataset": {"source": "20newsgroups", "classes": ["comp.graphics", "alt.atheism"]},
    "grid": {
        "algorithm": "co-training-sequential",
        "labelled": 50,
        "unlabelled": 393,
        "m": 8,
        "k": 10,
    },
}
LONG = {
    "dataset": {"source": "news-2x2"},
    "grid": {"balanced": True, "labelled": 6, "unlabelled": 1000, "m": 1, "k": 250},
}
ALL_GROUPS = {
    "dataset": {"source": "20newsgroups"},
    "grid": {"labelled": 100, "unlabelled": 10_000, "m": 5, "k": 50},
}
NEWS = LONG | {"grid": LONG["grid"] | {"k": 30}}


def _dense(n_rows=1500, width=384, n_classes=4):
    random, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    views = [
        random.normal(size=(n_rows, width)) + 0.15 * random.normal(size=(n_classes, width))[y]
        for _ in "ab"
    ]
    return [view.astype(np.float32) for view in views], y


DENSE = {
    "dataset": {"source": _dense()},
    "grid": {"labelled": 20, "unlabelled": 1000, "m": 2, "k": 30},
}


def spec_of(task, n_seeds, **axes):
    return task | {"baselines": False, "grid": task["grid"] | {"seed": range(n_seeds)} | axes}
