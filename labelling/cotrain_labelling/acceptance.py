"""Decides which predictions can be taken unchecked, for each class by itself.

A fit's probabilities may be right on the whole and still wrong in one class, most of all in a rare
one. So each class gets a posterior over the ways in which its own log-odds may be off: stretched, as
by a wrong calibration factor, and shifted, as by a wrong share. This is Platt scaling of one class
against the rest, on the held-out labels. The class's most confident rows are then accepted as far as
that posterior vouches for them. The priors were chosen on the exploring sources in
`benchmarks/sources.toml`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit, ndtr, softmax

from cotrain_core.algorithms.blend.bayesian_calibration import (
    FACTORS,
    LABEL_WEIGHT,
    BayesianCalibration,
)
from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_corpus.raw_data import RawData
from cotrain_labelling.predictions import Labelling

CONFIDENCE_DECIMALS = 6  # in the output file, and so in the threshold that is compared with it

# The accepted rows of each class are expected to reach the first precision, and reach the second
# with the probability ASSURANCE.
EXPECTED_PRECISION = 0.9
LOWEST_PRECISION = 0.85
ASSURANCE = 0.95

# The normal priors on the logarithm of a class's stretch, and on its shift. The surest rows are less
# often right than the calibration says, and much less if nothing has drawn in their extreme scores.
LOG_STRETCH_MEAN = -0.1
LOG_STRETCH_MEAN_UNSOFTENED = -0.5
LOG_STRETCH_DEVIATION = 0.3  # beside the uncertainty of the factor that all classes have in common
SHIFT_DEVIATION = 1.0
# The deviations, in log-odds, of errors that held-out labels cannot show: they were scored by other
# fits than the final one, and labels that were picked by their class do not tell its share.
FINAL_FIT_DEVIATION = 0.3
CHOSEN_SHARE_DEVIATION = 1.5

LEVELS = np.linspace(-9, 9, 91)  # probabilities are rounded to these log-odds
GRID = np.linspace(-3, 3, 11)  # the points of each prior, in standard deviations


class _Posterior(NamedTuple):
    """What may be true of one class.

    Attributes:
        chances: The chance that a row is of the class, of shape [candidate, level].
        weights: The probability of each candidate.
    """

    chances: Floats
    weights: Floats


def accepted_predictions(labelling: Labelling) -> Bools:
    """Return for each row of the corpus whether it has a prediction that can be taken unchecked."""
    is_accepted = np.zeros(len(labelling.predicted), dtype=bool)
    held_out_labels = labelling.predicted[labelling.held_out_rows]
    if not len(held_out_labels):
        return is_accepted
    held_out_levels = _to_levels(_held_out_probabilities(labelling))
    levels = _to_levels(labelling.confidence)
    is_candidate = ~_is_labelled(labelling) & ~labelling.is_unfamiliar
    unseen_variances = _unseen_variances(labelling)
    for label in np.unique(held_out_labels):  # nothing vouches for a class without such a label
        rows = np.flatnonzero(is_candidate & (labelling.predicted == label))
        posterior = _fit_posterior(
            labelling.calibration, label, held_out_levels[:, label], held_out_labels == label
        )
        is_accepted[rows] = levels[rows] >= _lowest_accepted_level(
            posterior, levels[rows], labelling.unfamiliarity[rows], unseen_variances[label]
        )
    return is_accepted


def accepted_by_source_row(raw: RawData, labelling: Labelling) -> list[bool]:
    """Return the column `accepted`: True for the user's labels, and for the accepted predictions."""
    is_accepted = accepted_predictions(labelling) | _is_labelled(labelling)
    has_label = [label is not None for label in raw.labels]
    return labelling.by_source_row(raw, is_accepted.tolist(), has_label)


def summarise_acceptance(labelling: Labelling) -> dict[str, Any]:
    """Return the entry `accept` of the summary. Its `confidence` is above that of every other row."""
    is_accepted = accepted_predictions(labelling)
    counts = np.bincount(labelling.predicted[is_accepted], minlength=len(labelling.classes))
    threshold = None
    if is_accepted.any():
        confidence = labelling.confidence.round(CONFIDENCE_DECIMALS)
        highest_left = confidence[~is_accepted & ~_is_labelled(labelling)].max(initial=0)
        just_above = round(float(highest_left) + 10**-CONFIDENCE_DECIMALS, CONFIDENCE_DECIMALS)
        threshold = max(just_above, float(confidence[is_accepted].min()))
    return {
        "precision": EXPECTED_PRECISION,
        "rows": int(counts.sum()),
        "confidence": threshold,
        "counts": dict(zip(labelling.classes, counts.tolist(), strict=True)),
    }


def _is_labelled(labelling: Labelling) -> Bools:
    return labelling.sample.is_answer | labelling.sample.is_corrected


def _to_levels(probabilities: Floats) -> Ints:
    """Return the position in LEVELS that is nearest to the log-odds of each probability."""
    return np.searchsorted(expit((LEVELS[:-1] + LEVELS[1:]) / 2), probabilities)


def _held_out_probabilities(labelling: Labelling) -> Floats:
    """Return the probabilities [row, class] of the held-out rows, given how each row was picked.

    A row that was sought out for its class is of a rare class more often than the shares suggest.
    """
    sample, calibration = labelling.sample, labelling.calibration
    probabilities = calibration.held_out_probabilities()
    if sample.is_chosen:
        counts = np.bincount(labelling.predicted[sample.is_first], minlength=len(labelling.classes))
        probabilities[sample.is_first[labelling.held_out_rows]] *= counts / calibration.shares
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _unseen_variances(labelling: Labelling) -> Floats:
    """Return for each class the variance, in log-odds, of the errors that held-out labels cannot show.

    After chosen labels, each label of the class in a random batch makes its share less uncertain.
    """
    sample = labelling.sample
    n_random = np.bincount(labelling.predicted[sample.is_random], minlength=len(labelling.classes))
    return FINAL_FIT_DEVIATION**2 + sample.is_chosen * CHOSEN_SHARE_DEVIATION**2 / (1 + n_random)


def _fit_posterior(
    calibration: BayesianCalibration, label: int, held_out_levels: Ints, is_of_class: Bools
) -> _Posterior:
    """Return the posterior of a class, from the level that each held-out row has for it."""
    factor_variance = calibration.posterior @ np.log(FACTORS / calibration.factor) ** 2
    deviation = np.sqrt(factor_variance + LOG_STRETCH_DEVIATION**2)
    mean = LOG_STRETCH_MEAN_UNSOFTENED if calibration.softener is None else LOG_STRETCH_MEAN
    stretches, shifts = (axis.reshape(-1, 1) for axis in np.meshgrid(GRID, GRID))
    log_prior = -(stretches**2 + shifts**2).ravel() / 2

    # With a stretch of 0 the scores tell nothing, and every row has the class's share as its chance.
    centre = logit(calibration.shares[label])
    log_odds = np.exp(mean + deviation * stretches) * (LEVELS - centre)
    log_odds += centre + SHIFT_DEVIATION * shifts
    log_likelihood = log_expit(log_odds) @ _count_levels(held_out_levels[is_of_class])
    log_likelihood += log_expit(-log_odds) @ _count_levels(held_out_levels[~is_of_class])
    return _Posterior(expit(log_odds), softmax(log_prior + LABEL_WEIGHT * log_likelihood))


def _lowest_accepted_level(
    posterior: _Posterior, levels: Ints, unfamiliarity: Floats, unseen_variance: float
) -> int:
    """Return the lowest level from which on a class's rows keep the promise, or one above all."""
    counts = _count_levels(levels)
    descending = np.flatnonzero(counts)[::-1]
    # No held-out label speaks for a row of an unknown class, so none can make up for that risk.
    most_right = counts - np.bincount(levels, unfamiliarity, minlength=len(LEVELS))
    n_right = np.minimum(posterior.chances * counts, most_right)[:, descending].cumsum(axis=1)
    n_rows = counts[descending].cumsum()
    precisions = n_right / n_rows  # [candidate, level]

    sampling_variance = 1 / (n_rows * LOWEST_PRECISION * (1 - LOWEST_PRECISION))
    margins = logit(precisions.clip(0, 1)) - logit(LOWEST_PRECISION)
    assurances = posterior.weights @ ndtr(margins / np.sqrt(unseen_variance + sampling_variance))
    keeps_promise = (posterior.weights @ precisions >= EXPECTED_PRECISION) & (
        assurances >= ASSURANCE
    )
    return int(descending[keeps_promise].min(initial=len(LEVELS)))


def _count_levels(levels: Ints) -> Ints:
    return np.bincount(levels, minlength=len(LEVELS))
