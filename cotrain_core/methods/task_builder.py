"""Makes the task that an algorithm is given, from a corpus, a partition and a method."""

from dataclasses import replace

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.arrays import Matrix
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.features.oracle import Oracle
from cotrain_core.features.task import Task, View
from cotrain_core.methods.method import Method, first_learners, hands_arrays
from cotrain_core.methods.view_learners import is_by_view

MOST_ROWS_SHARED, MOST_MATRICES_SHARED = 20_000, 24  # bound a worker's memory


class TaskBuilder:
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


def as_handed_to(algorithm: Algorithm, sets: Partition) -> Partition:
    """Two baselines get another set as part of L."""
    if not (algorithm.is_ceiling or algorithm.learns_validation):
        return sets
    name = "unlabelled" if algorithm.is_ceiling else "validation"
    more = getattr(sets, name)
    return sets._replace(labelled=np.concatenate([sets.labelled, more]), **{name: more[:0]})
