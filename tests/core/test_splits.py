import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

from cotrain_core.splits import SPLITS
from cotrain_core.splits.spectral import conditional_mutual_information
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from making import make_task, sweep, tiny_spec, word_counts


@pytest.mark.parametrize("name", ["random", "noise", "spectral"])
def test_every_feature_lands_in_one_view_whatever_the_test_rows_hold(name):
    views, y = word_counts(0)
    first, second = SPLITS[name]().views(make_task(views, y, 10, 30))
    assert sorted([*first.columns, *second.columns]) == list(range(21))
    assert len(first.columns) == 10
    views[0][40:] = 7
    assert (
        SPLITS[name]().views(make_task(views, y, 10, 30))[0].columns.tolist()
        == first.columns.tolist()
    )


def test_the_noise_view_is_useless_and_keeps_test_rows_out_of_training(tmp_path):
    order = SPLITS["noise"]().views(make_task(*word_counts(0), 10, 30))[1].order
    assert sorted(order[:40]) == list(range(40))
    spec = tiny_spec({"source": "synthetic"}, split="noise", labelled=100, k=0, seed=range(5))
    runs = sweep(spec, tmp_path).runs.query("algorithm == 'co-training'")
    assert runs.accuracy_1.mean() > 0.7 and abs(runs.accuracy_2.mean() - 0.5) < 0.02


def test_conditional_mutual_information_is_scikit_learns_class_by_class():
    views, y = word_counts(1, n_classes=3)
    occurs = (views[0] > 0).astype(int)
    expected = [
        [
            sum(np.mean(y == c) * mutual_info_score(a[y == c], b[y == c]) for c in range(3))
            * (i != j)
            for j, b in enumerate(occurs.T)
        ]
        for i, a in enumerate(occurs.T)
    ]
    information = conditional_mutual_information(sparse.csr_array(occurs), y)
    np.testing.assert_allclose(information + information.T, expected, atol=1e-12)


def test_the_spectral_cut_finds_most_of_a_natural_split(corpora):
    spec = tiny_spec({"source": "news-2x2"}, split="spectral", labelled=50, unlabelled=1000)
    plan = make_plan(read_spec(spec))
    (corpus,), fit = plan.corpora.values(), next(plan.missing({}))
    first, second = Fitter.for_partition(corpus, fit.partition).task(fit.method, 0).views
    boundary = corpus.features.bounds[1]
    agreeing = (first.columns < boundary).sum() + (second.columns >= boundary).sum()
    share = agreeing / corpus.features.n_columns
    assert max(share, 1 - share) > 0.75


def test_the_embedding_split_sets_all_words_against_the_vectors(tmp_path):
    (first, second), y = word_counts(0, 200)
    vectors = np.random.default_rng(0).normal(size=(200, 16)) + y[:, None]
    frame = pd.DataFrame({"label": y, "vectors": vectors.tolist()})
    for name, view in (("title", first), ("body", second)):
        frame[name] = [
            " ".join(f"{name}{'abcdefghijkl'[n]} " * int(c) for n, c in enumerate(row))
            for row in view
        ]
    dataset = {"source": frame, "label": "label", "views": ["title", "vectors", "body"]}
    spec = tiny_spec(dataset, split="embedding", views="all", learner="ridge", baselines=False)
    plan = make_plan(read_spec(spec))
    (corpus,), fit = plan.corpora.values(), next(plan.missing({}))
    words, meaning = Fitter.for_partition(corpus, fit.partition).task(fit.method, 0).views
    assert meaning.columns.tolist() == corpus.features.view_columns(1).tolist()
    assert len(words.columns) == corpus.features.n_columns - 16
    with pytest.raises(ValueError, match="needs an embedding"):
        sweep(tiny_spec(split="embedding"), tmp_path)
