"""The interface of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.component import Component
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner

NO_CHANGE = "no-change"  # why a fit stopped, if its algorithm simply ran out of iterations


def _none() -> Ints:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Iteration:
    """The classifiers after some number of rounds, and the rows of U that they were taught."""

    members: Sequence[Member]
    rows: Ints = field(default_factory=_none)
    labels: Ints = field(default_factory=_none)
    n_labelled: int | None = None  # the first member's training rows, if not L and all of `rows`
    combine: Callable[[Sequence[Floats]], Floats] | None = None  # default: `committee.product`
    stop_reason: str | None = None  # set if no round can follow
    teachers: Ints | None = None  # the member that picked each of `rows`, if one did

    @classmethod
    def each_taught(
        cls,
        task: Task,
        members: Sequence[Member],
        taught: Sequence[tuple[Ints, Ints]],
        combine: Callable[[Sequence[Floats]], Floats] | None = None,
    ) -> Self:
        """Where each member has been taught rows and labels of its own."""
        rows, labels = map(np.concatenate, zip(*taught, strict=True))
        return cls(members, rows, labels, task.n_labelled + len(taught[0][0]), combine)


class Algorithm(Component, ABC):
    axes: ClassVar[frozenset[str]] = frozenset({"split", "m", "k"})  # others are null for it
    # Its paired baselines besides `supervised` and `all-labels`
    baselines: ClassVar[tuple[str, ...]] = ("self-training", "no-exchange")
    asks_oracle: ClassVar[bool] = False
    # Its parameters that are learners, and bring the same baselines as the `learner` axis
    paired_learners: ClassVar[tuple[str, ...]] = ()
    is_ceiling: ClassVar[bool] = False  # it is handed U as part of L, with the true labels
    learns_validation: ClassVar[bool] = False  # the same for the validation set
    combines_views: ClassVar[bool] = False  # it takes views with learners of their own, unsplit

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        """Every learner that it trains, given the one on the `learner` axis."""
        return (first,)

    def pickers(self, n_views: int) -> tuple[int, int]:
        """How many classifiers pick m rows of a class in a round, and in how many turns."""
        if self.asks_oracle:
            return 1, 1
        return (n_views, n_views) if "split" in self.axes else (2, 2)

    def learner_refusal(self, learner: Learner) -> str | None:
        """Why it cannot work with this learner, if it cannot."""
        return None

    @abstractmethod
    def iterate(self, task: Task) -> Iterator[Iteration]:
        """Yield iteration 0, then one per round, for as long as anything changes.

        The caller stops asking after `task.k` rounds. Do not read `k`: a shorter run must be the
        beginning of a longer one.
        """
