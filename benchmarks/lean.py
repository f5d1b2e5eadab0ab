"""The yardstick: co-training as a careful scikit-learn user would write it.

Each round refits both learners on sparse rows, scores what is left of U and the test set once, and
takes the test accuracy and one CA. Nothing else.
"""

import numpy as np
from scipy.special import logsumexp


def _log_odds(scores, label, margins):
    if scores.shape[1] == 2:
        return scores[:, label] - scores[:, 1 - label]
    rest = np.delete(scores, label, axis=1)
    return scores[:, label] - (rest.max(axis=1) if margins else logsumexp(rest, axis=1))


def _scores(model, X):
    if hasattr(model, "predict_joint_log_proba"):
        return model.predict_joint_log_proba(X)
    margin = model.decision_function(X)
    return np.column_stack([-margin, margin]) / 2 if margin.ndim == 1 else margin


def _certainty(model, scores):
    if hasattr(model, "predict_proba"):
        confidence = 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
        return confidence >= 0.8, confidence < 0.6
    margin = (
        2 * np.abs(scores[:, 1])
        if scores.shape[1] == 2
        else np.diff(np.sort(scores)[:, -2:])[:, 0] / 2
    )
    return margin >= 1.0, margin < 0.8


def lean_fit(views, models, y, labelled, unlabelled, test, m, k, sequential=False):
    """Returns the accuracy and the CA of each iteration."""
    test_views, truth = [view[test] for view in views], y[test]
    rows, labels = list(labelled), list(y[labelled])
    n_classes, unlike = len(set(labels)), type(models[0]) is not type(models[1])
    curve = []
    for iteration in range(k + 1):
        for model, view in zip(models, views, strict=True):
            model.fit(view[rows], labels)
        first, second = (_scores(model, X) for model, X in zip(models, test_views, strict=True))
        if unlike:
            combined = sum(own / np.diff(own).std() for own in (first, second))
        else:
            combined = first + second - getattr(models[0], "class_log_prior_", 0)
        (c1, u1), (c2, u2) = _certainty(models[0], first), _certainty(models[1], second)
        mixed = (c1 & u2).sum() + (u1 & c2).sum()
        ca = mixed / max(mixed + (c1 & c2).sum() + (u1 & u2).sum(), 1)
        curve.append(((combined.argmax(axis=1) == truth).mean(), ca))
        if iteration == k or not len(unlabelled):
            break
        for model, view in zip(models, views, strict=True):
            if not len(unlabelled):
                break
            if sequential and model is models[1]:
                model.fit(view[rows], labels)
            scores, free = _scores(model, view[unlabelled]), np.ones(len(unlabelled), dtype=bool)
            for label in range(n_classes):
                ranked = np.argsort(
                    -_log_odds(scores, label, not hasattr(model, "predict_proba")), kind="stable"
                )
                best = ranked[free[ranked]][:m]
                free[best] = False
                rows += list(unlabelled[best])
                labels += [label] * len(best)
            unlabelled = unlabelled[free]
    return curve
