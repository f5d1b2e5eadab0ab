"""Self-training as scikit-learn has it: every row that is sure enough is taken, for good."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.calibration import sharpness, standardised
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY
from cotrain_core.component import check_range
from cotrain_core.features.task import Task
from cotrain_core.scores import predicted


@dataclass(frozen=True)
class ThresholdSelfTraining(Algorithm):
    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    threshold: float = 0.75
    calibrate: bool = False  # margins, which are no probabilities, always are

    def __post_init__(self) -> None:
        check_range("threshold", self.threshold, 0, 1)

    def iterate(self, task: Task) -> Iterator[Iteration]:
        pool, rows, labels = task.unlabelled, task.labelled[:0], task.labels[:0]
        calibrate = self.calibrate or task.learner.margins
        factor = sharpness(task, task.whole, task.learner) if calibrate else None
        while True:
            member = task.train_with(task.whole, rows, labels)
            yield Iteration([member], rows, labels, stop_reason=None if len(pool) else POOL_EMPTY)
            scores = factor * standardised(member.scores, task) if factor else member.scores
            is_sure = softmax(scores, axis=1).max(axis=1)[pool] > self.threshold
            if not is_sure.any():
                return
            rows = np.append(rows, pool[is_sure])
            labels, pool = np.append(labels, predicted(scores[pool[is_sure]])), pool[~is_sure]
