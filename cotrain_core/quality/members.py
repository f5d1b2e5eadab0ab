"""Trains a classifier on each view of a split, on all of L and on its folds."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import Floats
from cotrain_core.engine.jobs import run_jobs, supervised_job
from cotrain_core.engine.measuring import compared_pairs
from cotrain_core.features.cross_validation import Fold, stratified_folds
from cotrain_core.features.task import Task

MAX_PAIRS = 6
MAX_HELD_OUT = 200  # rows of one fold


class Scores(NamedTuple):
    """One classifier's scores [row, class] for U and for other rows. Each row has a mean of 0."""

    unlabelled: Floats
    others: Floats


@dataclass(frozen=True, eq=False)
class Members:
    """The classifiers with which co-training would start. Each view is given by its position.

    Attributes:
        pairs: The views that are compared: those for which CA is counted, or a sample of them.
        folds: The folds of L, of which there may be none.
        on_all_of_l: By view, the scores of its classifier. The other rows are those held aside.
        by_fold: By view, the scores of each fold's classifier. The other rows are those held out.
    """

    pairs: list[tuple[int, int]]
    folds: list[Fold]
    on_all_of_l: dict[int, Scores]
    by_fold: dict[int, list[Scores]]

    @classmethod
    def trained_on(cls, task: Task) -> Self:
        """Return the members for the views of a task's split."""
        pairs = compared_pairs([task.holds_votes(view) for view in task.views])
        pairs = pairs[streams.thinning(len(pairs), MAX_PAIRS)]
        folds = [
            Fold(training, held_out[streams.thinning(len(held_out), MAX_HELD_OUT)])
            for training, held_out in stratified_folds(task.labels, task.seed, groups=task.groups)
        ]
        all_of_l = Fold(task.labelled, np.arange(task.n_training, len(task.source_rows)))
        on_all_of_l, by_fold = {}, {}
        for position in np.unique(pairs).tolist():
            view = task.views[position]
            learner = task.learner_of(view)
            jobs = [supervised_job(task, view, learner, fold) for fold in (all_of_l, *folds)]
            on_all_of_l[position], *by_fold[position] = (
                _centred(measured.last_scores, task.n_unlabelled) for measured in run_jobs(jobs)
            )
        return cls(
            [(first, second) for first, second in pairs.tolist()], folds, on_all_of_l, by_fold
        )


def _centred(scores: Floats, n_unlabelled: int) -> Scores:
    # Unlike a posterior, a centred score orders the rows alike whatever the bias toward any class.
    scores = scores - scores.mean(axis=1, keepdims=True)
    return Scores(scores[:n_unlabelled], scores[n_unlabelled:])
