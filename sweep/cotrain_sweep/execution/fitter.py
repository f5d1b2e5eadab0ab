"""The fitter, which turns a partition's fits into the engine's jobs, and `run_fits`, which runs them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Floats
from cotrain_core.engine.jobs import Job, run_jobs
from cotrain_core.engine.measuring import Hidden, Measured, Wanted
from cotrain_core.features.cache import Cache
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.features.task import Task
from cotrain_core.forecast.forecaster import Forecaster, Request, signals_of_fits
from cotrain_core.measures.ca import Thresholds
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.method import Method
from cotrain_core.methods.task_builder import TaskBuilder
from cotrain_core.quality.estimates import estimated_quality
from cotrain_core.quality.members import Members
from cotrain_core.quality.truth import true_quality
from cotrain_sweep.plan.fits import FORECAST, VIEW_QUALITY, Fit, PartitionKey
from cotrain_sweep.plan.partitions import draw_partition


class Quality(NamedTuple):
    """The measures of a split's views by name: those from L and U, and those from the test labels."""

    estimated: dict[str, float]
    true: dict[str, float]


NO_QUALITY = Quality({}, {})


class FitResult(NamedTuple):
    """What one fit gives.

    Attributes:
        measured: Its measurements at each iteration. The counts of CA are in the order of
            `last_ca_iterations`, and the further measures are in the order of the fit's work.
        n_views: The number of views that its split made.
        majority_share: The share of the test rows that truly belong to their largest class.
        test_classes: The number of classes that truly occur among the test rows.
        signals: The forecast's signals by name, if the fit asks for them.
        quality: The quality of its views, if it asks for that.
    """

    measured: Measured
    n_views: int
    majority_share: float
    test_classes: int
    signals: dict[str, Floats]
    quality: Quality


class Fitter(TaskBuilder):
    """Makes the jobs of one partition's fits, which are measured against its hidden labels."""

    def __init__(
        self, corpus: Corpus, rows: Partition, seed: int, cache: Cache | None = None
    ) -> None:
        super().__init__(corpus, rows, seed, cache)
        self._qualities: dict[object, Quality] = {}

    @classmethod
    def for_partition(cls, corpus: Corpus, key: PartitionKey, cache: Cache | None = None) -> Self:
        """Draw the partition with this key from the corpus, and return its fitter."""
        return cls(corpus, draw_partition(corpus, key.sizes, key.seed), key.seed, cache)

    def job(self, fit: Fit) -> Job:
        """Return the job that runs a fit as far as its work needs."""
        algorithm, has_forecast = fit.method.algorithm.component, FORECAST in fit.work.measures
        labels = self.true_labels(algorithm)
        wanted = Wanted(
            hidden=Hidden(labels.unlabelled, labels.validation, labels.test),
            thresholds=list(last_ca_iterations(fit.work.readings)),
            measures=[named.component for named in fit.work.score_measures],
            predict_at=fit.work.final_iterations,
            votes_from=0 if has_forecast else None,
        )
        return Job(algorithm, self.task(fit.method, fit.work.k), wanted)

    def view_quality(self, method: Method, task: Task) -> Quality:
        """Return the quality of the views of a method's task. Its algorithm and picks play no part."""
        if len(task.views) < 2:
            return NO_QUALITY
        forms = tuple(task.form_of(task.learner_of(view)) for view in task.views)
        key = (
            method.split,
            method.views,
            method.learner,
            forms,
            task.n_labelled,
            task.n_unlabelled,
        )
        if key not in self._qualities:
            members = Members.trained_on(task)
            self._qualities[key] = Quality(
                estimated_quality(task, members), true_quality(members, self._labels.test)
            )
        return self._qualities[key]

    @cached_property
    def forecaster(self) -> Forecaster:
        """Return the forecaster of the partition's L and U."""
        return Forecaster(self)

    @cached_property
    def majority_share(self) -> float:
        """Return the share of the test rows that truly belong to their largest class."""
        return largest_class_share(self._labels.test)

    @cached_property
    def test_classes(self) -> int:
        """Return the number of classes that truly occur among the test rows."""
        return int(np.count_nonzero(np.bincount(self._labels.test)))


def run_fits(fits: Sequence[tuple[Fitter, Fit]]) -> list[FitResult]:
    """Run fits together, each by the fitter of its partition, and then their forecasts together."""
    jobs = [fitter.job(fit) for fitter, fit in fits]
    results = [
        FitResult(
            measured,
            len(job.task.views),
            fitter.majority_share,
            fitter.test_classes,
            signals={},
            quality=fitter.view_quality(fit.method, job.task)
            if VIEW_QUALITY in fit.work.measures
            else NO_QUALITY,
        )
        for (fitter, fit), job, measured in zip(fits, jobs, run_jobs(jobs), strict=True)
    ]
    requests, receivers = [], []
    for (fitter, fit), result in zip(fits, results, strict=True):
        if (k := fit.work.measures.get(FORECAST)) is not None:
            requests.append(Request(fitter.forecaster, fit.method, k, result.measured))
            receivers.append(result.signals)
    for receiver, signals in zip(receivers, signals_of_fits(requests), strict=True):
        receiver.update(signals)
    return results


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
