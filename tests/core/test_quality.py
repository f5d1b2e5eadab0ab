"""The measures of the views' quality: their naive twins, their controls, and degenerate input."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.naive_bayes import MultinomialNB

from cotrain_core.features.features import Features
from cotrain_core.features.task import View
from cotrain_core.learners.base import Learner, LinearModel
from cotrain_core.learners.logistic import Logistic
from cotrain_core.learners.naive_bayes import Multinomial
from cotrain_core.learners.ridge import Ridge
from cotrain_core.learners.rows import unit_length
from cotrain_core.learners.svm import LinearSvm
from cotrain_core.quality import kernels
from cotrain_core.quality.estimates import estimated_quality
from cotrain_core.quality.members import MAX_PAIRS, Members, Scores
from cotrain_core.quality.statistics import skill
from cotrain_core.quality.truth import true_quality
from making import make_task, word_counts


def quality(task, y):
    members = Members.trained_on(task)
    return estimated_quality(task, members) | true_quality(members, y[task.n_training :])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 4))
def test_skill_is_scikit_learns_auc_even_with_ties_and_skewed_classes(seed, n_classes):
    random = np.random.default_rng(seed)
    labels = np.append(np.arange(n_classes), random.geometric(0.7, 30) % n_classes)
    scores = random.integers(4, size=(len(labels), n_classes)).astype(float)
    aucs = [roc_auc_score(labels == label, scores[:, label]) for label in range(n_classes)]
    assert skill(scores, labels) == pytest.approx(2 * np.mean(aucs) - 1)


def test_the_ridge_predicts_as_one_that_is_refitted_without_each_row():
    views, y = word_counts(0, 50)
    task = make_task(views, y, 10, 30)
    view, targets = task.views[0], np.random.default_rng(0).normal(size=(30, 2))
    kernel = kernels.ViewKernel(task, view, task.unlabelled, task.labelled, 3)
    X = unit_length(task.features.select(np.arange(40), view.columns, kernels.FORM)).toarray()
    new, X = np.split(X - X[10:].mean(axis=0), [10])

    def weights(rows):
        penalised = X[rows].T @ X[rows] + kernels.PENALTY * np.eye(X.shape[1])
        return np.linalg.solve(penalised, X[rows].T @ targets[rows])

    left_out = np.array([X[row] @ weights(np.arange(30) != row) for row in range(30)])
    assert kernel.predict_left_out(targets) == pytest.approx(left_out, abs=1e-4)
    (predictions,) = kernel.predict_new([targets], [np.arange(10)])
    assert predictions == pytest.approx(new @ weights(np.arange(30)), abs=1e-4)


def test_a_planted_canonical_correlation_is_found_and_no_other():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(2, 3000, 6))
    second[:, 4] = 0.6 * first[:, 1] + 0.8 * second[:, 4]
    found = kernels.canonical_correlations(first, second, seed=0)
    assert found == pytest.approx([0.6, 0, 0, 0, 0, 0], abs=0.06)


def test_the_members_are_the_views_classifiers_on_all_of_l():
    views, y = word_counts(1, 200)
    found = quality(make_task(views, y, 10, 90), y)
    models = [(MultinomialNB().fit(X[:10], y[:10]), X) for X in views]
    aucs = [roc_auc_score(y[100:], model.predict_proba(X[100:])[:, 1]) for model, X in models]
    skills = found["true-weaker-skill"], found["true-stronger-skill"]
    assert skills == pytest.approx(2 * np.sort(aucs) - 1, abs=1e-3)
    kappa = cohen_kappa_score(*(model.predict(X[10:100]) for model, X in models))
    assert found["view-agreement"] == pytest.approx(kappa)


def test_the_true_measures_ignore_class_skew_and_a_members_bias():
    random = np.random.default_rng(0)
    labels = random.choice(3, 4000, p=[0.85, 0.1, 0.05])
    first, second = 1.5 * np.eye(3)[labels] + random.normal(size=(2, 4000, 3))

    def measured(*scores):
        by_view = {view: Scores(values[:0], values) for view, values in enumerate(scores)}
        return true_quality(Members([(0, 1)], [], by_view, {}), labels)

    independent = measured(first, second)
    assert independent["true-dependence"] == pytest.approx(0, abs=0.03)
    assert measured(first + np.array([5, 0, -5]), second) == pytest.approx(independent)
    assert measured(first, first)["true-dependence"] == pytest.approx(1)
    useless = measured(first, random.permutation(second))
    assert useless["true-weaker-skill"] == pytest.approx(0, abs=0.06)


@pytest.mark.slow
def test_useless_views_come_out_at_zero_on_average_even_with_four_labels():
    found = []
    for seed in range(150):
        views = np.random.default_rng(seed).poisson(0.1, size=(2, 124, 200)).astype(float)
        y = np.arange(124) % 2
        found.append(quality(make_task(list(views), y, 4, 100, seed=seed), y))
    mean = {name: np.mean([measures[name] for measures in found]) for name in found[0]}
    assert mean["held-out-skill"] + mean["held-out-skill-stronger"] == pytest.approx(0, abs=0.25)
    assert mean["taught-skill"] == pytest.approx(0, abs=0.12)
    assert mean["canonical-correlation"] == pytest.approx(0, abs=0.03)
    assert mean["canonical-dependence"] == pytest.approx(0, abs=0.015)
    assert mean["teachability"] == pytest.approx(0, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("learner", [Multinomial(), Ridge(), Logistic(), LinearSvm()])
@pytest.mark.parametrize(
    ("n_classes", "n_labelled", "n_unlabelled", "widths", "absent", "present"),
    [
        (3, 3, 40, (12, 9), "held-out-skill", "teachability"),
        (3, 4, 40, (12, 9), "taught-skill", "teachability"),
        (3, 2, 40, (12, 9), "held-out-skill", "true-weaker-skill"),
        (2, 1, 40, (12, 9), "view-agreement", "canonical-correlation"),
        (2, 8, 0, (12, 9), "canonical-correlation", "true-dependence"),
        (2, 8, 1, (12, 9), "held-out-skill", "true-dependence"),
        (5, 10, 20, (3, 3), "canonical-gap", "canonical-correlation"),
        (100, 200, 100, (30, 30), "canonical-gap", "taught-lead"),
    ],
)
def test_only_what_is_defined_is_returned(
    learner, n_classes, n_labelled, n_unlabelled, widths, absent, present
):
    views, y = word_counts(0, n_labelled + n_unlabelled + 150, n_classes, widths)
    found = quality(make_task(views, y, n_labelled, n_unlabelled, learner, dense=(1,)), y)
    assert absent not in found and present in found
    assert np.isfinite(list(found.values())).all()


@pytest.mark.parametrize("value", [0.0, 0.3])
@pytest.mark.parametrize("dense", [(), (1,)])
def test_a_constant_view_has_no_skill_and_no_correlation(value, dense):
    (useful, _), y = word_counts(0, 100)
    found = quality(make_task([useful, np.full((100, 3), value)], y, 10, 50, dense=dense), y)
    assert found["true-weaker-skill"] == pytest.approx(0) == found["held-out-skill"]
    assert not {"canonical-correlation", "teachability", "true-dependence"} & set(found)


@dataclass(frozen=True)
class ByLength(Learner):
    takes_text = True

    def prepare(self, X):
        return np.array([[len(text)] for text in X], dtype=float)

    def train(self, X, y, n_classes, seed, weights):
        return LinearModel(np.array([[-1.0, 1.0]]), np.array([X.mean(), -X.mean()]))


def test_a_view_of_strings_has_the_measures_that_need_only_its_classifier():
    (counts, _), y = word_counts(0, 80)
    features = Features.of([counts, ["long text" if label else "short" for label in y]])
    views = View(features.view_columns(0)), View(features.view_columns(1), learner=ByLength())
    task = replace(make_task([counts], y, 10, 40), features=features, natural=views, views=views)
    found = quality(task, y)
    assert found["held-out-skill-stronger"] == pytest.approx(1) == found["true-stronger-skill"]
    assert "canonical-correlation" not in found


def test_only_a_few_pairs_of_many_views_are_compared():
    views, y = word_counts(0, 40, widths=(5,) * 6)
    assert len(set(Members.trained_on(make_task(views, y, 2, 20)).pairs)) == MAX_PAIRS
