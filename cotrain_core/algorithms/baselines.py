"""What co-training is compared with."""

from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.teaching import PICKING_AXES, Lesson, Role, Teaching
from cotrain_core.component import DataFacts
from cotrain_core.task import Task


@dataclass(frozen=True)
class SelfTraining(Teaching):
    """One classifier, on all features, picks for itself."""

    axes: ClassVar[frozenset[str]] = PICKING_AXES
    baselines: ClassVar[tuple[str, ...]] = ()

    def lesson(self, task: Task) -> Lesson:
        return Lesson((Role(task.whole, task.learner),), (task.labelled,), (task.unlabelled,))


@dataclass(frozen=True)
class Supervised(SelfTraining):
    """One classifier, on all features, and no rounds."""

    axes: ClassVar[frozenset[str]] = frozenset()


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

    def lesson(self, task: Task) -> Lesson:
        roles = tuple(
            Role(view, task.learner, trains_on=own, picks_from=own, teaches=own)
            for own, view in enumerate(task.views)
        )
        return Lesson(roles, (task.labelled,) * len(roles), (task.unlabelled,) * len(roles))
