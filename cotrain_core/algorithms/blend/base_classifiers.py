"""The three classifiers that a blend makes of each view."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.blend.neighbourhood import FLOW, RIDGE, Neighbourhood
from cotrain_core.algorithms.calibration import DEFAULT_FACTOR, shift_to_shares
from cotrain_core.arrays import Floats, Ints
from cotrain_core.learners.base import LinearModel

ALONE, SMOOTHED, TAUGHT = range(3)
STEPS = 5


@dataclass(frozen=True, eq=False)
class Part:
    """It scores a row by a linear model on one view, plus what the row's neighbours pass on."""

    weights: Floats  # [feature, class]
    bias: Floats
    own: Floats  # [row of the neighbourhood, class], as are the next two: by the linear model
    passed_on: Floats
    scores: Floats

    @classmethod
    def linear(cls, weights: Floats, bias: Floats, scores: Floats) -> Self:
        return cls(weights, bias, scores, np.zeros_like(scores), scores)

    def standardised(self) -> "Part":
        """Class by class, or those with many labels would drown the others."""
        middle, scale = self.scores.mean(axis=0), self.scores.std(axis=0)
        scale[scale < 1e-9] = 1
        return Part(
            self.weights / scale,
            (self.bias - middle) / scale,
            (self.own - middle) / scale,
            self.passed_on / scale,
            (self.scores - middle) / scale,
        )


def parts_of(
    near: Neighbourhood, known: Ints, shares: Floats, *, exchange: bool
) -> list[list[Part]]:
    """[kind][view], from the labels of the rows `known`."""
    task, alone, smoothed = near.task, [], []
    for view in task.natural:
        ridge = task.train(view, known, task.labels[known], RIDGE)
        assert isinstance(ridge.model, LinearModel)
        own = Part.linear(ridge.model.weights, ridge.model.bias, ridge.scores[near.rows])
        alone.append(own := own.standardised())
        before = near.smoothed(own.own, STEPS - 1)
        passed_on, scores = FLOW * before, near.smoothed(own.own, 1, start=before)
        smoothed.append(Part(own.weights, own.bias, own.own, passed_on, scores).standardised())
    taught, is_known = [], np.flatnonzero(np.isin(near.labelled, known))
    for pupil, X in enumerate(near.matrices):
        is_teacher = (np.arange(len(smoothed)) == pupil) != (exchange and len(smoothed) > 1)
        said = np.average([part.scores for part in smoothed], 0, is_teacher * near.view_weights)
        logits = DEFAULT_FACTOR * said
        targets = softmax(logits + shift_to_shares(shares, logits), axis=1)
        targets[is_known] = np.eye(task.n_classes)[task.labels[near.labelled[is_known]]]
        targets -= targets.mean(axis=0)
        centroids = np.asarray(X.T @ targets)
        # Less each row's own part in them, which would only hand its teacher's guess back.
        scores = X @ centroids - np.asarray((X * X).sum(axis=1))[:, None] * targets
        taught.append(Part.linear(centroids, np.zeros(task.n_classes), scores).standardised())
    return [alone, smoothed, taught]
