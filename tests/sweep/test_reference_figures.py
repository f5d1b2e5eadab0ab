"""The two papers' experiments on the real corpora, checked in two ways.

1. Against reference figures from an independent implementation in plain scikit-learn. It had its own
   text preparation and its own random partitions, so its figures and ours differ by sampling error.
   These checks cover the whole pipeline, but cannot see a fault that moves accuracy only a little.
2. Against the naive twin, on the same rows. Every stored curve must then be equal, so these checks
   see any change in the rows that are picked.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.preprocessing import normalize

import naive
from cotrain_core import streams
from cotrain_core.measures.ca import COUNTS
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from making import sweep

# A figure may be this many standard errors from the reference. A correct implementation passes one
# such check with a probability of 99.95%, and a hundred of them with about 95%.
Z = 3.5

# Fader's experiment
SHORT_TASK = {
    "dataset": {"source": "20newsgroups", "classes": ["comp.graphics", "alt.atheism"]},
    "grid": {"labelled": 50, "unlabelled": 393, "m": 8, "k": 10},
}
SHORT_SEEDS = 100
SHORT_ALGORITHMS = ["supervised", "self-training", "co-training-sequential", "all-labels"]
VARIANTS = {
    "mean": {"doc_length": "mean"},
    "raw": {"doc_length": "raw"},
    "bernoulli": {"learner": {"name": "bernoulli-nb", "smoothing": 1.0}},
    "bernoulli-0.5": {"learner": {"name": "bernoulli-nb", "smoothing": 0.5}},
}
# For each algorithm, its mean accuracy in percent and the standard deviation over seeds. Then the
# unit to which the means are rounded.
SHORT_REFERENCE = {
    "mean": ([94.9, 96.0, 97.1, 98.6], [0.9, 0.7, 0.6, 0.3], 0.1),
    "raw": ([94.4, 97.0, 97.5, 98.3], [1.2, 0.7, 0.7, 0.5], 0.1),
    "bernoulli": ([64, 72, 80, 94], [8, 11, 10, 3], 1),
    "bernoulli-0.5": ([74, 77, 85, 96], [10, 12, 10, 2], 1),
}

# Shen et al.'s experiment
LONG_TASK = {
    "dataset": {"source": "news-2x2"},
    "grid": {"balanced": True, "labelled": 6, "unlabelled": 1000, "m": 1, "k": 250},
}
LONG_SEEDS = 20
# By doc_length and split, the median final accuracy in percent, and the median CA at CA_ITERATIONS
LONG_ACCURACY = {
    "mean": {"natural": 96.1, "random": 96.0, "duplicate": 95.9},
    10: {"natural": 94.6, "random": 94.8, "duplicate": 94.7},
    5: {"natural": 94.3, "random": 94.0, "duplicate": 94.2},
}
CA_ITERATIONS = [0, 10, 50, 125, 250]
LONG_CA = {
    "mean": {"natural": [0.06, 0.02, 0.01, 0.01, 0.01], "random": [0.04, 0.02, 0.01, 0.01, 0.00]},
    10: {"natural": [0.01, 0.40, 0.51, 0.27, 0.18], "random": [0.00, 0.31, 0.25, 0.14, 0.10]},
    5: {"natural": [0.00, 0.02, 0.28, 0.54, 0.55], "random": [0.00, 0.01, 0.11, 0.19, 0.19]},
}
# The long task's standard errors come from our own seeds. These caps keep an erratic algorithm from
# widening its own tolerance.
MAX_ACCURACY_TOLERANCE = 1.0
MAX_CA_TOLERANCE = {"mean": 0.02, 10: 0.1, 5: 0.1}
# The corpus pairs its posts at random, once for all seeds, so the standard errors leave that draw
# out. Another pairing moves the median CA by about this share of its value, which is allowed on top.
PAIRING_ALLOWANCE = 0.1


def make_spec(task, **axes):
    return {"dataset": task["dataset"], "baselines": False, "grid": task["grid"] | axes}


def tolerance(standard_error, rounding):
    """Return how far two independent estimates, each with this standard error, may be apart."""
    return Z * np.sqrt(2) * standard_error + rounding


def standard_error_of_median(values):
    """Return the bootstrap's estimate of it, along the first axis."""
    resamples = np.random.default_rng(0).integers(len(values), size=(1000, len(values)))
    return np.median(np.asarray(values)[resamples], axis=1).std(axis=0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_short_task_gives_the_reference_accuracies_and_gains(corpora, tmp_path, variant):
    spec = make_spec(
        SHORT_TASK, algorithm=SHORT_ALGORITHMS, seed=range(SHORT_SEEDS), **VARIANTS[variant]
    )
    runs = sweep(spec, tmp_path).runs
    accuracy = 100 * runs.pivot(index="seed", columns="algorithm", values="accuracy")
    means, deviations, unit = SHORT_REFERENCE[variant]
    means = dict(zip(SHORT_ALGORITHMS, means, strict=True))
    deviations = dict(zip(SHORT_ALGORITHMS, deviations, strict=True))

    for name in SHORT_ALGORITHMS:
        allowed = tolerance(deviations[name] / np.sqrt(SHORT_SEEDS), unit / 2)
        assert accuracy[name].mean() == pytest.approx(means[name], abs=allowed), name
    # The algorithms of one seed share a partition, and its luck cancels in their difference.
    for first, second in combinations(SHORT_ALGORITHMS, 2):
        gains = accuracy[second] - accuracy[first]
        expected = pytest.approx(means[second] - means[first], abs=tolerance(gains.sem(), unit))
        assert gains.mean() == expected, f"{second} over {first}"


@pytest.mark.parametrize("doc_length", ["mean", 10, pytest.param(5, marks=pytest.mark.slow)])
def test_the_long_task_gives_the_reference_accuracies_and_ca(corpora, tmp_path, doc_length):
    splits = list(LONG_ACCURACY[doc_length])
    spec = make_spec(LONG_TASK, split=splits, doc_length=doc_length, seed=range(LONG_SEEDS))
    results = sweep(spec, tmp_path)
    runs = results.runs
    assert set(runs.test) == {679} and set(runs.iterations) == {250}

    accuracy = 100 * runs.pivot(index="seed", columns="split", values="accuracy")
    for split, expected in LONG_ACCURACY[doc_length].items():
        allowed = tolerance(standard_error_of_median(accuracy[split]), rounding=0.05)
        allowed = min(allowed, MAX_ACCURACY_TOLERANCE)
        assert accuracy[split].median() == pytest.approx(expected, abs=allowed), split

    ca = results.ca[(results.ca.measured_on == "test") & results.ca.iteration.isin(CA_ITERATIONS)]
    ca = ca.merge(runs[["fit_id", "seed", "split"]])
    ca = ca.pivot(index="seed", columns=["split", "iteration"], values="ca")
    assert not (ca["duplicate"] > 0).any(axis=None)
    for split, curve in LONG_CA[doc_length].items():
        for iteration, expected in zip(CA_ITERATIONS, curve, strict=True):
            values = ca[split, iteration].dropna()
            allowed = tolerance(standard_error_of_median(values), rounding=0.005)
            allowed = min(allowed + PAIRING_ALLOWANCE * expected, MAX_CA_TOLERANCE[doc_length])
            assert values.median() == pytest.approx(expected, abs=allowed), (split, iteration)
    # The paper's claim: CA is higher with the natural split than with a random one.
    leads = (ca["natural"] - ca["random"]).mean(axis=1)
    assert leads.mean() > Z * leads.sem()


def twin_views(corpus, rows, run):
    """Return a matrix of these rows for each classifier of a stored run."""
    views = [corpus.features.block(view) for view in range(len(corpus.view_names))]
    if run.learner == "multinomial-nb" and run.doc_length != "raw":
        for index, view in enumerate(views):
            length = view.sum(axis=1).mean() if run.doc_length == "mean" else float(run.doc_length)
            views[index] = length * normalize(view, norm="l1")
    X = sparse.hstack(views, format="csr")[rows]
    if run.algorithm == "self-training":
        return [X]
    if run.split == "natural":
        return [view[rows] for view in views]
    in_first = streams.lower_half(run.seed, "split", X.shape[1])
    return [X[:, in_first], X[:, ~in_first]]


def assert_equal_to_the_twin(spec, out):
    """Run the sweep, and compare each fit with the naive twin at every iteration."""
    results, plan, grid = sweep(spec, out), make_plan(read_spec(spec)), spec["grid"]
    (corpus,) = plan.corpora.values()
    model = MultinomialNB
    if "learner" in grid:
        model = partial(BernoulliNB, alpha=grid["learner"]["smoothing"])
    for run in results.runs.itertuples():
        sets = draw_partition(corpus, plan.blocks[0].sizes, run.seed)
        rows = np.concatenate([sets.labelled, sets.unlabelled, sets.test])
        y, n_labelled, n_training = corpus.labels[rows], run.labelled, run.labelled + run.unlabelled
        views, pool = twin_views(corpus, rows, run), range(n_labelled, n_training)
        steps = naive.teach(
            run.algorithm, views, y[:n_labelled], pool, 2, grid["m"], grid["k"], model
        )

        curves = results.iterations[results.iterations.fit_id == run.fit_id]
        curves = curves.sort_values("iteration")
        accuracies = [np.mean((naive.votes(step.scores[-1]) == y)[n_training:]) for step in steps]
        assert curves.accuracy.tolist() == pytest.approx(accuracies, abs=1e-12), run.algorithm
        right = [np.mean([y[row] == label for row, label in step.picks]) for step in steps[1:]]
        assert curves.pseudo_label_accuracy[1:].tolist() == pytest.approx(right, abs=1e-12)

        ca = results.ca[(results.ca.fit_id == run.fit_id) & (results.ca.measured_on == "test")]
        stored_counts = ca.sort_values("iteration")[list(COUNTS)].to_numpy().tolist()
        for step, counts in zip(steps, stored_counts, strict=True):
            members = step.scores[0], step.scores[-2]  # a lone member is paired with itself
            confidences = [naive.confidence(scores[n_training:]) for scores in members]
            assert counts == naive.certainty_counts(*confidences, (0.8, 0.6), (0.8, 0.6))


def test_the_short_task_equals_the_naive_twin(corpora, tmp_path):
    algorithms = ["self-training", "co-training-sequential"]
    assert_equal_to_the_twin(make_spec(SHORT_TASK, algorithm=algorithms, seed=0), tmp_path)


def test_the_start_of_the_long_task_equals_the_naive_twin(corpora, tmp_path):
    assert_equal_to_the_twin(make_spec(LONG_TASK, k=10, seed=0), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_of_the_short_task_equals_the_naive_twin(corpora, tmp_path, variant):
    algorithms = ["self-training", "no-exchange", "co-training", "co-training-sequential"]
    spec = make_spec(SHORT_TASK, algorithm=algorithms, seed=range(3), **VARIANTS[variant])
    assert_equal_to_the_twin(spec, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("split", "doc_length"), [("natural", "mean"), ("random", 10)])
def test_the_whole_long_task_equals_the_naive_twin(corpora, tmp_path, split, doc_length):
    spec = make_spec(LONG_TASK, split=split, doc_length=doc_length, seed=0)
    assert_equal_to_the_twin(spec, tmp_path)
