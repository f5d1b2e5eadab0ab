"""The judge: a model whose probabilities for U stand in for the hidden labels."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.blend.base_classifiers import cross_validate_base_classifiers
from cotrain_core.algorithms.blend.bayesian_calibration import ScoreScaler
from cotrain_core.algorithms.blend.neighbourhood import Neighbourhood
from cotrain_core.algorithms.blend.shares import estimate_shares, refine_shares
from cotrain_core.algorithms.blend.weights import CO_TRAINED, KERNEL
from cotrain_core.algorithms.calibration import fit_factor, probabilities_with_shares
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.task import Task

MOST_JUDGED_ROWS = 2000  # the kernel takes cubic time
LEAST_DEVIATION = 1e-9


class Judgement(NamedTuple):
    """The judge's `probabilities` [row, class] for the rows of U at the positions `rows`."""

    rows: Ints
    probabilities: Floats


def judge_unlabelled(task: Task, n_folds: int) -> Judgement:
    """Return the judgement of the blend's co-trained centroids and its kernel, with equal weights.

    The blend's two ridges are left out. They err where a supervised baseline errs, and so flatter it.
    """
    neighbourhood = Neighbourhood(task, MOST_JUDGED_ROWS)
    shares = estimate_shares(task, is_chosen=False)
    base, held_out = cross_validate_base_classifiers(neighbourhood, shares, n_folds, exchange=True)
    scores, held_out_scores = (
        np.tensordot(neighbourhood.view_weights, by_kind[CO_TRAINED] + by_kind[KERNEL], axes=1)
        for by_kind in (base.scores()[:, :, len(neighbourhood.labelled) :], held_out.scores)
    )
    deviations = scores.std(axis=0).clip(LEAST_DEVIATION)
    scaler = ScoreScaler.fit(scores / deviations)
    factor = 1.0
    if len(held_out.rows):
        factor = fit_factor(scaler(held_out_scores / deviations), task.labels[held_out.rows])
    counts = np.bincount(task.labels, minlength=task.n_classes) + 1
    return Judgement(
        rows=neighbourhood.unlabelled - task.n_labelled,
        probabilities=_probabilities(scaler(scores / deviations), factor, counts / counts.sum()),
    )


def _probabilities(scores: Floats, factor: float, shares: Floats) -> Floats:
    """Return the mean of two calibrations, each of which lets U correct the class shares of L.

    Wrong shares are the judge's largest error. One calibration takes them only as a prior, and the
    other moves them toward the sizes of the clusters among the scores.
    """
    with_prior: Floats = softmax(factor * scores + np.log(shares), axis=1)
    by_clusters = probabilities_with_shares(scores, refine_shares(shares, scores), factor)
    return (with_prior + by_clusters) / 2
