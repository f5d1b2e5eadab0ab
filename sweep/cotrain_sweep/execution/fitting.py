"""Runs one fit: makes its task, follows the algorithm, and measures it."""

from dataclasses import replace
from typing import Self

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.calibration import sharpness
from cotrain_core.arrays import Matrix
from cotrain_core.engine.measuring import Hidden, Measured, measure
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.oracle import Oracle
from cotrain_core.features.task import Task, View
from cotrain_core.measures.ca import Thresholds
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.plan.by_view import is_by_view
from cotrain_sweep.plan.fits import Fit, Method, PartitionKey, first_learners
from cotrain_sweep.plan.methods import hands_arrays
from cotrain_sweep.plan.partitions import Partition, partition
from cotrain_sweep.spec.axes import Reading

MOST_ROWS_SHARED, MOST_MATRICES_SHARED = 20_000, 24  # bound a worker's memory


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


class Fitter:
    """One partition, and all that its fits can share. It keeps the hidden labels from them."""

    def __init__(self, corpus: Corpus, rows: Partition, seed: int) -> None:
        self.corpus, self._seed = corpus, seed
        self._labels = Partition(*(corpus.labels[own] for own in rows))
        self._features, self._rows = corpus.features, rows
        # The kernel works through whole columns. That needs no copy of the corpus, but is wasted
        # on rows outside the partition.
        if 2 * len(used := np.concatenate(rows)) < len(corpus.labels):
            self._features = corpus.features.subset(used)
            ends = np.cumsum([len(own) for own in rows[:-1]])
            self._rows = Partition(*np.split(np.arange(len(used)), ends))
        self._natural: dict[object, tuple[tuple[View, ...], View]] = {}
        self._splits: dict[object, tuple[View, ...]] = {}
        self._matrices: dict[object, Matrix] = {}

    @classmethod
    def of(cls, corpus: Corpus, key: PartitionKey) -> Self:
        return cls(corpus, partition(corpus, key.sizes, key.seed), key.seed)

    def _views(self, method: Method) -> tuple[tuple[View, ...], View]:
        """The natural views, and all their columns together."""
        by_view = is_by_view(method.learner)
        if (key := (method.views, by_view and method.learner)) not in self._natural:
            views = self.corpus.views_in(method.views)
            columns = {view: self._features.columns_of(view) for view in views}
            learners = first_learners(method.learner) if by_view else [None] * len(views)
            self._natural[key] = (
                tuple(
                    View(columns[v], learner=own) for v, own in zip(views, learners, strict=True)
                ),
                View(np.concatenate([columns[view] for view in sorted(views)])),
            )
        return self._natural[key]

    def _shared(self, algorithm: Algorithm) -> dict[object, Matrix] | None:
        """Not for a user's algorithm, which might change a matrix, nor where L is enlarged."""
        is_own = type(algorithm).__module__.startswith("cotrain_core.")
        is_usual = not (algorithm.is_ceiling or algorithm.learns_validation)
        is_small = sum(map(len, self._rows)) <= MOST_ROWS_SHARED
        if len(self._matrices) > MOST_MATRICES_SHARED:
            self._matrices.clear()
        return self._matrices if is_own and is_usual and is_small else None

    def task(self, method: Method, k: int) -> Task:
        algorithm = method.algorithm.component
        rows, labels = (as_handed_to(algorithm, own) for own in (self._rows, self._labels))
        natural, whole = self._views(method)
        task = Task(
            features=self._features,
            source_rows=np.concatenate(rows),
            labels=labels.labelled.copy(),
            n_unlabelled=len(rows.unlabelled),
            n_classes=len(self.corpus.classes),
            natural=natural,
            whole=whole,
            learner=first_learners(method.learner)[0],
            seed=self._seed,
            k=k,
            arrays=hands_arrays(self.corpus, method.views, method.learner),
            oracle=Oracle(np.concatenate(labels[:2]).take) if algorithm.asks_oracle else None,
            shared=self._shared(algorithm),
            **dict(method.settings),
        )
        if method.split is None:
            return task
        key = (method.split, method.views, method.learner, task.form_of(task.learner))
        if key not in self._splits:
            self._splits[key] = method.split.component.views(task)
        return replace(task, views=self._splits[key])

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


def as_handed_to(algorithm: Algorithm, sets: Partition) -> Partition:
    """Two baselines get another set as part of L."""
    if not (algorithm.is_ceiling or algorithm.learns_validation):
        return sets
    name = "unlabelled" if algorithm.is_ceiling else "validation"
    more = getattr(sets, name)
    return sets._replace(labelled=np.concatenate([sets.labelled, more]), **{name: more[:0]})
