"""Slow and obvious twins of the fast code, written with scikit-learn and Python lists."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.naive_bayes import MultinomialNB


def scaled(views, doc_length):
    """Return the dense views side by side, with each row scaled to `doc_length` in each view."""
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
    """Return each row's log-odds of `label` against the other classes."""
    return scores[:, label] - logsumexp(np.delete(scores, label, axis=1), axis=1)


@dataclass
class Step:
    """One iteration of `teach`."""

    picks: list  # the (row, label) of every pick so far
    scores: list  # on all rows, of each member and then of the combined classifier


def teach(algorithm, views, labels, pool, n_classes, m, k, model=MultinomialNB):
    """Run co-training, and return a `Step` for each iteration. With one view it is self-training.

    `views` has a matrix for each classifier. Their first rows have the classes in `labels`, and
    `pool` lists the unlabelled rows. `algorithm` may ask for "no-exchange" or
    "co-training-sequential".
    """
    if algorithm == "no-exchange":
        labelled_sets = [list(enumerate(labels)) for _ in views]
        pools = [list(pool) for _ in views]
    else:  # all members share one list of each
        labelled_sets = [list(enumerate(labels))] * len(views)
        pools = [list(pool)] * len(views)
    picks, steps = [], []

    def train(member):
        rows, classes = zip(*labelled_sets[member], strict=True)
        return model().fit(views[member][list(rows)], classes)

    for iteration in range(k + 1):
        models = [train(member) for member in range(len(views))]
        scores = [h.predict_joint_log_proba(X) for h, X in zip(models, views, strict=True)]
        priors = [h.class_log_prior_ for h in models]
        combined = sum(scores) - sum(priors) + np.mean(priors, axis=0)
        steps.append(Step(list(picks), [*scores, combined]))
        if iteration == k or not pools[0]:
            break
        for member, member_scores in enumerate(scores):
            if algorithm == "co-training-sequential":
                member_scores = train(member).predict_joint_log_proba(views[member])
            for label in range(n_classes):
                merit = np.round(log_odds(member_scores, label), 9)
                for row in sorted(pools[member], key=lambda row: (-merit[row], row))[:m]:
                    pools[member].remove(row)
                    labelled_sets[member].append((row, label))
                    picks.append((row, label))
    return steps


def votes(scores):
    """Return each row's predicted class. Scores within about 1e-9 tie, and the lower class wins."""
    return np.round(scores - scores.max(axis=1, keepdims=True), 9).argmax(axis=1)


def confidence(scores):
    """Return each row's largest posterior."""
    return np.round(softmax(scores, axis=1).max(axis=1), 10)


def top_log_odds(scores):
    """Return each row's log-odds of its likeliest class."""
    return np.round(np.max([log_odds(scores, c) for c in range(scores.shape[1])], axis=0), 9)


def certainty_counts(first, second, thresholds_1, thresholds_2):
    """Return the counts of CA, in the order of `ca.COUNTS`, from two classifiers' confidences."""

    def state(value, thresholds):
        if value >= thresholds[0]:
            return "c"
        return "u" if value < thresholds[1] else "-"

    states = [
        state(a, thresholds_1) + state(b, thresholds_2) for a, b in zip(first, second, strict=True)
    ]
    joint = [states.count(pair) for pair in ("cc", "cu", "uc", "uu")]
    totals = [sum(pair[member] == kind for pair in states) for member in (0, 1) for kind in "cu"]
    return [len(states), *joint, *totals]


def stopping_iteration(signal, threshold, patience):
    """Return the iteration at which the stopping rule fires, or -1."""
    was_above, below_for = False, 0
    for iteration, value in enumerate(signal):
        was_above = was_above or value > threshold
        below_for = below_for + 1 if value < threshold else 0
        if was_above and below_for >= patience:
            return iteration
    return -1


def nearest(cosines, k):
    """Return `cosines` with only the k largest of each row kept, and none below 0."""
    edges = np.zeros_like(cosines)
    for row, row_cosines in enumerate(cosines):
        for neighbour in np.argsort(-row_cosines)[:k]:
            edges[row, neighbour] = max(row_cosines[neighbour], 0)
    return edges


def graph(X, k):
    """Return the weights of the symmetric graph of each row's k nearest neighbours."""
    edges = nearest(X @ X.T * (1 - np.eye(len(X))), k)
    return np.maximum(edges, edges.T)


def cut_statistic(weights, labels):
    """Return the cut statistic of each row of a graph."""
    statistics = []
    for edges, label in zip(weights, labels, strict=True):
        p, cut = np.mean(labels == label), edges[labels != label].sum()
        statistics.append((cut - (1 - p) * edges.sum()) / np.sqrt(p * (1 - p) * (edges**2).sum()))
    return statistics
