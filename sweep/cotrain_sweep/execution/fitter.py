"""Runs one fit: makes its task, follows the algorithm, and measures it."""

from typing import Self

from cotrain_core.algorithms.calibration import sharpness
from cotrain_core.engine.measuring import Hidden, Measured, measure
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.ca import Thresholds
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.task_builder import TaskBuilder, as_handed_to
from cotrain_sweep.plan.fits import Fit, PartitionKey
from cotrain_sweep.plan.partitions import partition


def thresholds_of(reading: Reading) -> list[Thresholds]:
    """Those at which a run's CA is stored; first the ones of `runs.ca`."""
    if reading.k is None:
        return []
    thresholds = [Thresholds("confidence", reading.alpha, reading.margin_alpha)]
    if reading.quantile_alpha:
        thresholds.append(Thresholds("quantile", reading.quantile_alpha))
    if reading.calibrated_alpha:
        thresholds.append(Thresholds("calibrated", reading.calibrated_alpha))
    return thresholds


def last_iterations(readings: tuple[Reading, ...]) -> dict[Thresholds, int]:
    """How far these runs need CA at each of their thresholds."""
    last: dict[Thresholds, int] = {}
    for reading in readings:
        for thresholds in thresholds_of(reading):
            last[thresholds] = max(last.get(thresholds, 0), reading.k or 0)
    return last


class Fitter(TaskBuilder):
    """Runs the fits of one partition, and measures them against its hidden labels."""

    @classmethod
    def of(cls, corpus: Corpus, key: PartitionKey) -> Self:
        return cls(corpus, partition(corpus, key.sizes, key.seed), key.seed)

    def run(self, fit: Fit) -> tuple[Measured, int]:
        """With the number of views that its split made. Thresholds and measures are in the order
        of `last_iterations` and of the fit's work."""
        algorithm, task = fit.method.algorithm.component, self.task(fit.method, fit.work.k)
        measured = measure(
            trajectory(algorithm, task),
            Hidden(*as_handed_to(algorithm, self._labels)[1:]),
            task.n_labelled,
            task.n_classes,
            list(last_iterations(fit.work.readings)),
            [named.component for named in fit.work.of_scores],
            lambda member: sharpness(task, member.view, member.learner),
        )
        return measured, len(task.views)
