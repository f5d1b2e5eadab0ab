"""Follows a fit that has no test set: its history, who was labelled when, and when to stop."""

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

SIGNALS = {"ca": "ca", "agreement": "disagreement"}


class StopRule(NamedTuple):
    on: str  # a key of SIGNALS
    threshold: float
    patience: int


@dataclass(frozen=True, eq=False)
class History:
    final: Iteration
    table: pd.DataFrame  # by iteration
    first_taught: Ints  # [row]: the iteration that first trained on it, or NEVER
    stop_reason: str | None  # None if it ran its k rounds


def follow(
    algorithm: Algorithm, task: Task, thresholds: Thresholds, rule: StopRule | None = None
) -> History:
    """The history is measured on the rows held aside or, if there are none, on the first U."""
    n_scored = len(task.source_rows) - task.n_labelled
    first = task.n_unlabelled if n_scored > task.n_unlabelled else 0
    first_taught = np.full(len(task.source_rows), NEVER)
    first_taught[: task.n_labelled] = 0
    pieces, start = [], 0
    for block in trajectory(algorithm, task):
        pieces.append(_history(block, first, n_scored, thresholds))
        n_steps, stop_reason, fired = len(block), block.stop_reason, NEVER
        if rule:
            signal = np.concatenate([piece[SIGNALS[rule.on]] for piece in pieces])
            fired = int(stopping_iteration(signal, rule.threshold, rule.patience))
            if fired != NEVER:
                n_steps, stop_reason = fired - start + 1, rule.on
        for step, n_taught in enumerate(block.n_taught[:n_steps], start):
            rows = block.rows[:n_taught]
            first_taught[rows[first_taught[rows] == NEVER]] = step
        start += n_steps
        if fired != NEVER:
            break
    if stop_reason is None and start <= task.k:
        stop_reason = NO_CHANGE
    columns = {
        name: np.concatenate([piece[name] for piece in pieces])[:start] for name in pieces[0]
    }
    history = pd.DataFrame({"iteration": np.arange(start), **columns})
    return History(block.iteration(n_steps - 1), history, first_taught, stop_reason)


def _history(block: ScoreBlock, first: int, last: int, thresholds: Thresholds) -> dict[str, Any]:
    votes, confidence = tally.judge(block.scores, block.margins, highest_bar([thresholds]))
    counts = certainty_counts(block, confidence, first, last, thresholds)
    by_pair = CollaborativeAbility(*np.moveaxis(counts, -1, 0))
    pairs = pairs_of(len(block.margins))
    differing = [tally.disagreement(votes.take([*pair, -1], axis=1), first, last) for pair in pairs]
    return {
        "n_labelled": block.n_labelled,
        "disagreement": np.mean(differing, axis=0),
        **{name: _mean_over_pairs(getattr(by_pair, name)) for name in (*MEASURES, *COUNTS)},
    }


def _mean_over_pairs(values: Any) -> Any:
    if values.shape[1] == 1:
        return values[:, 0]
    return np.ma.masked_invalid(values.astype(float)).mean(axis=1).filled(np.nan)
