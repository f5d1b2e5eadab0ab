"""The forecast's arithmetic, against scikit-learn's and against plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from cotrain_core.algorithms.committee import cohen_kappa
from cotrain_core.common.metrics import METRICS
from cotrain_core.forecast.judge import Judgement
from cotrain_core.forecast.probe import Predictions, Probe
from cotrain_core.forecast.signals import expected_metrics, member_signals

SHAPES = st.integers(0, 10**6), st.integers(2, 5)


def scored(votes, truth):
    by_metric = expected_metrics(votes, truth)
    return np.array([by_metric[metric] for metric in METRICS])


@given(*SHAPES)
def test_kappa_and_the_metrics_are_scikit_learns(seed, n_classes):
    random = np.random.default_rng(seed)
    votes, truth = random.integers(n_classes, size=(3, 30)), np.arange(30) % n_classes
    actual = np.vstack(
        [cohen_kappa(votes, truth, n_classes), scored(votes, np.eye(n_classes)[truth])]
    )
    expected = [
        (
            metrics.cohen_kappa_score(truth, predicted),
            metrics.accuracy_score(truth, predicted),
            metrics.balanced_accuracy_score(truth, predicted),
            metrics.f1_score(truth, predicted, average="macro"),
        )
        for predicted in votes
    ]
    assert pytest.approx(np.array(expected)) == actual.T


@given(*SHAPES)
def test_a_soft_truth_counts_as_weighted_rows(seed, n_classes):
    random = np.random.default_rng(seed)
    votes, truth = random.integers(n_classes, size=20), random.dirichlet([1] * n_classes, 20)
    rows = np.tile(np.arange(n_classes), 20), np.repeat(votes, n_classes)
    weights = {"sample_weight": truth.ravel()}
    assert scored(votes[None], truth)[:, 0] == pytest.approx(
        [
            metrics.accuracy_score(*rows, **weights),
            metrics.balanced_accuracy_score(*rows, **weights),
            metrics.f1_score(*rows, average="macro", **weights),
        ]
    )


def test_two_that_always_name_one_class_stay_together():
    assert cohen_kappa(np.ones((1, 5), dtype=int), np.ones(5, dtype=int), 2) == 1


def predictions(votes, confidence):
    return Predictions(np.array([[*votes, votes[0]]]), np.array([confidence]))


def test_a_useless_view_earns_no_skilled_or_judged_ca():
    truth, guess = [0, 1, 0, 1], [0, 0, 1, 1]
    sure_of_other_rows = [[9, 9, 1, 1], [1, 1, 9, 9]]  # plain CA would be 1
    signals, judgement = {}, Judgement(np.arange(4), np.eye(2)[truth])
    for name, second in (("good", truth), ("useless", guess)):
        both = predictions([truth, second], sure_of_other_rows)
        signals[name] = member_signals(Probe(both, both), np.array(truth), judgement)
    assert [signals[name]["skilled-ca"] for name in signals] == [1, 0.5]
    assert [signals[name]["agreement"] for name in signals] == [1, 0]
    # It would be taught one row rightly, and would teach one wrongly.
    assert signals["useless"]["judged-ca"] == 0
