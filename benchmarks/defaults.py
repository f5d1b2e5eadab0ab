"""Supervised learning under each candidate default for a user's data: the tables of docs/spec.md.

python benchmarks/defaults.py
"""

import os
import tempfile
import zipfile
from itertools import product
from pathlib import Path

import pandas as pd
from sklearn import datasets

import cotrain
from cotrain_core.methods.defaults import REFERENCE_LEARNER
from public_corpora import dataset_blocks

METRICS = ["accuracy", "balanced_accuracy"]
LABELS_PER_CLASS = (5, 20)
N_SEEDS = 5


def supervised_scores(X, y, dataset_keys, learner=None):
    """Return the mean of each metric in percent, over the labelled sizes and the seeds."""
    grid = {
        "algorithm": "supervised",
        "labelled": [n_labels * len(set(y)) for n_labels in LABELS_PER_CLASS],
        "unlabelled": 0,
        "seed": range(N_SEEDS),
    }
    if learner:
        grid["learner"] = learner
    with tempfile.TemporaryDirectory() as out:
        spec = {"dataset": {"source": (X, y), **dataset_keys}, "grid": grid}
        cotrain.run_sweep(spec, out, serial=True, progress=False)
        return 100 * cotrain.load_results(out).runs[METRICS].mean()


def english_corpora():
    """Yield the origin and name, the texts and the labels of each English exploring corpus."""
    for block in dataset_blocks("explore"):
        if block["name"] == "news-2x2":  # artificial
            continue
        dataset = cotrain.read_dataset(block)
        text_views = [view for view in dataset.views.values() if isinstance(view, list)]
        is_english = block.get("stop_words") is not False
        if not text_views or not is_english:
            continue
        classes = block.get("classes", set(dataset.labels))
        rows = [row for row, label in enumerate(dataset.labels) if label in classes]
        texts = ["\n".join(view[row] for view in text_views) for row in rows]
        yield (block["origin"], block["name"]), texts, [dataset.labels[row] for row in rows]


def numeric_tables():
    """Yield the name, features and labels of tables of numbers.

    Only the first two are among the exploring sources. The others come with scikit-learn.
    """
    with zipfile.ZipFile(Path(os.environ["COTRAIN_DATA"], "ad-dataset.zip")) as archive:
        rows = pd.read_csv(archive.open("ad.data"), header=None, low_memory=False)
    numbers = rows.iloc[:, :-1].apply(pd.to_numeric, errors="coerce").fillna(0)
    yield "advertisements", numbers.to_numpy(float), rows.iloc[:, -1]
    for name in ("digits", "wine", "breast_cancer", "iris"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)


def compare_text_settings(corpora, learner):
    """Print, for each choice of stop words and `min_df`, its mean over sources and its worst loss."""
    columns = {}
    for stop_words, min_df in product((True, "short", False), (2, 5)):
        keys = {"stop_words": stop_words, "min_df": min_df}
        columns[str(stop_words), min_df] = pd.concat(
            {name: supervised_scores(texts, y, keys, learner) for name, texts, y in corpora}
        )
    scores = pd.DataFrame(columns)  # its index has the levels origin, name and metric
    for metric in METRICS:
        table = scores.xs(metric, level=2)
        loss_against_best = table.rsub(table.max(axis=1), axis=0)
        summary = pd.DataFrame(
            {"mean": table.groupby(level=0).mean().mean(), "worst loss": loss_against_best.max()}
        )
        print(f"\n{learner}, {metric}, {len(table)} corpora\n{summary.round(1)}")


def compare_scaling():
    """Print the scores on each table of numbers, with and without scaling."""
    scores = {
        (name, title): supervised_scores(X, y, keys)
        for name, X, y in numeric_tables()
        for title, keys in (("default", {}), ("scale = false", {"scale": False}))
    }
    print(f"\n{pd.DataFrame(scores).T.round(1)}")


if __name__ == "__main__":
    corpora = list(english_corpora())
    for learner in ("multinomial-nb", REFERENCE_LEARNER):
        compare_text_settings(corpora, learner)
    compare_scaling()
