"""How common each class is among all rows. A few labels tell that badly, and chosen ones not at all."""

import numpy as np
from scipy.special import gammaln, softmax

from cotrain_core.algorithms.blend.neighbourhood import RIDGE
from cotrain_core.algorithms.calibration import DEFAULT_FACTOR, shift_to_shares, standard_scale
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.task import Task

PRIOR_COUNTS = np.geomspace(0.5, 200, 12)  # per class: from "any shares" to "just as expected"
WEIGHT_OF_AN_ANSWER = 0.75  # rows that were asked for cover the corpus, but favour its borders


def first_counts(task: Task) -> Ints:
    """Of the labels that were not asked for."""
    return np.bincount(task.labels[: task.n_labelled - task.n_asked], minlength=task.n_classes)


def likely_shares(task: Task, *, is_chosen: bool) -> Floats:
    first = first_counts(task)
    asked = WEIGHT_OF_AN_ANSWER * (np.bincount(task.labels) - first)
    if is_chosen:  # a classifier that was taught even classes leans toward them, so sharpen it
        return drawn_toward(_as_shares(_as_ridge_finds(task) ** 1.25), asked)
    return drawn_toward(_as_shares(np.ones(task.n_classes)), asked + first)


def drawn_toward(expected: Floats, counts: Floats) -> Floats:
    """The mean of a Dirichlet posterior, whose prior is as firm as the counts allow."""
    prior = PRIOR_COUNTS[:, None] * len(counts) * expected
    after = prior + counts
    evidence = (gammaln(after) - gammaln(prior)).sum(axis=1)
    evidence += gammaln(prior.sum(axis=1)) - gammaln(after.sum(axis=1))
    shares: Floats = softmax(evidence) @ (after / after.sum(axis=1, keepdims=True))
    return shares


def _as_ridge_finds(task: Task) -> Floats:
    """With all classes weighing the same."""
    counts = np.bincount(task.labels)
    weights = (counts.mean() / counts)[task.labels]
    scores = np.sum(
        [
            task.train(view, task.labelled, task.labels, RIDGE, weights=weights).scores
            for view in task.natural
        ],
        axis=0,
    )
    scores = scores / standard_scale(scores)
    shares: Floats = softmax(DEFAULT_FACTOR * scores, axis=1).mean(axis=0)
    return shares


def refined(shares: Floats, scores: Floats) -> Floats:
    """Moved toward the sizes of the clusters among standardised scores, as far as those stand apart."""
    logits = DEFAULT_FACTOR * scores
    belonging = softmax(logits + shift_to_shares(shares, logits), axis=1)
    for _ in range(8):  # EM for round Gaussians of one width
        sizes = belonging.sum(axis=0) + 1e-3
        centres = belonging.T @ scores / sizes[:, None]
        distances = (scores**2).sum(axis=1)[:, None] - 2 * scores @ centres.T
        distances += (centres**2).sum(axis=1)
        within = max((belonging * distances).sum() / scores.size, 1e-6)
        variance = within * len(shares) / (len(shares) - 1)  # a row's scores add up to 0
        belonging = softmax(np.log(sizes) - distances / (2 * variance), axis=1)
    trust = max(1 - within, 0) ** 2
    return _as_shares((1 - trust) * shares + trust * belonging.mean(axis=0))


def _as_shares(sizes: Floats) -> Floats:
    sizes = sizes + 0.005 * sizes.mean()  # no class that has a label is ruled out
    shares: Floats = sizes / sizes.sum()
    return shares
