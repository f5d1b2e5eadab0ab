"""The fitter, which runs one fit: it makes the task, follows the algorithm, and measures it."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cotrain_core.algorithms.calibration import cross_validated_factor
from cotrain_core.engine.measuring import Hidden, Measured, measure
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.ca import Thresholds
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.task_builder import TaskBuilder
from cotrain_sweep.plan.fits import Fit, PartitionKey
from cotrain_sweep.plan.partitions import draw_partition


class FitResult(NamedTuple):
    """What one fit gives.

    Attributes:
        measured: Its measurements at each iteration. The counts of CA are in the order of
            `last_ca_iterations`, and the further measures are in the order of the fit's work.
        n_views: The number of views that its split made.
        majority_share: The share of the test rows that truly belong to their largest class.
        test_classes: The number of classes that truly occur among the test rows.
    """

    measured: Measured
    n_views: int
    majority_share: float
    test_classes: int


class Fitter(TaskBuilder):
    """Runs the fits of one partition, and measures them against its hidden labels."""

    @classmethod
    def for_partition(cls, corpus: Corpus, key: PartitionKey) -> Self:
        """Draw the partition with this key from the corpus, and return its fitter."""
        return cls(corpus, draw_partition(corpus, key.sizes, key.seed), key.seed)

    def run(self, fit: Fit) -> FitResult:
        """Run a fit as far as its work needs, and return its measurements."""
        algorithm = fit.method.algorithm.component
        task = self.task(fit.method, fit.work.k)
        labels = self.true_labels(algorithm)
        measured = measure(
            trajectory(algorithm, task),
            Hidden(labels.unlabelled, labels.validation, labels.test),
            task.n_labelled,
            task.n_classes,
            list(last_ca_iterations(fit.work.readings)),
            [named.component for named in fit.work.score_measures],
            lambda member: cross_validated_factor(task, member.view, member.learner),
            predict_at=fit.work.final_iterations,
        )
        return FitResult(measured, len(task.views), self._majority_share, self._test_classes)

    @cached_property
    def _majority_share(self) -> float:
        return largest_class_share(self._labels.test)

    @cached_property
    def _test_classes(self) -> int:
        return int(np.count_nonzero(np.bincount(self._labels.test)))


def largest_class_share(classes: NDArray[np.integer[Any]]) -> float:
    """Return the share of `classes` that are the commonest class."""
    return int(np.bincount(classes).max()) / len(classes)


def ca_thresholds(reading: Reading) -> list[Thresholds]:
    """Return the thresholds at which a run's CA is stored. The first are those of `runs.ca`."""
    if reading.k is None:  # A run without rounds has no CA.
        return []
    thresholds = [Thresholds("confidence", reading.alpha, reading.margin_alpha)]
    if reading.quantile_alpha:
        thresholds.append(Thresholds("quantile", reading.quantile_alpha))
    if reading.calibrated_alpha:
        thresholds.append(Thresholds("calibrated", reading.calibrated_alpha))
    return thresholds


def last_ca_iterations(readings: tuple[Reading, ...]) -> dict[Thresholds, int]:
    """Return, for each of these runs' thresholds, the last iteration at which one needs CA."""
    last_iterations: dict[Thresholds, int] = {}
    for reading in readings:
        for thresholds in ca_thresholds(reading):
            last_iterations[thresholds] = max(last_iterations.get(thresholds, 0), reading.k or 0)
    return last_iterations
