"""Self-training by a threshold on the posterior, as in scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.base import NO_PSEUDO_LABELS, Algorithm, Iteration
from cotrain_core.algorithms.calibration import cross_validated_factor, standardised
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY
from cotrain_core.component import check_range
from cotrain_core.features.task import Task
from cotrain_core.scores import predicted


@dataclass(frozen=True)
class ThresholdSelfTraining(Algorithm):
    """Self-training as in scikit-learn: every row whose posterior passes a threshold joins L.

    It depends on calibration. An overconfident learner takes nearly all of U at once, mistakes
    included, and a timid one takes nothing. Without quotas, one class can take over.

    Attributes:
        threshold: The posterior that a row's predicted class must exceed.
        calibrate: Whether to calibrate the scores first, by cross-validation on L. A learner that
            has only margins is always calibrated.
    """

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    threshold: float = 0.75
    calibrate: bool = False

    def __post_init__(self) -> None:
        check_range("threshold", self.threshold, 0, 1)

    def iterate(self, task: Task) -> Iterator[Iteration]:
        pool = task.unlabelled
        rows, labels = NO_PSEUDO_LABELS
        calibrate = self.calibrate or task.learner.margins
        factor = cross_validated_factor(task, task.whole, task.learner) if calibrate else None
        while True:
            member = task.train_with(task.whole, rows, labels)
            yield Iteration([member], rows, labels, stop_reason=None if len(pool) else POOL_EMPTY)
            scores = factor * standardised(member.scores, task) if factor else member.scores
            is_sure = softmax(scores, axis=1).max(axis=1)[pool] > self.threshold
            if not is_sure.any():
                return
            picked, pool = pool[is_sure], pool[~is_sure]
            rows, labels = np.append(rows, picked), np.append(labels, predicted(scores[picked]))
