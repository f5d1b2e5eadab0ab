"""The interface of a split."""

from abc import ABC, abstractmethod

from cotrain_core.component import Component
from cotrain_core.task import Task, View


class Split(Component, ABC):
    @abstractmethod
    def views(self, task: Task) -> tuple[View, ...]:
        """Divide the columns of `task.whole`. It may look at L, U, the seed and the learner."""
