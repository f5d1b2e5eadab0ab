"""Brings a classifier's scores into line with what L shows."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from cotrain_core import streams
from cotrain_core.algorithms.committee import spread
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.task import Task, View
from cotrain_core.learners.base import Learner

FOLDS = 5
MATCHING_SHARPNESS = 3.0  # soft counts are taken at this many times the standardised scores


def standardised(scores: Floats, task: Task) -> Floats:
    """In units of their spread over U, in which all learners and rounds are alike."""
    return standardised_over(scores, task.unlabelled)


def standardised_over(scores: Floats, rows: Ints) -> Floats:
    return scores / (spread(scores, rows) or 1.0)


def folds_of(labels: Ints, seed: int, n_folds: int, groups: Ints | None = None) -> list[Ints]:
    """Return each fold's places in `labels`, with each class dealt out in turn.

    A class's only label is in no fold. Rows with the same number in `groups` are copies: they go to
    one fold, which lists only the first with each label. Train without `with_copies(fold, groups)`.
    """
    groups = np.arange(len(labels)) if groups is None else groups
    distinct = np.sort(np.unique(np.column_stack([groups, labels]), axis=0, return_index=True)[1])
    is_only = np.bincount(labels[distinct])[labels] == 1
    order = streams.permutation(seed, "folds", len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[np.isin(order, distinct) & ~np.isin(groups[order], groups[is_only])]
    dealt = groups[order][np.sort(np.unique(groups[order], return_index=True)[1])]
    folds = (order[np.isin(groups[order], dealt[first::n_folds])] for first in range(n_folds))
    n_classes = len(np.unique(labels))
    return [
        fold
        for fold in folds
        if len(fold) and len(np.unique(np.delete(labels, with_copies(fold, groups)))) == n_classes
    ]


def with_copies(fold: Ints, groups: Ints | None) -> Ints:
    """Return the rows of a fold, followed by the other rows of their groups."""
    if groups is None:
        return fold
    return np.append(fold, np.setdiff1d(np.flatnonzero(np.isin(groups, groups[fold])), fold))


def sharpness(task: Task, view: View, learner: Learner) -> float:
    """The factor that makes standardised scores log-probabilities, by cross-validation on L."""
    folds, scores = folds_of(task.labels, task.seed, FOLDS, task.groups), []
    for fold in folds:
        rest = np.delete(task.labelled, with_copies(fold, task.groups))
        member = task.train(view, rest, task.labels[rest], learner, role=-1)
        scores.append(standardised(member.scores, task)[fold])
    if not folds:
        return 1.0
    return fitted_factor(np.concatenate(scores), task.labels[np.concatenate(folds)])


def fitted_factor(held_out: Floats, truth: Ints) -> float:
    """The likeliest factor for these scores. A weak prior draws it toward 1."""

    def cost(log_factor: float) -> float:
        logs = log_softmax(np.exp(log_factor) * held_out, axis=1)
        return float(log_factor**2 / 2 - logs[np.arange(len(truth)), truth].sum())

    return float(np.exp(minimize_scalar(cost, bounds=(-5, 5)).x))


def share_matching(scores: Floats, task: Task) -> Floats:
    """What to add to each class's scores for U to fall into classes as L does."""
    factor = MATCHING_SHARPNESS / (spread(scores, task.unlabelled) or 1.0)
    shares = np.bincount(task.labels) / task.n_labelled
    return shift_to(shares, factor * scores[task.unlabelled]) / factor


def shift_to(shares: Floats, scores: Floats) -> Floats:
    """What to add to each class's scores for their softmax to have these means."""
    shift = np.zeros(len(shares))
    if not len(scores):
        return shift
    odds = softmax(scores, axis=1).clip(1e-100)  # so that no step takes the exponent of every score
    for _ in range(200):
        factors = np.exp(shift - shift.max())
        means = factors * ((1 / (odds @ factors)) @ odds) / len(odds)
        step = np.log(shares / means.clip(1e-12))
        shift += step
        if np.abs(step).max() < 1e-3:
            break
    return shift
