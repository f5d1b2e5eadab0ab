"""Compares words with an embedding, under each algorithm, on the English exploring corpora.

    python benchmarks/words_or_embedding.py RESULTS

It prints the rows of the table in docs/embeddings.md.
"""

import math
import os
import sys
from pathlib import Path

import pandas as pd

import cotrain
from cotrain_analysis import Sweep, mean_interval
from public_corpora import SOURCES

DATA = Path(os.environ["COTRAIN_DATA"])
LABELS_PER_CLASS = (5, 20)
MOST_UNLABELLED = 1000
N_TEST = 400
N_SEEDS = 5
ROUNDS = 30  # the default k

BALANCED_LOGISTIC = {"name": "logistic", "class_weight": "balanced"}
LEARNER_BY_VIEW = {"by_view": {"words": "multinomial-nb", "meaning": "ridge"}}
REFERENCE = "supervised | meaning | logistic"  # the method that the others are compared with
# Each is an algorithm, its views and its learner.
METHODS = [
    ("supervised", "words", "multinomial-nb"),
    ("supervised", "words", "complement-nb"),
    *(
        ("supervised", views, learner)
        for views in ("words", "meaning", "all")
        for learner in ("ridge", "centroid", BALANCED_LOGISTIC)
    ),
    ("supervised", "all", LEARNER_BY_VIEW),
    *(("co-training", "all", learner) for learner in ("ridge", "centroid", LEARNER_BY_VIEW)),
    ("self-training", "meaning", "centroid"),
    ("threshold-self-training", "meaning", BALANCED_LOGISTIC),
    ("label-spreading", "meaning", BALANCED_LOGISTIC),
    ("smoothed-ridge", "all", "ridge"),
    ({"name": "co-training-afresh"}, "all", "centroid"),
    ({"name": "co-training-afresh", "by": "cut"}, "all", "centroid"),
    ({"name": "co-training-afresh", "exchange": False}, "all", "centroid"),
]


def corpora():
    """Yield the name, the origin and the rows of each English corpus among the exploring sources."""
    for corpus in pd.read_csv(DATA / "text/sources.csv").itertuples():
        if corpus.language == "English" and corpus.origin in SOURCES["explore"]:
            yield corpus.name, corpus.origin, pd.read_parquet(DATA / f"text/{corpus.name}.parquet")
    yield "20newsgroups", "20newsgroups", read_as_one_text("20newsgroups")[::5]
    yield "webkb-course", "webkb", read_as_one_text("webkb-course")
    movie_reviews = read_as_one_text(str(DATA / "movie_reviews.zip"))
    yield "movie-reviews", "pang-lee-rotten-tomatoes", movie_reviews


def read_as_one_text(source):
    """Return a source's rows with their `label`, and with all their views joined into one `text`."""
    dataset = cotrain.read_dataset({"source": source})
    texts = ["\n".join(views) for views in zip(*dataset.views.values(), strict=True)]
    return pd.DataFrame({"label": dataset.labels, "text": texts})


def dataset_block(name, origin, rows):
    """Return a [[dataset]] block whose two views are the texts' words and their embedding."""
    columns = [column for column in ("title", "text") if column in rows]
    return {
        "name": name,
        "origin": origin,
        "source": rows,
        "label": "label",
        "views": {"words": columns, "meaning": {"columns": columns, "embed": True}},
        "part": False,  # official parts are pooled, as some test parts are tiny
        "stop_words": True,
    }


def grid_blocks(name, rows):
    """Return a [[grid]] block for each method on one corpus."""
    n_classes = rows.label.nunique()
    n_unlabelled = min(MOST_UNLABELLED, len(rows) - N_TEST - max(LABELS_PER_CLASS) * n_classes)
    exact_m = (n_unlabelled / 2) / (2 * n_classes * ROUNDS)  # two members then label half of U
    shared = {
        "dataset": name,
        "seed": list(range(N_SEEDS)),
        "draw": "random",
        "labelled": [n_labels * n_classes for n_labels in LABELS_PER_CLASS],
        "unlabelled": n_unlabelled,
        "test": N_TEST,
        "quota": "proportional",
        "m": max(1, math.floor(exact_m + 0.5)),
    }
    return [
        {**shared, "algorithm": algorithm, "views": views, "learner": learner}
        for algorithm, views, learner in METHODS
    ]


def spec():
    """Return the spec of all methods on all corpora."""
    datasets, grids = [], []
    for name, origin, rows in corpora():
        datasets.append(dataset_block(name, origin, rows))
        grids += grid_blocks(name, rows)
    return {"baselines": False, "dataset": datasets, "grid": grids}


def variant_name(algorithm_params):
    """Return the words that set a variant of `co-training-afresh` apart, given its stored JSON."""
    if '"cut"' in algorithm_params:
        return " by cut"
    return " without exchange" if '"exchange":false' in algorithm_params else ""


def summary_table(runs):
    """Return each method's mean over sources, and its lead over the reference on the same rows."""
    algorithm = runs.algorithm + runs.algorithm_params.map(variant_name)
    runs = runs.assign(
        method=algorithm + " | " + runs.views.fillna("both") + " | " + runs.learner,
        labels=runs.labelled // runs.n_classes,
    )
    reference = runs[runs.method == REFERENCE].set_index("partition_id")
    records = []
    for (method, labels), group in runs.groupby(["method", "labels"]):
        for metric in ("accuracy", "macro_f1"):
            mean = mean_interval(group, group[metric]).estimate
            lead = mean_interval(group, group[metric] - group.partition_id.map(reference[metric]))
            records.append((method, labels, metric, mean, *lead))
    columns = ["method", "labels", "metric", "mean", "lead", "low", "high", "over"]
    return pd.DataFrame(records, columns=columns)


def markdown_cell(row):
    """Return a row of `summary_table` in percent, as in "52.1 (+1.3 ± 0.8)"."""
    mean = f"{100 * row.mean:.1f}"
    if row.method == REFERENCE:
        return mean
    lead = f"{100 * row.lead:+.1f}".replace("-", "−")
    return f"{mean} ({lead} ± {100 * (row.high - row.lead):.1f})"


if __name__ == "__main__":
    results = sys.argv[1]
    cotrain.run_sweep(spec(), results)
    table = summary_table(Sweep(results).runs)
    for method, rows in table.groupby("method"):
        print(f"| {method} | {' | '.join(map(markdown_cell, rows.itertuples()))} |")
