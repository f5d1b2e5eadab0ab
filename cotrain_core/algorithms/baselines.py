"""What co-training is compared with."""

from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.teaching_plan import PICKING_AXES, Role, Teaching, TeachingPlan
from cotrain_core.component import DataFacts
from cotrain_core.features.task import Task


@dataclass(frozen=True)
class SelfTraining(Teaching):
    """One classifier, on all features, picks for itself."""

    axes: ClassVar[frozenset[str]] = PICKING_AXES
    baselines: ClassVar[tuple[str, ...]] = ()

    def teaching_plan(self, task: Task) -> TeachingPlan:
        return TeachingPlan((Role(task.whole, task.learner),), (task.labelled,), (task.unlabelled,))


@dataclass(frozen=True)
class Supervised(SelfTraining):
    """One classifier on all features, or each view's own learner combined; and no rounds."""

    axes: ClassVar[frozenset[str]] = frozenset()
    combines_views: ClassVar[bool] = True

    def teaching_plan(self, task: Task) -> TeachingPlan:
        views = task.natural if task.natural[0].learner else (task.whole,)
        roles = tuple(Role(view, task.learner_of(view)) for view in views)
        return TeachingPlan(roles, (task.labelled,), (task.unlabelled,))


@dataclass(frozen=True)
class WithValidation(Supervised):
    """What the labels of the validation set would have been worth in L."""

    learns_validation: ClassVar[bool] = True

    def refusal(self, facts: DataFacts) -> str | None:
        return None if facts.has_validation else "there is no validation set"


@dataclass(frozen=True)
class AllLabels(Supervised):
    """Supervised learning as if all of U had been labelled too."""

    is_ceiling: ClassVar[bool] = True

    def refusal(self, facts: DataFacts) -> str | None:
        return None if facts.has_hidden_labels else "the true labels of U are not known"


@dataclass(frozen=True)
class NoExchange(Teaching):
    """Each view self-trains on its own copy of L and U. They meet only to predict."""

    baselines: ClassVar[tuple[str, ...]] = ()

    def teaching_plan(self, task: Task) -> TeachingPlan:
        roles = tuple(
            Role(view, task.learner_of(view), trains_on=own, picks_from=own, teaches=own)
            for own, view in enumerate(task.views)
        )
        return TeachingPlan(roles, (task.labelled,) * len(roles), (task.unlabelled,) * len(roles))
