"""The interface of a split."""

from abc import ABC, abstractmethod

from cotrain_core.component import Component, DataFacts
from cotrain_core.features.task import Task, View


class Split(Component, ABC):
    def n_views(self, facts: DataFacts) -> int:
        """How many views it makes. Baselines that pick need to know before any fit."""
        return 2

    @abstractmethod
    def views(self, task: Task) -> tuple[View, ...]:
        """Divide the columns of `task.whole`. It may look at L, U, the seed and the learner."""
