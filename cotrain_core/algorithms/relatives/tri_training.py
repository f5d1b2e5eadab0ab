"""Tri-training (Zhou and Li 2005): what two classifiers agree on, the third may learn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.committee import Vote
from cotrain_core.algorithms.relatives.sampling import bootstrap, sample
from cotrain_core.features.task import Task
from cotrain_core.scores import predicted


def rows_allowed(error: float, n_agreed: int, last_error: float, last_size: int) -> int:
    """How many agreed rows may be learned: more than last time, with fewer wrong ones. 0 if none."""
    if error >= last_error:
        return 0
    last_size = last_size or math.floor(error / (last_error - error) + 1)
    if n_agreed <= last_size:
        return 0
    if error * n_agreed < last_error * last_size:
        return n_agreed
    if last_size > error / (last_error - error):
        return math.ceil(last_error * last_size / error - 1)
    return 0


@dataclass(frozen=True)
class TriTraining(Algorithm):
    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()

    def iterate(self, task: Task) -> Iterator[Iteration]:
        bags = [bootstrap(task, own) for own in range(3)]
        members = [
            task.train(task.whole, bag, task.labels[bag], member=n) for n, bag in enumerate(bags)
        ]
        errors, taught = [0.5] * 3, [(task.labelled[:0], task.labels[:0])] * 3
        for number in count():
            yield Iteration.each_taught(task, members, taught, Vote(np.ones(3)))
            votes = [predicted(member.scores) for member in members]
            before = members
            members = list(members)
            for own in range(3):
                said, agree = votes[own - 1], votes[own - 1] == votes[own - 2]
                checked = task.labelled[agree[task.labelled]]
                error = (
                    float(np.mean(said[checked] != task.labels[checked])) if len(checked) else 0.5
                )
                rows = task.unlabelled[agree[task.unlabelled]]
                if size := rows_allowed(error, len(rows), errors[own], len(taught[own][0])):
                    rows = sample(task, f"round {number} member {own}", rows, size)
                    errors[own], taught[own] = error, (rows, said[rows])
                    members[own] = task.train_with(task.whole, *taught[own], member=own)
            if members == before:
                return
