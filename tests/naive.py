"""Slow and obvious twins of the fast code, on scikit-learn and Python lists."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.naive_bayes import MultinomialNB


def scaled(views, doc_length):
    if doc_length == "raw":
        return np.hstack(views)
    blocks = []
    for view in views:
        sums = view.sum(axis=1)
        target = sums.mean() if doc_length == "mean" else doc_length
        blocks.append(
            [row * target / total if total else row for row, total in zip(view, sums, strict=True)]
        )
    return np.hstack(blocks)


def log_odds(scores, label):
    return scores[:, label] - logsumexp(np.delete(scores, label, axis=1), axis=1)


@dataclass
class Step:
    picks: list  # (row, label), so far
    scores: list  # of each member and then of the combination, on all rows


def teach(algorithm, views, labels, pool, n_classes, m, k, model=MultinomialNB):
    """`views` has a matrix per classifier; its first rows bear `labels`."""
    apart = algorithm == "no-exchange"
    shared_l, shared_u = list(enumerate(labels)), list(pool)
    own_l = [list(shared_l) if apart else shared_l for _ in views]
    own_u = [list(shared_u) if apart else shared_u for _ in views]
    picks, steps = [], []

    def trained(member):
        rows, classes = zip(*own_l[member], strict=True)
        return model().fit(views[member][list(rows)], classes)

    for iteration in range(k + 1):
        models = [trained(member) for member in range(len(views))]
        scores = [h.predict_joint_log_proba(X) for h, X in zip(models, views, strict=True)]
        priors = [h.class_log_prior_ for h in models]
        combined = sum(scores) - sum(priors) + np.mean(priors, axis=0)
        steps.append(Step(list(picks), [*scores, combined]))
        if iteration == k or not own_u[0]:
            break
        for member, own in enumerate(scores):
            if algorithm == "co-training-sequential":
                own = trained(member).predict_joint_log_proba(views[member])
            for label in range(n_classes):
                merit = np.round(log_odds(own, label), 9)
                for row in sorted(own_u[member], key=lambda row: (-merit[row], row))[:m]:
                    own_u[member].remove(row)
                    own_l[member].append((row, label))
                    picks.append((row, label))
    return steps


def votes(scores):
    return np.round(scores - scores.max(axis=1, keepdims=True), 9).argmax(axis=1)


def confidence(scores):
    return np.round(softmax(scores, axis=1).max(axis=1), 10)


def top_log_odds(scores):
    return np.round(np.max([log_odds(scores, c) for c in range(scores.shape[1])], axis=0), 9)


def certainty_counts(first, second, bars_1, bars_2):
    def state(value, bars):
        return "c" if value >= bars[0] else "u" if value < bars[1] else "-"

    states = [state(a, bars_1) + state(b, bars_2) for a, b in zip(first, second, strict=True)]
    joint = [states.count(both) for both in ("cc", "cu", "uc", "uu")]
    totals = [sum(s[member] == kind for s in states) for member in (0, 1) for kind in "cu"]
    return [len(states), *joint, *totals]


def stopping_iteration(signal, threshold, patience):
    was_above, below_for = False, 0
    for iteration, value in enumerate(signal):
        was_above = was_above or value > threshold
        below_for = below_for + 1 if value < threshold else 0
        if was_above and below_for >= patience:
            return iteration
    return -1


def nearest(cosines, k):
    edges = np.zeros_like(cosines)
    for row, own in enumerate(cosines):
        for other in np.argsort(-own)[:k]:
            edges[row, other] = max(own[other], 0)
    return edges


def graph(X, k):
    edges = nearest(X @ X.T * (1 - np.eye(len(X))), k)
    return np.maximum(edges, edges.T)


def cut_statistic(weights, labels):
    statistics = []
    for own, label in zip(weights, labels, strict=True):
        p, other = np.mean(labels == label), own[labels != label].sum()
        statistics.append((other - (1 - p) * own.sum()) / np.sqrt(p * (1 - p) * (own**2).sum()))
    return statistics
