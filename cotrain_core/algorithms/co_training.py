"""Co-training proper: one classifier per view, one labelled set, one pool."""

from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.teaching import Lesson, Role, Teaching
from cotrain_core.task import Task


@dataclass(frozen=True)
class CoTraining(Teaching):
    """All train on L, then all pick into L (Blum and Mitchell; Shen et al., Figure 1)."""

    sequential: ClassVar[bool] = False

    def lesson(self, task: Task) -> Lesson:
        roles = tuple(Role(view, task.learner) for view in task.views)
        return Lesson(roles, (task.labelled,), (task.unlabelled,), self.sequential)


@dataclass(frozen=True)
class SequentialCoTraining(CoTraining):
    """The second classifier learns the first one's picks before it picks (Fader)."""

    sequential: ClassVar[bool] = True
