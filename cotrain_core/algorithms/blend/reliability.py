"""Turns a fit's scores into probabilities, and tells its accuracy, from labels that it was not shown."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, ndtr, softmax

from cotrain_core.algorithms.blend.shares import first_counts, refined
from cotrain_core.algorithms.calibration import shift_to_shares
from cotrain_core.algorithms.committee import spread
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.cross_validation import HeldOut as HeldOut
from cotrain_core.features.task import Task

# The constants were chosen on the study's exploring sources.
FACTORS = np.exp(np.linspace(-3, 3.2, 24))  # by which standardised scores may be log-odds
WEIGHT_OF_A_LABEL = 0.8  # held-out predictions share their training rows, so they tell less
MOST_ROWS = 5000  # of U, over which shares are matched


class Standard(NamedTuple):
    """Brings scores to mean 0 in each class and each row, and to spread 1."""

    middle: Floats
    scale: float

    @classmethod
    def of(cls, scores: Floats) -> Self:
        return cls(scores.mean(axis=0), spread(scores, np.arange(len(scores))) or 1.0)

    def __call__(self, scores: Floats) -> Floats:
        scores = (scores - self.middle) / self.scale
        scores -= scores.mean(axis=1, keepdims=True)
        return scores


class Estimate(NamedTuple):
    estimate: float
    low: float  # of an 80% interval
    high: float


@dataclass(frozen=True, eq=False)
class Reliability:
    """A posterior over FACTORS. Under each, the classes are shifted to their likely shares."""

    standard: Standard
    shares: Floats
    shifts: Floats  # [factor, class]
    posterior: Floats  # [factor]
    held_out: HeldOut
    misfit: float  # the variance of an accuracy a that no factor explains, over a (1 - a)

    @classmethod
    def of(
        cls,
        task: Task,
        scores: Floats,
        standard: Standard,
        held_out: HeldOut,
        shares: Floats,
        *,
        is_chosen: bool,
        agreement: float | None = None,
    ) -> Self:
        """`scores` are those of L and U. `agreement` is kappa between words and an embedding."""
        unlabelled = task.unlabelled[:: task.n_unlabelled // MOST_ROWS + 1]
        unseen = np.vstack([held_out.scores, standard(scores[unlabelled])])
        unseen = unseen if len(unseen) else standard(scores)
        shares = refined(shares, unseen)
        shifts = np.array([shift_to_shares(shares, factor * unseen) for factor in FACTORS])
        # Rows that were asked for were picked by their text alone, which leaves P(class | text) as
        # it is. Rows that were chosen by their class do not.
        is_picked = is_chosen & (held_out.rows < task.n_labelled - task.n_asked)
        picking = is_picked[:, None] * np.log((first_counts(task) + 1e-3) / shares)
        truth = np.arange(len(held_out.rows)), task.labels[held_out.rows]
        evidence = [
            log_softmax(factor * held_out.scores + shift + picking, axis=1)[truth].sum()
            for factor, shift in zip(FACTORS, shifts, strict=True)
        ]
        usual, width = (-1.0, 1.1) if agreement is None else (3.4 * agreement - 2.4, 0.7)
        prior = -(((np.log(FACTORS) - usual - 0.2 * np.log(task.n_classes)) / width) ** 2) / 2
        posterior = softmax(prior + WEIGHT_OF_A_LABEL * np.array(evidence))
        n_biases = is_chosen + bool(task.n_asked)
        misfit = 0.002 + 0.007 * n_biases + 0.35 / max(len(held_out.rows), 1)
        return cls(standard, shares, shifts, posterior, held_out, misfit)

    @property
    def factor(self) -> float:
        return float(np.exp(self.posterior @ np.log(FACTORS)))

    def shifted(self, shift: Floats) -> Self:
        """For the same scores with `shift` added."""
        return replace(self, standard=self.standard._replace(middle=self.standard.middle + shift))

    def probabilities(self, scores: Floats) -> Floats:
        return self._of_standardised(self.standard(scores))

    def held_out_probabilities(self) -> Floats:
        return self._of_standardised(self.held_out.scores)

    def _of_standardised(self, scores: Floats) -> Floats:
        total = np.zeros_like(scores)
        for factor in np.flatnonzero(self.posterior > 1e-5).tolist():
            total += self.posterior[factor] * self._under(factor, scores)
        total /= total.sum(axis=1, keepdims=True)
        return total

    def _under(self, factor: int, scores: Floats) -> Floats:
        found: Floats = softmax(FACTORS[factor] * scores + self.shifts[factor], axis=1)
        return found

    def accuracy(self, scores: Floats, predicted: Ints) -> Estimate:
        """Of these predictions, for rows with these scores."""
        some = slice(None, None, len(scores) // (4 * MOST_ROWS) + 1)
        standardised, named = self.standard(scores[some]), predicted[some, None]
        means = np.array(
            [
                np.take_along_axis(self._under(own, standardised), named, axis=1).mean()
                for own in range(len(FACTORS))
            ]
        )
        # Not 0 even where every label was right: a few dozen cannot show that.
        variances = (means * (1 - means)).clip(self.misfit / 2) * (self.misfit + 1 / len(scores))
        grid = np.linspace(0, 1, 1001)
        below = self.posterior @ ndtr((grid - means[:, None]) / np.sqrt(variances)[:, None])
        estimate, (low, high) = float(self.posterior @ means), np.interp([0.1, 0.9], below, grid)
        return Estimate(estimate, min(float(low), estimate), max(float(high), estimate))
