"""Co-Testing (Muslea, Minton and Knoblock 2000): ask for the labels on which the views disagree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY
from cotrain_core.arrays import Ints
from cotrain_core.component import DataFacts
from cotrain_core.features.task import Member, Task
from cotrain_core.scores import confidence, predicted


@dataclass(frozen=True)
class RandomLabelling(Algorithm):
    """Co-Testing's baseline: the same classifiers and m questions a round, asked at random."""

    axes: ClassVar[frozenset[str]] = frozenset({"split", "m", "k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    asks_oracle: ClassVar[bool] = True

    def refusal(self, facts: DataFacts) -> str | None:
        return None if facts.has_hidden_labels else "it asks for labels of U, which are not known"

    def questions(self, members: Sequence[Member], shuffled: Ints) -> Ints:
        """The rows worth asking about, best first."""
        return shuffled

    def iterate(self, task: Task) -> Iterator[Iteration]:
        if task.oracle is None and task.n_unlabelled:
            raise ValueError("Expected an oracle, to ask for the labels of unlabelled rows.")
        asked = answers = np.empty(0, dtype=np.int64)
        while True:
            members = [task.train_with(view, asked, answers) for view in task.views]
            pool = np.setdiff1d(task.unlabelled, asked)
            n_labelled = task.n_labelled + (task.oracle.n_asked if task.oracle else 0)
            yield Iteration(
                members, asked, answers, n_labelled, stop_reason=None if len(pool) else POOL_EMPTY
            )
            shuffled = pool[streams.permutation(task.seed, f"questions {len(asked)}", len(pool))]
            rows = self.questions(members, shuffled)[: task.m]
            if not len(rows) or task.oracle is None:
                return
            asked, answers = np.append(asked, rows), np.append(answers, task.oracle(rows))


@dataclass(frozen=True)
class CoTesting(RandomLabelling):
    baselines: ClassVar[tuple[str, ...]] = ("random-labelling",)
    # Among the rows in contention: any; where even the least sure view is surest; or where the
    # views are most alike in how sure they are.
    strategy: Literal["naive", "aggressive", "conservative"] = "naive"

    def __post_init__(self) -> None:
        if self.strategy not in ("naive", "aggressive", "conservative"):
            raise ValueError(
                f"strategy must be naive, aggressive or conservative, got {self.strategy!r}"
            )

    def questions(self, members: Sequence[Member], shuffled: Ints) -> Ints:
        votes = np.array([predicted(member.scores[shuffled]) for member in members])
        contention: Ints = shuffled[np.ptp(votes, axis=0) > 0]
        if self.strategy == "naive" or not len(contention):
            return contention
        sure = np.array(
            [confidence(m.scores[contention], margins=m.learner.margins) for m in members]
        )
        cost = -sure.min(axis=0) if self.strategy == "aggressive" else np.ptp(sure, axis=0)
        return contention[np.argsort(cost, kind="stable")]
