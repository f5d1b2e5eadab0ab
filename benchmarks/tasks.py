"""The tasks that the benchmarks time, as specs."""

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


def spec_of(task, n_seeds, **axes):
    return task | {"baselines": False, "grid": task["grid"] | {"seed": range(n_seeds)} | axes}
