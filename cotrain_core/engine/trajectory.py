"""Runs an algorithm on a task, compiled where it can be, and scores the rows as it goes."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.committee import product_rule
from cotrain_core.engine import compiled
from cotrain_core.engine.score_block import ScoreBlock
from cotrain_core.features.task import Task


def trajectory(algorithm: Algorithm, task: Task) -> Iterator[ScoreBlock]:
    """Iterations 0 to `task.k`, or as many as there are."""
    plan = compiled.plan_of(algorithm, task)
    return general_trajectory(algorithm, task) if plan is None else compiled.run(plan, task)


def general_trajectory(algorithm: Algorithm, task: Task) -> Iterator[ScoreBlock]:
    for iteration in islice(algorithm.iterate(task), task.k + 1):
        yield _scored(iteration, task)


def _scored(iteration: Iteration, task: Task) -> ScoreBlock:
    by_member = []
    for member in iteration.members:
        parts = [member.scores[task.n_labelled :]]
        if len(task.source_rows) > task.n_training:
            held_aside = task.matrix(member.view, member.learner, held_aside=True)
            parts.append(member.model.scores(held_aside))
        by_member.append(np.concatenate(parts))
    combine = iteration.combine or product_rule(iteration.members, task.unlabelled)
    scores = np.array([*by_member, combine(by_member)]).transpose(0, 2, 1)
    if not np.isfinite(scores).all():
        raise FloatingPointError("a classifier gave scores that are not finite")
    if task.n_classes == 2:
        scores = scores[:, 1:] - scores[:, :1]
    return ScoreBlock(
        scores=np.ascontiguousarray(scores[None], dtype=np.float64),
        margins=np.array([member.learner.margins for member in iteration.members]),
        n_labelled=np.array([iteration.n_labelled or task.n_labelled + len(iteration.rows)]),
        n_taught=np.array([len(iteration.rows)]),
        rows=np.asarray(iteration.rows, dtype=np.int64),
        labels=np.asarray(iteration.labels, dtype=np.int64),
        teachers=iteration.teachers,
        stop_reason=iteration.stop_reason,
        iteration=lambda _: iteration,
    )
