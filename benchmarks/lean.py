"""The yardstick: co-training as a careful scikit-learn user would write it.

Each round refits both learners on sparse rows, scores what is left of U and the test set once, and
takes the test accuracy and one CA. It does nothing else.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp


class Problem(NamedTuple):
    """The data and the settings of one fit. L, U and the test set are numbers of rows."""

    views: list
    y: np.ndarray
    labelled: np.ndarray
    unlabelled: np.ndarray
    test: np.ndarray
    m: int
    k: int
    is_sequential: bool  # the second model learns from the first one's picks before it picks


def lean_fit(problem, models):
    """Co-train two scikit-learn models, and return the test accuracy and the CA of each iteration."""
    views, y, unlabelled = problem.views, problem.y, problem.unlabelled
    test_views, test_labels = [view[problem.test] for view in views], y[problem.test]
    rows, labels = list(problem.labelled), list(y[problem.labelled])
    curve = []
    for iteration in range(problem.k + 1):
        for model, view in zip(models, views, strict=True):
            model.fit(view[rows], labels)
        scores = [_scores(model, X) for model, X in zip(models, test_views, strict=True)]
        accuracy = (_combined(models, scores).argmax(axis=1) == test_labels).mean()
        curve.append((accuracy, _collaborative_ability(models, scores)))
        if iteration == problem.k or not len(unlabelled):
            break
        for model, view in zip(models, views, strict=True):
            if not len(unlabelled):
                break
            if problem.is_sequential and model is models[1]:
                model.fit(view[rows], labels)
            picks_by_class, is_left = _pick(model, view[unlabelled], problem.m)
            for label, picks in enumerate(picks_by_class):
                rows += list(unlabelled[picks])
                labels += [label] * len(picks)
            unlabelled = unlabelled[is_left]
    return curve


def _pick(model, X, m):
    """Return the m surest rows of X for each class in turn, and a mask of the rows that are left."""
    scores, is_left = _scores(model, X), np.ones(X.shape[0], dtype=bool)
    picks_by_class = []
    for label in range(scores.shape[1]):
        ranked = np.argsort(-_log_odds(model, scores, label), kind="stable")
        picks = ranked[is_left[ranked]][:m]
        is_left[picks] = False
        picks_by_class.append(picks)
    return picks_by_class, is_left


def _scores(model, X):
    """Return log-probabilities up to a constant, or else margins, as [row, class]."""
    if hasattr(model, "predict_joint_log_proba"):
        return model.predict_joint_log_proba(X)
    margins = model.decision_function(X)
    return np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins


def _log_odds(model, scores, label):
    """Return each row's log-odds of one class, or for margins its lead over the best other class."""
    if scores.shape[1] == 2:
        return scores[:, label] - scores[:, 1 - label]
    other_scores = np.delete(scores, label, axis=1)
    if hasattr(model, "predict_proba"):
        return scores[:, label] - logsumexp(other_scores, axis=1)
    return scores[:, label] - other_scores.max(axis=1)


def _combined(models, scores):
    """Return the sum of both models' scores: standardised if they differ, else with one prior."""
    if type(models[0]) is not type(models[1]):
        return sum(view_scores / np.diff(view_scores).std() for view_scores in scores)
    return scores[0] + scores[1] - getattr(models[0], "class_log_prior_", 0)


def _certainty(model, scores):
    """Return masks of the rows of which the model is certain, and of which it is uncertain."""
    if hasattr(model, "predict_proba"):
        confidence = 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
        return confidence >= 0.8, confidence < 0.6
    is_binary = scores.shape[1] == 2
    margin = 2 * np.abs(scores[:, 1]) if is_binary else np.diff(np.sort(scores)[:, -2:])[:, 0] / 2
    return margin >= 1.0, margin < 0.8


def _collaborative_ability(models, scores):
    """Return CA: among the rows that both models judge, the share of which just one is certain."""
    certain_1, uncertain_1 = _certainty(models[0], scores[0])
    certain_2, uncertain_2 = _certainty(models[1], scores[1])
    n_mixed = (certain_1 & uncertain_2).sum() + (uncertain_1 & certain_2).sum()
    n_alike = (certain_1 & certain_2).sum() + (uncertain_1 & uncertain_2).sum()
    return n_mixed / max(n_mixed + n_alike, 1)
