"""RASCO (Wang, Luo and Zeng 2008): co-training of many classifiers on random subspaces."""

from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.relatives.sampling import subspace
from cotrain_core.algorithms.teaching_plan import Role, Teaching, TeachingPlan
from cotrain_core.component import check_count, check_range
from cotrain_core.features.task import Task


@dataclass(frozen=True)
class Rasco(Teaching):
    axes: ClassVar[frozenset[str]] = frozenset({"m", "k", "quota"})
    members: int = 8
    features: float = 0.5  # the share that each member sees

    def __post_init__(self) -> None:
        check_count("members", self.members, 2, 50)
        check_range("features", self.features, 1e-6, 1)

    def pickers(self, n_views: int) -> tuple[int, int]:
        return 2, 1

    def teaching_plan(self, task: Task) -> TeachingPlan:
        roles = tuple(
            Role(subspace(task, own, self.features), task.learner, member=own)
            for own in range(self.members)
        )
        # The committee takes as many rows as co-training's two classifiers would.
        return TeachingPlan(roles, (task.labelled,), (task.unlabelled,), together=2)
