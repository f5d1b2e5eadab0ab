"""Figures from an independent reading of the methods in plain scikit-learn."""

import pytest

from making import sweep

SHORT = {"labelled": 50, "unlabelled": 393, "m": 8, "k": 10, "seed": range(100)}
COLUMNS = ["supervised", "self-training", "co-training-sequential", "all-labels"]


@pytest.mark.parametrize(
    ("axes", "means", "spreads"),
    [
        ({"doc_length": "mean"}, [94.9, 96.0, 97.1, 98.6], [0.9, 0.7, 0.6, 0.3]),
        ({"doc_length": "raw"}, [94.4, 97.0, 97.5, 98.3], [1.2, 0.7, 0.7, 0.5]),
        ({"learner": "bernoulli-nb"}, [64, 72, 80, 94], [8, 11, 10, 3]),
        (
            {"learner": {"name": "bernoulli-nb", "smoothing": 0.5}},
            [74, 77, 85, 96],
            [10, 12, 10, 2],
        ),
    ],
)
def test_the_short_task(corpora, tmp_path, axes, means, spreads):
    dataset = {"source": "20newsgroups", "classes": ["comp.graphics", "alt.atheism"]}
    spec = {"dataset": dataset, "baselines": False, "grid": SHORT | axes | {"algorithm": COLUMNS}}
    found = 100 * sweep(spec, tmp_path).runs.groupby("algorithm").accuracy.mean()[COLUMNS]
    assert (abs(found - means) < spreads).all(), found


def test_the_long_task(corpora, tmp_path):
    splits = ["natural", "random", "duplicate"]
    grid = {"balanced": True, "labelled": 6, "unlabelled": 1000, "k": 250, "seed": range(20)}
    grid |= {"split": splits, "doc_length": ["mean", 10]}
    results = sweep({"dataset": {"source": "news-2x2"}, "baselines": False, "grid": grid}, tmp_path)
    runs = results.runs
    final = 100 * runs.groupby(["doc_length", "split"]).accuracy.median()
    assert set(runs.test) == {679}
    assert final["mean"][splits].tolist() == pytest.approx([96.1, 96.0, 95.9], abs=1)
    assert final["10"][splits].tolist() == pytest.approx([94.6, 94.8, 94.7], abs=1)
    ca = results.ca.query("measured_on == 'test' and iteration in (0, 10, 50, 125, 250)")
    ca = ca.merge(runs[["fit_id", "doc_length", "split"]])
    curves = ca.groupby(["doc_length", "split", "iteration"]).ca.median()
    assert curves["mean", "natural"].tolist() == pytest.approx(
        [0.06, 0.02, 0.01, 0.01, 0.01], abs=0.02
    )
    assert curves["10", "natural"].tolist() == pytest.approx(
        [0.01, 0.40, 0.51, 0.27, 0.18], abs=0.1
    )
    assert curves["10", "random"].tolist() == pytest.approx([0.00, 0.31, 0.25, 0.14, 0.10], abs=0.1)
    assert (ca.query("split == 'duplicate'").ca.dropna() == 0).all()
