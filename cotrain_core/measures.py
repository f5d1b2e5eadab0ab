"""Measures of a trajectory. This is the only part of the core that meets hidden labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.kernel import tally
from cotrain_core.ranking import rounded
from cotrain_core.stretch import Stretch

Pair: TypeAlias = tuple[float, float]
ACCURACIES = ("accuracy", "balanced_accuracy", "macro_f1", "accuracy_1", "accuracy_2", "both_wrong")
CURVES = (*ACCURACIES, "disagreement", "disagreement_unlabelled", "pseudo_label_accuracy")
SETS = ("test", "unlabelled")


class Thresholds(NamedTuple):
    """When a classifier counts as certain and as uncertain."""

    scale: Literal["confidence", "quantile"]
    alpha: Pair | None  # probabilities, or quantiles of the classifier's own confidence
    margin_alpha: Pair | None = None  # for learners that have only margins


@dataclass(frozen=True, eq=False)
class Measures:
    """One fit, iteration by iteration. What cannot be measured is NaN."""

    n_labelled: Ints
    curves: Floats  # [iteration, CURVES]
    pairs: Ints  # [pair, 2]: members, from 0. A lone member is paired with itself.
    counts: Ints  # [thresholds, SETS, iteration, pair, ca.COUNTS]
    stop_reason: str | None


@cache
def pairs_of(n_members: int) -> Ints:
    return np.array(list(combinations(range(n_members), 2)) or [(0, 0)])


@cache
def _fixed_bars(thresholds: Thresholds, margins: tuple[bool, ...]) -> Floats:
    """The thresholds in the unit of each member's confidence: log-odds or margin."""
    alpha = np.array(thresholds.alpha or (np.nan, np.nan))
    with np.errstate(divide="ignore"):
        log_odds = np.log(alpha / (1 - alpha))
    return rounded(np.array([thresholds.margin_alpha if only else log_odds for only in margins]))


def highest_bar(thresholds: Sequence[Thresholds]) -> float:
    """The log-odds above which these thresholds tell no rows apart."""
    bars = [
        _fixed_bars(own, (False,))[0, 0] if own.scale == "confidence" else np.inf
        for own in thresholds
        if own.alpha
    ]
    return float(max(bars, default=-np.inf))


def certainty_counts(
    stretch: Stretch, confidence: Floats, first: int, last: int, thresholds: Thresholds
) -> Ints:
    """[iteration, pair, ca.COUNTS] over the scored rows `first:last`."""
    bars = np.zeros((*confidence.shape[:2], 2))
    if thresholds.scale == "confidence":
        bars[:] = _fixed_bars(thresholds, tuple(stretch.margins.tolist()))
    elif last > first and thresholds.alpha:
        ranks = [math.ceil(round(alpha * (last - first - 1), 9)) for alpha in thresholds.alpha]
        bars[:] = np.sort(confidence[:, :, first:last])[:, :, ranks]
    pairs = pairs_of(confidence.shape[1])
    counts: Ints = tally.count_certainty(confidence, first, last, bars, pairs)
    return counts


def measure(
    stretches: Iterable[Stretch],
    hidden: Ints,
    truth: Ints,
    n_labelled: int,
    n_classes: int,
    thresholds: Sequence[Thresholds],
) -> Measures:
    """Follow a fit to its end. `hidden` has the true labels of U, `truth` those of the test set."""
    n_pool, n_scored = len(hidden), len(hidden) + len(truth)
    sets = ((n_pool, n_scored), (0, n_pool))
    all_known, bar = UNLABELLED not in hidden, highest_bar(thresholds)
    sizes, curves, counts = [], [], []
    for stretch in stretches:
        votes, confidence = tally.judge(stretch.scores, stretch.margins, bar)
        table = np.full((len(stretch), len(CURVES)), np.nan)
        table[:, : len(ACCURACIES)] = tally.accuracies(votes, truth, n_classes)
        for column, (first, last) in enumerate(sets, len(ACCURACIES)):
            table[:, column] = tally.disagreement(votes, first, last)
        if all_known and len(stretch.rows):
            right = np.cumsum(hidden[stretch.rows - n_labelled] == stretch.labels)
            taught = stretch.n_taught
            np.divide(right[taught - 1], taught, out=table[:, -1], where=taught > 0)
        pairs = pairs_of(len(stretch.margins))
        counted = np.empty((len(thresholds), len(sets), len(stretch), len(pairs), 9), np.int64)
        for place, bars in enumerate(thresholds):
            for number, (first, last) in enumerate(sets):
                counted[place, number] = certainty_counts(stretch, confidence, first, last, bars)
        sizes.append(stretch.n_labelled)
        curves.append(table)
        counts.append(counted)
    return Measures(
        n_labelled=np.concatenate(sizes),
        curves=np.concatenate(curves),
        pairs=pairs,
        counts=np.concatenate(counts, axis=2),
        stop_reason=stretch.stop_reason,
    )
