"""Co-training proper: one classifier for each view, one labelled set, and one pool."""

from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.teaching_plan import Role, Teaching, TeachingPlan
from cotrain_core.features.task import Task


@dataclass(frozen=True)
class CoTraining(Teaching):
    """Co-training (Blum and Mitchell 1998; Shen et al., Figure 1).

    In each round, a classifier for each view is trained on L. Then each in turn moves the m rows of
    each class that it is surest of from U to L.

    It gains little over self-training if the views make the same mistakes, and can lose accuracy
    if a view is weak, since a wrong label stays in L for good.
    """

    sequential: ClassVar[bool] = False

    def teaching_plan(self, task: Task) -> TeachingPlan:
        roles = tuple(Role(view, task.learner_of(view)) for view in task.views)
        return TeachingPlan(
            roles,
            labelled_sets=(task.labelled,),
            pools=(task.unlabelled,),
            sequential=self.sequential,
        )


@dataclass(frozen=True)
class SequentialCoTraining(CoTraining):
    """Co-training in which a classifier is retrained just before it picks (Fader 2008).

    So the second classifier has already learned the first one's picks of the same round. It fails
    where co-training does.
    """

    sequential: ClassVar[bool] = True
