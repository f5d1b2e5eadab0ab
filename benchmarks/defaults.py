"""Supervised learning under each candidate default for a user's own data.

PYTHONPATH=examples:analysis/study python benchmarks/defaults.py
"""

import os
import tempfile
import zipfile
from pathlib import Path

import pandas as pd
from design import HERE, SOURCES, blocks
from sklearn import datasets

import cotrain
from cotrain_core.methods.defaults import REFERENCE_LEARNER
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_raw

METRICS = ["accuracy", "balanced_accuracy"]


def supervised(X, y, keys, learner):
    """Return the mean of each metric in percent, over 5 and 20 labels per class and 5 seeds."""
    grid = {"algorithm": "supervised", "unlabelled": 0, "seed": range(5), "learner": learner}
    grid["labelled"] = [n * len(set(y)) for n in (5, 20)]
    with tempfile.TemporaryDirectory() as out:
        spec = {
            "dataset": {"source": (X, y), **keys},
            "grid": {k: v for k, v in grid.items() if v is not None},
        }
        cotrain.run_sweep(spec, out, serial=True, progress=False)
        return 100 * cotrain.load_results(out).runs[METRICS].mean()


def english_corpora():
    """Yield the source, texts and labels of each English corpus among the exploring sources."""
    for block in blocks():
        if block["origin"] not in SOURCES["explore"] or block["name"] == "news-2x2":
            continue
        raw = load_raw(Dataset(**block), HERE)
        views = [view for view in raw.views.values() if isinstance(view, list)]
        if views and block.get("stop_words") is not False:
            rows = [n for n, name in enumerate(raw.labels) if name in block.get("classes", [name])]
            texts = ["\n".join(view[row] for view in views) for row in rows]
            yield (block["origin"], block["name"]), texts, [raw.labels[row] for row in rows]


def tables_of_numbers():
    """Of the exploring sources, only the first two have dense numbers."""
    with zipfile.ZipFile(Path(os.environ["COTRAIN_DATA"], "ad-dataset.zip")) as archive:
        rows = pd.read_csv(archive.open("ad.data"), header=None, low_memory=False)
    numbers = rows.iloc[:, :-1].apply(pd.to_numeric, errors="coerce").fillna(0)
    yield "advertisements", numbers.to_numpy(float), rows.iloc[:, -1]
    for name in ("digits", "wine", "breast_cancer", "iris"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)


if __name__ == "__main__":
    corpora = list(english_corpora())
    for learner in ("multinomial-nb", REFERENCE_LEARNER):
        scores = pd.DataFrame(
            {
                (str(stop_words), min_df): pd.concat(
                    {
                        name: supervised(
                            X, y, {"stop_words": stop_words, "min_df": min_df}, learner
                        )
                        for name, X, y in corpora
                    }
                )
                for stop_words in (True, "short", False)
                for min_df in (2, 5)
            }
        )
        for metric in METRICS:
            table = scores.xs(metric, level=2)
            summary = {
                "mean": table.groupby(level=0).mean().mean(),
                "worst loss": table.rsub(table.max(axis=1), axis=0).max(),
            }
            print(f"\n{learner}, {metric}, {len(table)} corpora\n{pd.DataFrame(summary).round(1)}")
    by_scale = {
        (name, title): supervised(X, y, keys, None)
        for name, X, y in tables_of_numbers()
        for title, keys in (("default", {}), ("scale = false", {"scale": False}))
    }
    print(f"\n{pd.DataFrame(by_scale).T.round(1)}")
