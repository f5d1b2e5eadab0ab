"""Calibrates a fit, and estimates its accuracy, from the held-out scores of a few labels.

A few labels cannot fix the factor of a `Calibration`, so this keeps a posterior over a grid of
factors. The constants were chosen on the exploring sources in `benchmarks/sources.toml`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, softmax

from cotrain_core import streams
from cotrain_core.algorithms.blend.shares import cautious_shift, refine_shares, sampling_offsets
from cotrain_core.algorithms.calibration import Calibration, standard_scale
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.cross_validation import HeldOut
from cotrain_core.features.task import Task

FACTORS = np.exp(np.linspace(-3, 3.2, 48))
SOFTENING_KNEE = 2.0  # standardised scores beyond about so much are drawn in
LABEL_WEIGHT = 0.8  # under 1, as held-out scores share training rows and so are not independent
NEGLIGIBLE_PROBABILITY = 1e-5
MOST_ROWS_FOR_SHARES = 5000
MOST_ROWS_FOR_ACCURACY = 20_000
INTERVAL_QUANTILES = (0.1, 0.9)


class ScoreScaler(NamedTuple):
    """Standardises scores [row, class]. Call it on the scores.

    Attributes:
        class_means: The mean score of each class, which is subtracted.
        scale: The spread of the scores, by which they are divided.
    """

    class_means: Floats
    scale: float

    @classmethod
    def fit(cls, scores: Floats) -> Self:
        """Return the scaler that brings these scores to mean 0 in each class, and to spread 1."""
        return cls(scores.mean(axis=0), standard_scale(scores))

    def __call__(self, scores: Floats) -> Floats:
        """Return the standardised scores, of which each row has mean 0."""
        scores = (scores - self.class_means) / self.scale
        scores -= scores.mean(axis=1, keepdims=True)
        return scores


class Softener(NamedTuple):
    """Draws in the most extreme of standardised scores, and keeps their order. Call it on the scores.

    A ridge's scores grow as probabilities do, not as their logarithms. Among many classes, the best
    one's score stands so far out that its softmax would be near 1 even for a doubtful row.
    """

    gain: float

    @classmethod
    def fit(cls, scores: Floats) -> Self:
        """Return the softener that keeps the spread of these scores."""
        return cls(standard_scale(scores) / standard_scale(cls(1.0)(scores)))

    def __call__(self, scores: Floats) -> Floats:
        """Return the softened scores."""
        softened: Floats = self.gain * SOFTENING_KNEE * np.arcsinh(scores / SOFTENING_KNEE)
        return softened


class Estimate(NamedTuple):
    """An estimate, and the ends of its 80% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class BayesianCalibration:
    """A posterior over the calibrations of one fit's scores.

    Attributes:
        scaler: Standardises the fit's scores, which is how the calibrations take them.
        shares: The estimated share of each class.
        candidates: A calibration for each of `FACTORS`, shifted toward these shares.
        posterior: The probability of each candidate.
        held_out: The standardised held-out scores from which the posterior comes.
        overdispersion: The variance of an accuracy a that no factor explains, divided by a (1 - a).
        softener: If set, standardised scores pass through it before a candidate takes them.
    """

    scaler: ScoreScaler
    shares: Floats
    candidates: list[Calibration]
    posterior: Floats
    held_out: HeldOut
    overdispersion: float
    softener: Softener | None = None

    @classmethod
    def fit(
        cls,
        task: Task,
        scores: Floats,
        scaler: ScoreScaler,
        held_out: HeldOut,
        shares: Floats,
        *,
        is_chosen: bool,
        agreement: float | None = None,
        soften: bool = False,
    ) -> Self:
        """Return the posterior for a fit.

        Args:
            task: The fit's task.
            scores: The fit's scores for L and U, of shape [row, class].
            scaler: Standardises those scores.
            held_out: Held-out scores of rows of L, already standardised. There may be none.
            shares: A first estimate of the class shares, which the scores then refine.
            is_chosen: Whether the rows of L that were not asked for were picked by their class.
            agreement: Cohen's kappa between the words and an embedding, if the fit has both.
            soften: Whether the scores come from ridges, and so need a `Softener`.
        """
        unlabelled = task.unlabelled[streams.thinning(task.n_unlabelled, MOST_ROWS_FOR_SHARES)]
        unseen_scores = np.vstack([held_out.scores, scaler(scores[unlabelled])])
        if not len(unseen_scores):
            unseen_scores = scaler(scores)
        shares = refine_shares(shares, unseen_scores)
        softener = Softener.fit(unseen_scores) if soften else None
        unseen_scores = _softened(unseen_scores, softener)
        candidates = [
            Calibration(factor, cautious_shift(shares, factor * unseen_scores))
            for factor in FACTORS
        ]

        offsets = sampling_offsets(task, shares, is_chosen=is_chosen)[held_out.rows]
        held_out_scores, labels = _softened(held_out.scores, softener), task.labels[held_out.rows]
        log_likelihoods = np.array(
            [candidate.log_likelihood(held_out_scores, labels, offsets) for candidate in candidates]
        )
        posterior = softmax(_log_prior(task.n_classes, agreement) + LABEL_WEIGHT * log_likelihoods)
        overdispersion = expected_overdispersion(task, len(labels), is_chosen=is_chosen)
        return cls(scaler, shares, candidates, posterior, held_out, overdispersion, softener)

    @property
    def factor(self) -> float:
        """Return the geometric mean of the factors under the posterior."""
        return float(np.exp(self.posterior @ np.log(FACTORS)))

    def shifted(self, shift: Floats) -> Self:
        """Return the same posterior, for scores to which `shift` [class] has been added."""
        return replace(self, scaler=ScoreScaler(self.scaler.class_means + shift, self.scaler.scale))

    def probabilities(self, scores: Floats) -> Floats:
        """Return the calibrated probabilities [row, class] for scores of the fit."""
        return self._mean_probabilities(self.scaler(scores))

    def held_out_probabilities(self) -> Floats:
        """Return the calibrated probabilities [row, class] of the held-out rows."""
        return self._mean_probabilities(self.held_out.scores)

    def accuracy(self, scores: Floats, predicted: Ints) -> Estimate:
        """Return the accuracy to expect of the classes `predicted` for rows with these scores.

        Under each candidate the accuracy is normal around the mean probability of the predicted
        class. The interval comes from the mixture of these normals under the posterior.
        """
        sample = streams.thinning(len(scores), MOST_ROWS_FOR_ACCURACY)
        softened = _softened(self.scaler(scores[sample]), self.softener)
        classes = predicted[sample, None]
        means = np.array(
            [
                np.take_along_axis(candidate.probabilities(softened), classes, axis=1).mean()
                for candidate in self.candidates
            ]
        )
        # The floor keeps the interval open even if every label was predicted rightly.
        row_variances = (means * (1 - means)).clip(self.overdispersion / 2)
        deviations = np.sqrt(row_variances * (self.overdispersion + 1 / len(scores)))
        accuracies = np.linspace(0, 1, 1001)
        cumulative = self.posterior @ ndtr((accuracies - means[:, None]) / deviations[:, None])
        low, high = np.interp(INTERVAL_QUANTILES, cumulative, accuracies)
        estimate = float(self.posterior @ means)
        return Estimate(estimate, min(float(low), estimate), max(float(high), estimate))

    def _mean_probabilities(self, standardised_scores: Floats) -> Floats:
        softened = _softened(standardised_scores, self.softener)
        total = np.zeros_like(softened)
        for weight, candidate in zip(self.posterior, self.candidates, strict=True):
            if weight > NEGLIGIBLE_PROBABILITY:
                total += weight * candidate.probabilities(softened)
        total /= total.sum(axis=1, keepdims=True)
        return total


def _softened(scores: Floats, softener: Softener | None) -> Floats:
    return scores if softener is None else softener(scores)


def expected_overdispersion(task: Task, n_held_out: int, *, is_chosen: bool) -> float:
    """Return more with few labels, and with each way in which L is no random sample."""
    n_biases = int(is_chosen) + int(task.n_asked > task.n_corrected)
    return 0.002 + 0.007 * n_biases + 0.35 / max(n_held_out, 1)


def _log_prior(n_classes: int, agreement: float | None) -> Floats:
    """Return the log-density, up to a constant, of a normal prior on the logarithms of `FACTORS`.

    Its mean rises with the number of classes, and with the agreement of the views if that is known.
    """
    if agreement is None:
        mean, deviation = -1.0, 1.1
    else:
        mean, deviation = 3.4 * agreement - 2.4, 0.7
    distances: Floats = (np.log(FACTORS) - mean - 0.2 * np.log(n_classes)) / deviation
    return -(distances**2) / 2
