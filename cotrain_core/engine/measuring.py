"""Measures of a trajectory. This is the only part of the core that meets hidden labels."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.engine.kernel import tally
from cotrain_core.engine.score_block import ScoreBlock
from cotrain_core.features.task import Member
from cotrain_core.measures.base import Measure, Scored
from cotrain_core.measures.ca import Thresholds
from cotrain_core.scores import rounded

ACCURACIES = ("accuracy", "balanced_accuracy", "macro_f1", "accuracy_1", "accuracy_2", "both_wrong")
ON_VALIDATION = tuple(f"validation_{name}" for name in ACCURACIES[:3])
CA_SETS = ("test", "unlabelled")


class Hidden(NamedTuple):
    """The true labels of the rows that a fit scores, in their order."""

    unlabelled: Ints
    validation: Ints
    test: Ints

    @property
    def rows(self) -> dict[str, slice]:
        ends = accumulate(map(len, self), initial=0)
        return {name: slice(*span) for name, span in zip(self._fields, pairwise(ends), strict=True)}


@dataclass(frozen=True, eq=False)
class Measured:
    """One fit, iteration by iteration. What cannot be measured is NaN, or left out."""

    curves: dict[str, Any]  # by column of the `iterations` table
    pairs: Ints  # [pair, 2]: members, from 0. A lone member is paired with itself.
    counts: Ints  # [thresholds, CA_SETS, iteration, pair, ca.COUNTS]
    values: list[dict[str, list[float]]]  # [measure], then by set of rows
    stop_reason: str | None
    # The combined classifier's classes for the test rows, at the last iteration and those asked for
    predictions: dict[int, tally.Votes]

    @property
    def n_rounds(self) -> int:
        return len(self.curves["accuracy"]) - 1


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
        if own.alpha and own.scale != "calibrated"
    ]
    return float(max(bars, default=-np.inf))


def certainty_counts(
    block: ScoreBlock, confidence: Floats, first: int, last: int, thresholds: Thresholds
) -> Ints:
    """[iteration, pair, ca.COUNTS] over the scored rows `first:last`."""
    bars = np.zeros((*confidence.shape[:2], 2))
    if thresholds.scale == "calibrated":
        bars[:] = _fixed_bars(thresholds, (False,))
    elif thresholds.scale == "confidence":
        bars[:] = _fixed_bars(thresholds, tuple(block.margins.tolist()))
    elif last > first and thresholds.alpha:
        ranks = [math.ceil(round(alpha * (last - first - 1), 9)) for alpha in thresholds.alpha]
        bars[:] = np.sort(confidence[:, :, first:last])[:, :, ranks]
    pairs = pairs_of(confidence.shape[1])
    counts: Ints = tally.count_certainty(confidence, first, last, bars, pairs)
    return counts


def measure(
    blocks: Iterable[ScoreBlock],
    hidden: Hidden,
    n_labelled: int,
    n_classes: int,
    thresholds: Sequence[Thresholds],
    measures: Sequence[Measure] = (),
    sharpness: Callable[[Member], float] = lambda _: 1.0,
    predict_at: Collection[int] = (),
) -> Measured:
    """Follow a fit to its end, and keep its test predictions there and at the iterations `predict_at`.

    `sharpness` is asked of the first members, for the calibrated scale.
    """
    rows, bar = hidden.rows, highest_bar(thresholds)
    spans = [(rows[name].start, rows[name].stop) for name in CA_SETS]
    all_known = UNLABELLED not in hidden.unlabelled
    values: list[dict[str, list[float]]] = [defaultdict(list) for _ in measures]
    is_calibrated = any(own.scale == "calibrated" for own in thresholds)
    curves: list[dict[str, Any]] = []
    counts = []
    predictions, n_iterations = {}, 0
    for block in blocks:
        votes, confidence = tally.judge(block.scores, block.margins, bar)
        for step in range(len(block)):
            if n_iterations + step in predict_at:
                predictions[n_iterations + step] = votes[step, -1, rows["test"]].copy()
        n_iterations += len(block)
        sure = {"confidence": confidence, "quantile": confidence}
        if is_calibrated:
            if not curves:
                factors = np.array([sharpness(member) for member in block.iteration(0).members])
            sure["calibrated"] = _calibrated(block, factors, len(hidden.unlabelled))
        on_test = tally.accuracies(votes, rows["test"].start, hidden.test, n_classes)
        own = dict(zip(ACCURACIES, on_test.T, strict=True), n_labelled=block.n_labelled)
        if len(hidden.validation):
            table = tally.accuracies(votes, rows["validation"].start, hidden.validation, n_classes)
            own.update(zip(ON_VALIDATION, table.T, strict=False))
        own["disagreement"], own["disagreement_unlabelled"] = (
            tally.disagreement(votes, *span) for span in spans
        )
        own["pseudo_label_accuracy"] = share = np.full(len(block), np.nan)
        if all_known and len(block.rows):
            right = np.cumsum(hidden.unlabelled[block.rows - n_labelled] == block.labels)
            np.divide(
                right[block.n_taught - 1], block.n_taught, out=share, where=block.n_taught > 0
            )
        pairs = pairs_of(len(block.margins))
        counted = np.empty((len(thresholds), len(spans), len(block), len(pairs), 9), np.int64)
        for place, bars in enumerate(thresholds):
            for number, span in enumerate(spans):
                counted[place, number] = certainty_counts(block, sure[bars.scale], *span, bars)
        for by_set, one in zip(values, measures, strict=True):
            for name, value in _values(one, block, hidden):
                by_set[name].append(value)
        curves.append(own)
        counts.append(counted)
    predictions[n_iterations - 1] = votes[-1, -1, rows["test"]].copy()
    if len(curves) > 1:
        own = {name: np.concatenate([piece[name] for piece in curves]) for name in own}
        counted = np.concatenate(counts, axis=2)
    return Measured(own, pairs, counted, values, block.stop_reason, predictions)


def _calibrated(block: ScoreBlock, factors: Floats, n_unlabelled: int) -> Floats:
    """[iteration, member, row]: the log-odds of the best class, as by `calibration.standardised`."""
    pool = block.scores[..., : n_unlabelled if n_unlabelled > 1 else None]
    centred = pool / 2 if pool.shape[2] == 1 else pool - pool.mean(axis=2, keepdims=True)
    spreads = np.sqrt(centred.var(axis=3).mean(axis=2))
    scale = np.append(factors, 1.0) / np.where(spreads > 0, spreads, 1.0)
    no_margins = np.zeros_like(block.margins)
    log_odds: Floats = tally.judge(block.scores * scale[..., None, None], no_margins, np.inf)[1]
    return log_odds


def _values(one: Measure, block: ScoreBlock, hidden: Hidden) -> Iterator[tuple[str, float]]:
    for name in one.measured_on:
        labels = getattr(hidden, name)
        if not len(labels) or (one.needs_labels and UNLABELLED in labels):
            continue
        for step in range(len(block)):
            scores = block.by_class(step, hidden.rows[name])
            members = scores[:-1] if len(scores) > 2 else scores[[0, 0]]
            shown = labels.copy() if one.needs_labels else None
            yield name, float(one.value(Scored(members, scores[-1], shown)))
