"""The tasks that the benchmarks time, as specs without seeds. docs/performance.md describes them."""

import numpy as np

# Fader's task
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
# The task of Shen et al., and the same with fewer rounds
LONG = {
    "dataset": {"source": "news-2x2"},
    "grid": {"balanced": True, "labelled": 6, "unlabelled": 1000, "m": 1, "k": 250},
}
NEWS = {**LONG, "grid": {**LONG["grid"], "k": 30}}
ALL_GROUPS = {
    "dataset": {"source": "20newsgroups"},
    "grid": {"labelled": 100, "unlabelled": 10_000, "m": 5, "k": 50},
}


def dense_data(n_rows=1500, n_columns=384, n_classes=4):
    """Return two views that resemble embeddings, with a Gaussian for each class, and the labels."""
    random = np.random.default_rng(0)
    labels = np.arange(n_rows) % n_classes
    views = []
    for _ in range(2):
        noise = random.normal(size=(n_rows, n_columns))
        class_means = 0.15 * random.normal(size=(n_classes, n_columns))
        views.append((noise + class_means[labels]).astype(np.float32))
    return views, labels


DENSE = {
    "dataset": {"source": dense_data()},
    "grid": {"labelled": 20, "unlabelled": 1000, "m": 2, "k": 30},
}


def task_spec(task, n_seeds, **axes):
    """Return the spec of a task over some seeds, without baselines, and with any further axes."""
    return {**task, "baselines": False, "grid": {**task["grid"], "seed": range(n_seeds), **axes}}
