"""Runs one fit: makes its task, follows the algorithm, and measures it."""

from dataclasses import replace
from typing import Self

import numpy as np

from cotrain_core.features import Features
from cotrain_core.measures import Measures, Thresholds, measure
from cotrain_core.oracle import Oracle
from cotrain_core.task import Task, View
from cotrain_core.trajectory import trajectory
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.partition import Partition, partition
from cotrain_sweep.settings import Fit, Method, PartitionKey
from cotrain_sweep.store.schema import Reading


def thresholds_of(reading: Reading) -> list[Thresholds]:
    """Those at which a run's CA is stored; first the ones of `runs.ca`."""
    if reading.k is None:
        return []
    thresholds = [Thresholds("confidence", reading.alpha, reading.margin_alpha)]
    if reading.quantile_alpha:
        thresholds.append(Thresholds("quantile", reading.quantile_alpha))
    return thresholds


def last_iterations(readings: tuple[Reading, ...]) -> dict[Thresholds, int]:
    """How far these runs need CA at each of their thresholds."""
    last: dict[Thresholds, int] = {}
    for reading in readings:
        for thresholds in thresholds_of(reading):
            last[thresholds] = max(last.get(thresholds, 0), reading.k or 0)
    return last


class Workbench:
    """One partition, and all that its fits can share. It keeps the hidden labels from them."""

    def __init__(self, corpus: Corpus, rows: Partition, seed: int) -> None:
        self.corpus, self._seed = corpus, seed
        self._n_labelled, self._n_unlabelled = len(rows.labelled), len(rows.unlabelled)
        self._rows = np.concatenate(rows)
        self._labels = corpus.labels[self._rows]
        self._features: Features = corpus.features
        # The kernel works through whole columns. That needs no copy of the corpus, but is wasted
        # on rows outside the partition.
        if 2 * len(self._rows) < len(corpus.labels):
            self._features = corpus.features.subset(self._rows)
            self._rows = np.arange(len(self._rows))
        self._natural: dict[object, tuple[tuple[View, ...], View]] = {}
        self._splits: dict[object, tuple[View, ...]] = {}

    @classmethod
    def of(cls, corpus: Corpus, key: PartitionKey) -> Self:
        return cls(corpus, partition(corpus.labels, key.sizes, key.seed), key.seed)

    def _views(self, chosen: tuple[int, ...] | None) -> tuple[tuple[View, ...], View]:
        """The natural views, and all their columns together."""
        if chosen not in self._natural:
            views = chosen or range(len(self.corpus.view_names))
            whole = View(
                np.concatenate([self._features.columns_of(view) for view in sorted(views)])
            )
            self._natural[chosen] = tuple(View(self._features.columns_of(v)) for v in views), whole
        return self._natural[chosen]

    def task(self, method: Method, k: int) -> Task:
        n_handed = self._n_unlabelled if method.algorithm.component.is_ceiling else 0
        natural, whole = self._views(method.views)
        task = Task(
            features=self._features,
            source_rows=self._rows,
            labels=self._labels[: self._n_labelled + n_handed].copy(),
            n_unlabelled=self._n_unlabelled - n_handed,
            n_classes=len(self.corpus.classes),
            natural=natural,
            whole=whole,
            learner=method.learner.component,
            seed=self._seed,
            doc_length=method.doc_length or "raw",
            m=method.m or 1,
            k=k,
            quota=method.quota or "equal",
            pool=method.pool,
            select=method.select or "confident",
        )
        if method.algorithm.component.asks_oracle:
            task = replace(task, oracle=Oracle(self._labels[: task.n_training].take))
        if method.split is None:
            return task
        key = (method.split, method.views, method.learner, method.doc_length)
        if key not in self._splits:
            self._splits[key] = method.split.component.views(task)
        return replace(task, views=self._splits[key])

    def run(self, fit: Fit) -> Measures:
        """Its thresholds are in the order of `last_iterations(fit.readings)`."""
        task = self.task(fit.method, max(reading.k or 0 for reading in fit.readings))
        return measure(
            trajectory(fit.method.algorithm.component, task),
            hidden=self._labels[task.n_labelled : task.n_training],
            truth=self._labels[task.n_training :],
            n_labelled=task.n_labelled,
            n_classes=task.n_classes,
            thresholds=list(last_iterations(fit.readings)),
        )
