"""The loop of co-training and its close relatives, which differ only in who teaches whom."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.committee import mean_probability
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.task import Member, Task, View
from cotrain_core.learners.base import Learner
from cotrain_core.scores import lead, predicted

POOL_EMPTY = "pool-empty"
PICKING_AXES = frozenset({"m", "k", "quota", "pool", "select"})


@dataclass(frozen=True, eq=False)
class Role:
    """One classifier's part. Labelled sets and pools are named by their place in the `TeachingPlan`."""

    view: View
    learner: Learner
    trains_on: int = 0
    picks_from: int = 0
    teaches: int = 0
    member: int = 0  # a random learner gets another seed for each


@dataclass(frozen=True, eq=False)
class TeachingPlan:
    """Who teaches whom, when, and from which pool. Both loops, general and compiled, read it."""

    roles: tuple[Role, ...]
    labelled_sets: tuple[Ints, ...]
    pools: tuple[Ints, ...]
    sequential: bool = False  # each classifier is retrained just before it picks
    together: int = 0  # if set, they pick as one, by their mean probability, and so many quotas

    @property
    def combine(self) -> Callable[[Sequence[Floats]], Floats] | None:
        return mean_probability if self.together else None

    def entry_order(self, task: Task, pool: int) -> Ints:
        """The order in which a pool's rows are put on offer."""
        rows = self.pools[pool]
        if task.pool is None:
            return rows
        return rows[streams.permutation(task.seed, "pool", len(rows))]

    def draws(self, task: Task) -> Floats:
        """One random number for each pick that `select = "random"` can make."""
        if task.select != "random":
            return np.empty(0)
        return streams.uniform(task.seed, "select", sum(map(len, self.pools)))


class Pool:
    """Unlabelled rows: those on offer, in ascending order, and those waiting to be."""

    def __init__(self, waiting: Ints, size: int | None) -> None:
        self.offered = waiting[:0]
        self._waiting = waiting
        self._size = size or len(waiting)

    def __len__(self) -> int:
        return len(self.offered) + len(self._waiting)

    def top_up(self) -> None:
        entering, self._waiting = np.split(self._waiting, [self._size - len(self.offered)])
        self.offered = np.sort(np.concatenate([self.offered, entering]))

    def take(self, places: Ints | list[int]) -> Ints:
        rows = self.offered[places]
        self.offered = np.delete(self.offered, places)
        return rows

    def take_best(self, merit: Floats, count: int) -> Ints:
        """`merit` is that of each row on offer. Ties go to the lower row."""
        bar = np.partition(merit, -count)[-count] if 0 < count < len(merit) else -np.inf
        places = np.flatnonzero(~(merit < bar))
        return self.take(places[np.argsort(-merit[places], kind="stable")[:count]])


class Teaching(Algorithm):
    axes: ClassVar[frozenset[str]] = PICKING_AXES | {"split"}

    @abstractmethod
    def teaching_plan(self, task: Task) -> TeachingPlan: ...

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
        """Take up to `count` rows that `member` labels as `label` this round."""
        scores = member.scores.take(pool.offered, axis=0)
        if task.select == "confident":
            return pool.take_best(lead(scores, label, margins=member.learner.margins), count)
        places = np.flatnonzero(predicted(scores) == label).tolist()
        count = min(count, len(places))
        return pool.take([places.pop(int(next(draws) * len(places))) for _ in range(count)])

    def iterate(self, task: Task) -> Iterator[Iteration]:
        plan = self.teaching_plan(task)
        pools = [Pool(plan.entry_order(task, p), task.pool) for p in range(len(plan.pools))]
        draws = iter(plan.draws(task))
        picks = np.empty((0, 4), dtype=np.int64)  # row, label, labelled set, teacher

        for round_number in itertools.count():
            members = [train(task, plan, role, picks) for role in plan.roles]
            exhausted = not all(pools)
            yield Iteration(
                members,
                rows=picks[:, 0],
                labels=picks[:, 1],
                n_labelled=len(training_set(task, plan, plan.roles[0], picks)[0]),
                combine=plan.combine,
                stop_reason=POOL_EMPTY if exhausted else None,
                teachers=None if plan.together else picks[:, 3],
            )
            if exhausted:
                return
            for pool in pools:
                pool.top_up()
            quotas = task.picks_in_round(round_number)
            if plan.together:
                scores = mean_probability([member.scores for member in members])
                for label, count in enumerate(plan.together * quotas):
                    rows = pools[0].take_best(lead(scores[pools[0].offered], label), count)
                    picks = _with(picks, rows, label, 0, 0)
                continue
            for teacher, (role, member) in enumerate(zip(plan.roles, members, strict=True)):
                others = [other for other in members if other is not member]
                if plan.sequential and role is not plan.roles[0]:
                    member = train(task, plan, role, picks)
                for label in [*range(task.n_classes)] * task.turns:
                    rows = self.pick(
                        task, member, others, pools[role.picks_from], label, quotas[label], draws
                    )
                    picks = _with(picks, rows, label, role.teaches, teacher)


def _with(picks: Ints, rows: Ints, label: int, labelled_set: int, teacher: int) -> Ints:
    more = np.empty((len(rows), 4), dtype=np.int64)
    more[:, 0], more[:, 1:] = rows, (label, labelled_set, teacher)
    return np.concatenate([picks, more])


def training_set(task: Task, plan: TeachingPlan, role: Role, picks: Ints) -> tuple[Ints, Ints]:
    given = plan.labelled_sets[role.trains_on]
    rows, labels = picks[picks[:, 2] == role.trains_on, :2].T
    return np.concatenate([given, rows]), np.concatenate([task.labels[given], labels])


def train(task: Task, plan: TeachingPlan, role: Role, picks: Ints) -> Member:
    return task.train(
        role.view,
        *training_set(task, plan, role, picks),
        role.learner,
        role=role.trains_on,
        member=role.member,
    )
