"""The history of a fit that has no test set: its CA, when each row was labelled, and why it ended."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cotrain_core.algorithms.base import NO_CHANGE, Algorithm, Iteration
from cotrain_core.arrays import Ints
from cotrain_core.engine.kernel import tally
from cotrain_core.engine.measuring import certainty_counts, highest_bar, pairs_of
from cotrain_core.engine.score_block import ScoreBlock
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.task import Task
from cotrain_core.measures.ca import COUNTS, MEASURES, CollaborativeAbility, Thresholds
from cotrain_core.measures.stop_rule import NEVER, stopping_iteration

# Each value of an estimator's `stop_on`, and the column of the history that it watches
SIGNALS = {"ca": "ca", "agreement": "disagreement"}


class StopRule(NamedTuple):
    """The settings of `stopping_iteration`. `signal` is a key of `SIGNALS`."""

    signal: str
    threshold: float
    patience: int


@dataclass(frozen=True, eq=False)
class History:
    """What happened in a fit.

    Attributes:
        final: The last iteration, with the trained classifiers.
        table: A row for each iteration, with `n_labelled`, `disagreement`, and CA with its counts
            and related measures. With more than two members, these are means over their pairs.
        first_taught: For each row of the task, the iteration that first trained on it, or `NEVER`.
        stop_reason: Why the fit ended, or None if it ran all its k rounds.
    """

    final: Iteration
    table: pd.DataFrame
    first_taught: Ints
    stop_reason: str | None


def fit_with_history(
    algorithm: Algorithm, task: Task, thresholds: Thresholds, rule: StopRule | None = None
) -> History:
    """Run the algorithm on the task, until it ends or `rule` fires, and return the history.

    CA and disagreement are measured on the rows held aside or, if there are none, on the first U.
    """
    # A block scores the rows of U, and then those held aside.
    n_scored = len(task.source_rows) - task.n_labelled
    measured_rows = range(task.n_unlabelled if n_scored > task.n_unlabelled else 0, n_scored)
    first_taught = np.full(len(task.source_rows), NEVER)
    first_taught[task.labelled] = 0
    curves_by_block, n_iterations = [], 0
    for block in trajectory(algorithm, task):
        curves_by_block.append(_measure_block(block, measured_rows, thresholds))
        n_kept, stop_reason, fired_at = len(block), block.stop_reason, NEVER
        if rule:
            signal = _join(curves_by_block, SIGNALS[rule.signal])
            fired_at = int(stopping_iteration(signal, rule.threshold, rule.patience))
            if fired_at != NEVER:
                n_kept, stop_reason = fired_at - n_iterations + 1, rule.signal
        for iteration, n_taught in enumerate(block.n_taught[:n_kept], start=n_iterations):
            rows = block.rows[:n_taught]
            first_taught[rows[first_taught[rows] == NEVER]] = iteration
        n_iterations += n_kept
        if fired_at != NEVER:
            break
    if stop_reason is None and n_iterations <= task.k:
        stop_reason = NO_CHANGE
    columns = {name: _join(curves_by_block, name)[:n_iterations] for name in curves_by_block[0]}
    table = pd.DataFrame({"iteration": np.arange(n_iterations), **columns})
    return History(block.iteration(n_kept - 1), table, first_taught, stop_reason)


def _join(curves_by_block: list[dict[str, Any]], column: str) -> Any:
    return np.concatenate([curves[column] for curves in curves_by_block])


def _measure_block(block: ScoreBlock, rows: range, thresholds: Thresholds) -> dict[str, Any]:
    """Return the columns of `History.table` for the iterations of one block."""
    votes, confidence = tally.judge(block.scores, block.margins, highest_bar([thresholds]))
    counts = certainty_counts(block, confidence, rows.start, rows.stop, thresholds)
    by_pair = CollaborativeAbility(*np.moveaxis(counts, -1, 0))
    # `disagreement` compares the first two members, and expects the combined classifier last.
    disagreements = [
        tally.disagreement(votes.take([*pair, -1], axis=1), rows.start, rows.stop)
        for pair in pairs_of(len(block.margins))
    ]
    return {
        "n_labelled": block.n_labelled,
        "disagreement": np.mean(disagreements, axis=0),
        **{name: _mean_over_pairs(getattr(by_pair, name)) for name in (*MEASURES, *COUNTS)},
    }


def _mean_over_pairs(values: Any) -> Any:
    """Return the mean of `values`, of shape [iteration, pair], over the pairs that are not NaN."""
    if values.shape[1] == 1:
        return values[:, 0]
    return np.ma.masked_invalid(values.astype(float)).mean(axis=1).filled(np.nan)
