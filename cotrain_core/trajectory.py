"""Runs an algorithm on a task, compiled where it can be, and scores the rows as it goes."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from cotrain_core import compiled
from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.committee import product
from cotrain_core.stretch import Stretch
from cotrain_core.task import Task


def trajectory(algorithm: Algorithm, task: Task) -> Iterator[Stretch]:
    """Iterations 0 to `task.k`, or as many as there are."""
    lesson = compiled.lesson_of(algorithm, task)
    return general_trajectory(algorithm, task) if lesson is None else compiled.run(lesson, task)


def general_trajectory(algorithm: Algorithm, task: Task) -> Iterator[Stretch]:
    for iteration in islice(algorithm.iterate(task), task.k + 1):
        yield _scored(iteration, task)


def _scored(iteration: Iteration, task: Task) -> Stretch:
    by_member = []
    for member in iteration.members:
        parts = [member.scores[task.n_labelled :]]
        if len(task.source_rows) > task.n_training:
            held_aside = task.matrix(member.view, member.learner, held_aside=True)
            parts.append(member.model.scores(held_aside))
        by_member.append(np.concatenate(parts))
    combine = iteration.combine or product(iteration.members, task.unlabelled)
    scores = np.array([*by_member, combine(by_member)]).transpose(0, 2, 1)
    if not np.isfinite(scores).all():
        raise FloatingPointError("a classifier gave scores that are not finite")
    if task.n_classes == 2:
        scores = scores[:, 1:] - scores[:, :1]
    return Stretch(
        scores=np.ascontiguousarray(scores[None], dtype=np.float64),
        margins=np.array([member.learner.margins for member in iteration.members]),
        n_labelled=np.array([iteration.n_labelled or task.n_labelled + len(iteration.rows)]),
        n_taught=np.array([len(iteration.rows)]),
        rows=np.asarray(iteration.rows, dtype=np.int64),
        labels=np.asarray(iteration.labels, dtype=np.int64),
        stop_reason=iteration.stop_reason,
        iteration=lambda _: iteration,
    )
