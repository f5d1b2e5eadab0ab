"""Co-training that teaches what the pupil is least sure of (Cao, Li and Lian 2003)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.co_training import CoTraining
from cotrain_core.algorithms.teaching_plan import Pool
from cotrain_core.arrays import Ints
from cotrain_core.component import check_count
from cotrain_core.features.task import Member, Task
from cotrain_core.scores import confidence, lead


@dataclass(frozen=True)
class UncertaintyReduction(CoTraining):
    axes: ClassVar[frozenset[str]] = CoTraining.axes - {"select"}
    shortlist: int = 5  # the teacher's surest rows, as a multiple of those that it may take

    def __post_init__(self) -> None:
        check_count("shortlist", self.shortlist, 1, 10_000)

    def pick(
        self,
        task: Task,
        member: Member,
        others: Sequence[Member],
        pool: Pool,
        label: int,
        count: int,
        draws: Iterator[float],
    ) -> Ints:
        if not count:
            return pool.take([])
        merit = lead(member.scores[pool.offered], label, margins=member.learner.margins)
        surest = np.argsort(-merit, kind="stable")[: self.shortlist * count]
        rows = pool.offered[surest]
        pupils = [confidence(other.scores[rows], margins=other.learner.margins) for other in others]
        return pool.take(surest[np.argsort(np.min(pupils, axis=0), kind="stable")[:count]])
