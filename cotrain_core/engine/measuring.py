"""What is to be measured of a fit, and the results. No learner gets the hidden labels that it holds."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from cotrain_core.arrays import UNLABELLED, Bools, Floats, Ints
from cotrain_core.engine.score_block import ScoreBlock, by_class
from cotrain_core.features.task import Task
from cotrain_core.kernel import tally
from cotrain_core.kernel.judging import Votes
from cotrain_core.measures.base import Measure, Scored
from cotrain_core.measures.ca import COUNTS, Thresholds
from cotrain_core.scores import rounded

CA_SETS = ("test", "unlabelled")
FIRST_ROOM = 1024  # iterations; k may be far above the number that a fit ever runs


class Hidden(NamedTuple):
    """The true labels of the rows that a fit scores, in their order."""

    unlabelled: Ints
    validation: Ints
    test: Ints

    @property
    def rows(self) -> dict[str, slice]:
        """Return where each set lies among the scored rows."""
        ends = accumulate(map(len, self), initial=0)
        return {name: slice(*span) for name, span in zip(self._fields, pairwise(ends), strict=True)}


@dataclass(frozen=True, eq=False)
class Wanted:
    """What is to be measured of a fit. Its *scored rows* are U and then the rows held aside.

    Attributes:
        hidden: The true labels, if accuracies are wanted. CA is then counted on each of `CA_SETS`.
        compared_rows: Without `hidden`, the scored rows on which the members are compared, if any.
        thresholds: The thresholds at which CA is counted.
        measures: Further measures, which need `hidden`.
        predict_at: The iterations, besides the last, whose predictions for the test set are kept.
        votes_from: If set, all votes and confidences are kept for the scored rows from this one on.
            With `hidden` or `compared_rows` it can only be 0.
        last_scores: Whether the combined classifier's last scores are kept.
    """

    hidden: Hidden | None = None
    compared_rows: slice | None = None
    thresholds: Sequence[Thresholds] = ()
    measures: Sequence[Measure] = ()
    predict_at: Collection[int] = ()
    votes_from: int | None = None
    last_scores: bool = False

    @property
    def is_calibrated(self) -> bool:
        """Return True if any thresholds are on the calibrated scale."""
        return any(thresholds.scale == "calibrated" for thresholds in self.thresholds)


@dataclass(frozen=True, eq=False)
class Measured:
    """One fit, iteration by iteration. What cannot be measured is NaN, or left out.

    Attributes:
        curves: An array for each column of the `iterations` table.
        pairs: The members that are compared, as [pair, 2]. A lone member is paired with itself.
        disagreement: The share of rows on which they differ, as [set of rows, iteration, pair].
        counts: The counts behind CA, as [thresholds, set of rows, iteration, pair, `COUNTS`].
        values: For each further measure, its values by the name of the set of rows.
        stop_reason: Why no round could follow the last, if that is known.
        predictions: The combined classifier's classes for the test rows, by iteration.
        votes: If they were wanted, the predicted classes as [iteration, classifier, row]. The members
            come first, and the combined classifier last.
        confidence: With them, the members' log-odds or margins, as [iteration, member, row].
        last_scores: If they were wanted, the combined classifier's, as [scored row, class].
    """

    curves: dict[str, Any]
    pairs: Ints
    disagreement: Floats
    counts: Ints
    values: list[dict[str, list[float]]]
    stop_reason: str | None
    predictions: dict[int, Votes]
    votes: Votes
    confidence: Floats
    last_scores: Floats

    @property
    def n_rounds(self) -> int:
        """Return the number of the last iteration."""
        return len(self.curves["n_labelled"]) - 1


class Recorder:
    """Holds the sheet of one fit, to which the kernel or `add` writes, and turns it into `Measured`.

    Args:
        task: The fit's task.
        wanted: What is to be measured.
        margins: Whether each member's scores are margins.
        factors: For the calibrated scale, each member's factor.
        are_voters: Whether each member sees votes. If only some do, they are compared with the rest.

    Attributes:
        sheet: The sheet.
        n_added: The number of iterations that `add` has written.
    """

    def __init__(
        self,
        task: Task,
        wanted: Wanted,
        margins: Bools,
        factors: Sequence[float] = (),
        are_voters: Sequence[bool] = (),
    ) -> None:
        self._pairs = compared_pairs(are_voters) if are_voters else pairs_of(len(margins))
        self._task, self.wanted, self.n_added = task, wanted, 0
        self._values: list[dict[str, list[float]]] = [defaultdict(list) for _ in wanted.measures]
        hidden, n_scored = wanted.hidden, len(task.source_rows) - task.n_labelled
        spans = [wanted.compared_rows] if wanted.compared_rows else []
        if hidden:
            self._rows = hidden.rows
            spans = [self._rows[name] for name in CA_SETS]
        first_judged = wanted.votes_from
        if first_judged is None:
            first_judged = 0 if spans else n_scored
        bars = [_bars(thresholds, tuple(margins.tolist())) for thresholds in wanted.thresholds]
        self.sheet = tally.Sheet(
            first_judged=int(first_judged),
            truth=np.concatenate(hidden or [[]]).astype(np.int32),
            knows_unlabelled=hidden is not None and UNLABELLED not in hidden.unlabelled,
            n_unlabelled=int(task.n_unlabelled),
            n_validation=len(hidden.validation) if hidden else 0,
            margins=margins,
            pairs=self._pairs,
            spans=np.array([(rows.start, rows.stop) for rows in spans], np.int64).reshape(-1, 2),
            scales=np.array(
                [tally.SCALES.index(levels.scale) for levels in wanted.thresholds], np.int64
            ),
            bars=np.array(bars, float).reshape(-1, len(margins), 2),
            factors=np.array(factors, float),
            highest_bar=_highest_bar(wanted.thresholds) if wanted.votes_from is None else np.inf,
            **self._empty_results(
                min(task.k + 1, FIRST_ROOM), len(margins), len(spans), n_scored - first_judged
            ),
        )

    def _empty_results(
        self, n_iterations: int, n_members: int, n_spans: int, n_rows: int
    ) -> dict[str, Any]:
        slots, n_slots = np.arange(n_iterations), n_iterations
        if self.wanted.votes_from is None:  # All but the iterations asked for overwrite slot 0.
            slots, n_slots = np.zeros(n_iterations, dtype=np.int64), len(self.wanted.predict_at) + 1
            for slot, iteration in enumerate(sorted(self.wanted.predict_at), start=1):
                slots[iteration : iteration + 1] = slot
        by_pair = (n_spans, n_iterations, len(self._pairs))
        return {
            "slots": slots,
            "votes": np.empty((n_slots, n_members + 1, n_rows), dtype=np.int32),
            "confidence": np.empty((n_slots, n_members, n_rows)),
            "curves": np.full((len(tally.CURVES), n_iterations), np.nan),
            "disagreement": np.empty(by_pair),
            "counts": np.empty(
                (len(self.wanted.thresholds), *by_pair, len(COUNTS)), dtype=np.int64
            ),
        }

    def make_room(self, n_iterations: int) -> bool:
        """Replace `sheet` by a larger one if it lacks room for so many, and return True if it did."""
        old, n_iterations = self.sheet, min(n_iterations, self._task.k + 1)
        if n_iterations <= len(old.slots):
            return False
        room = min(2 * n_iterations, self._task.k + 1)
        results = self._empty_results(room, len(old.margins), len(old.spans), old.votes.shape[2])
        for name, array in results.items():
            filled = getattr(old, name)
            array[tuple(map(slice, filled.shape))] = filled
        self.sheet = old._replace(**results)
        return True

    def add(self, block: ScoreBlock) -> None:
        """Record the next iterations of a fit that does not write to the sheet itself."""
        self.make_room(self.n_added + len(block))
        taught, labels = block.rows - self._task.n_labelled, block.labels.copy()
        for scores, n_labelled, n_taught in zip(
            block.scores, block.n_labelled, block.n_taught, strict=True
        ):
            tally.record(
                self.sheet, self.n_added, scores, n_labelled, taught[:n_taught], labels[:n_taught]
            )
            self.take_measures(scores)
            self.n_added += 1

    def take_measures(self, scores: Floats) -> None:
        """Take the further measures of the next iteration, from scores [classifier, score, row]."""
        for by_set, measure in zip(self._values, self.wanted.measures, strict=True):
            for name, value in self._values_of(measure, scores):
                by_set[name].append(value)

    def _values_of(self, measure: Measure, scores: Floats) -> Iterator[tuple[str, float]]:
        for name in measure.measured_on:
            labels = getattr(self.wanted.hidden, name)
            if not len(labels) or (measure.needs_labels and UNLABELLED in labels):
                continue
            of_rows = by_class(scores[:, :, self._rows[name]])
            members = of_rows[:-1] if len(of_rows) > 2 else of_rows[[0, 0]]
            shown = labels.copy() if measure.needs_labels else None
            yield name, float(measure.value(Scored(members, of_rows[-1], shown)))

    def result(self, last_iteration: int, scores: Floats, stop_reason: str | None) -> Measured:
        """Return the iterations up to `last_iteration`, whose scores are [classifier, score, row]."""
        sheet, wanted, end = self.sheet, self.wanted, last_iteration + 1
        curves: dict[str, Any] = dict(zip(tally.CURVES, sheet.curves[:, :end], strict=True))
        curves["n_labelled"] = curves["n_labelled"].astype(np.int64)
        if not sheet.n_validation:
            curves = {
                name: curve for name, curve in curves.items() if not name.startswith("validation")
            }
        predictions = {}
        if wanted.hidden:
            curves["disagreement"], curves["disagreement_unlabelled"] = sheet.disagreement[
                :, :end, 0
            ]
            for iteration in {min(asked, last_iteration) for asked in (*wanted.predict_at, end)}:
                predictions[iteration] = sheet.votes[
                    sheet.slots[iteration], -1, self._rows["test"]
                ].copy()
        if not self._task.n_labelled:  # Nothing can be calibrated, and counts of 0 give no CA.
            sheet.counts[sheet.scales == tally.SCALES.index("calibrated")] = 0
        n_kept = 0 if wanted.votes_from is None else end
        return Measured(
            curves=curves,
            pairs=sheet.pairs,
            disagreement=sheet.disagreement[:, :end],
            counts=sheet.counts[:, :, :end],
            values=self._values,
            stop_reason=stop_reason,
            predictions=predictions,
            votes=sheet.votes[:n_kept].copy(),
            confidence=sheet.confidence[:n_kept].copy(),
            last_scores=by_class(scores[-1:] if wanted.last_scores else scores[-1:, :, :0])[0],
        )


@cache
def pairs_of(n_members: int) -> Ints:
    """Return every pair of members, as [pair, 2]. A lone member is paired with itself."""
    return np.array(list(combinations(range(n_members), 2)) or [(0, 0)])


def compared_pairs(are_voters: Sequence[bool]) -> Ints:
    """Return `pairs_of` the members. If only some see votes, a pair has one of them and one other."""
    pairs = pairs_of(len(are_voters))
    if len(set(are_voters)) < 2:
        return pairs
    is_first_voter, is_second_voter = np.array(are_voters)[pairs].T
    mixed: Ints = pairs[is_first_voter != is_second_voter]
    return mixed


@cache
def _bars(thresholds: Thresholds, margins: tuple[bool, ...]) -> Floats:
    """Return the thresholds for each member, as [member, 2]: log-odds, margins or shares of rows."""
    alpha = np.array(thresholds.alpha or (np.nan, np.nan))
    if thresholds.scale == "quantile":
        return np.tile(alpha, (len(margins), 1))
    with np.errstate(divide="ignore"):
        log_odds = np.log(alpha / (1 - alpha))
    takes_margins = thresholds.scale == "confidence"
    by_member = [
        thresholds.margin_alpha if only and takes_margins else log_odds for only in margins
    ]
    return rounded(np.array(by_member))


def _highest_bar(thresholds: Sequence[Thresholds]) -> float:
    """Return the log-odds above which these thresholds tell no rows apart."""
    bars = [
        _bars(levels, (False,))[0, 0] if levels.scale == "confidence" else np.inf
        for levels in thresholds
        if levels.alpha and levels.scale != "calibrated"
    ]
    return float(max(bars, default=-np.inf))
