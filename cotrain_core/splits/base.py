"""The interface of a split."""

from abc import ABC, abstractmethod

from cotrain_core.component import Component, DataFacts
from cotrain_core.features.task import Task, View


class Split(Component, ABC):
    """A way to divide the features into views, one for each classifier."""

    def n_views(self, facts: DataFacts) -> int:
        """Return how many views it makes. The baselines need this to pick as many rows."""
        return 2

    @abstractmethod
    def views(self, task: Task) -> tuple[View, ...]:
        """Return views of the columns of `task.whole`. It may use L, U, the seed and the learner."""
