"""Words, an embedding, and each algorithm on the English corpora to explore. Prints the manual's table.

python analysis/study/embeddings.py RESULTS
"""

import os
import sys
import tomllib
from functools import partial
from pathlib import Path

import pandas as pd

import cotrain
from cotrain_analysis import Sweep
from cotrain_analysis.export import csv_text
from cotrain_analysis.intervals import mean_of
from cotrain_core.methods.defaults import picks_per_class
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_raw

HERE, DATA = Path(__file__).parent, Path(os.environ["COTRAIN_DATA"])
LABELS_PER_CLASS, UNLABELLED, TEST, SEEDS = (5, 20), 1000, 400, 5
BALANCED = {"name": "logistic", "class_weight": "balanced"}
MIXED = {"by_view": {"words": "multinomial-nb", "meaning": "ridge"}}
REFERENCE = "supervised | meaning | logistic"
# algorithm, views, learner
METHODS = [
    *(("supervised", "words", own) for own in ("multinomial-nb", "complement-nb")),
    *(
        ("supervised", views, own)
        for views in ("words", "meaning", "all")
        for own in ("ridge", "centroid", BALANCED)
    ),
    ("supervised", "all", MIXED),
    *(("co-training", "all", own) for own in ("ridge", "centroid", MIXED)),
    ("self-training", "meaning", "centroid"),
    ("threshold-self-training", "meaning", BALANCED),
    ("label-spreading", "meaning", BALANCED),
    ("smoothed-ridge", "all", "ridge"),
    *(
        ({"name": "co-training-afresh", **more}, "all", "centroid")
        for more in ({}, {"by": "cut"}, {"exchange": False})
    ),
]


def corpora():
    """Name, source and rows. Parts are pooled, as some test parts are tiny."""
    for row in pd.read_csv(DATA / "text/sources.csv").query("language == 'English'").itertuples():
        yield row.name, row.origin, partial(pd.read_parquet, DATA / f"text/{row.name}.parquet")
    yield "20newsgroups", "20newsgroups", partial(joined, "20newsgroups", every=5)
    yield "webkb-course", "webkb", partial(joined, "webkb-course")
    yield (
        "movie-reviews",
        "pang-lee-rotten-tomatoes",
        partial(joined, str(DATA / "movie_reviews.zip")),
    )


def joined(source, every=1):
    raw = load_raw(Dataset(source=source), Path())
    texts = map("\n".join, zip(*raw.views.values(), strict=True))
    return pd.DataFrame({"label": raw.labels, "text": texts})[::every]


def spec():
    explore, blocks, grids = tomllib.loads((HERE / "sources.toml").read_text())["explore"], [], []
    for name, origin, read in corpora():
        if origin not in explore:
            continue
        rows = read()
        columns, n_classes = [own for own in ("title", "text") if own in rows], rows.label.nunique()
        views = {"words": columns, "meaning": {"columns": columns, "embed": True}}
        blocks.append(
            {
                "name": name,
                "origin": origin,
                "source": rows,
                "label": "label",
                "views": views,
                "part": False,
                "stop_words": True,
            }
        )
        unlabelled = min(UNLABELLED, len(rows) - TEST - max(LABELS_PER_CLASS) * n_classes)
        shared = {
            "dataset": name,
            "seed": list(range(SEEDS)),
            "draw": "random",
            "labelled": [n * n_classes for n in LABELS_PER_CLASS],
            "unlabelled": unlabelled,
            "test": TEST,
            "quota": "proportional",
            "m": picks_per_class(unlabelled, n_classes),
        }
        grids += [shared | {"algorithm": a, "views": v, "learner": own} for a, v, own in METHODS]
    return {"baselines": False, "dataset": blocks, "grid": grids}


def table(runs):
    """Means over sources, and each method's lead over the reference on the same partitions."""
    variant = runs.algorithm_params.map(
        lambda text: (
            " by cut" * ('"cut"' in text) + " without exchange" * ('"exchange":false' in text)
        )
    )
    runs = runs.assign(
        method=runs.algorithm + variant + " | " + runs.views.fillna("both") + " | " + runs.learner,
        labels=runs.labelled // runs.n_classes,
    )
    reference = runs[runs.method == REFERENCE].set_index("partition_id")
    return pd.DataFrame(
        (method, labels, metric, mean_of(own, own[metric]).estimate, *mean_of(own, lead))
        for (method, labels), own in runs.groupby(["method", "labels"])
        for metric in ("accuracy", "macro_f1")
        for lead in [own[metric] - own.partition_id.map(reference[metric])]
    ).set_axis(["method", "labels", "metric", "mean", "lead", "low", "high", "over"], axis=1)


if __name__ == "__main__":
    cotrain.run_sweep(spec(), sys.argv[1])
    found = table(Sweep(sys.argv[1]).runs)
    (HERE / "tables/embeddings.csv").write_text(csv_text(found.round(4)), encoding="utf-8")
    for method, own in found.groupby("method"):
        cells = (
            f"{100 * row.mean:.1f}"
            + f" ({100 * row.lead:+.1f} ± {100 * (row.high - row.lead):.1f})"
            * (method != REFERENCE)
            for row in own.itertuples()
        )
        print(f"| {method} | {' | '.join(cells)} |".replace("(-", "(−"))
