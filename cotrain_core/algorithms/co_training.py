"""Co-training proper: one classifier per view, one labelled set, one pool."""

from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.teaching_plan import Role, Teaching, TeachingPlan
from cotrain_core.features.task import Task


@dataclass(frozen=True)
class CoTraining(Teaching):
    """All train on L, then all pick into L (Blum and Mitchell; Shen et al., Figure 1)."""

    sequential: ClassVar[bool] = False

    def teaching_plan(self, task: Task) -> TeachingPlan:
        roles = tuple(Role(view, task.learner_of(view)) for view in task.views)
        return TeachingPlan(roles, (task.labelled,), (task.unlabelled,), self.sequential)


@dataclass(frozen=True)
class SequentialCoTraining(CoTraining):
    """The second classifier learns the first one's picks before it picks (Fader)."""

    sequential: ClassVar[bool] = True
