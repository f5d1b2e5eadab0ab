"""Makes the task that an algorithm is given, from a corpus, a partition and a method."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.arrays import Matrix
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.features.task import Oracle, Task, View
from cotrain_core.methods.method import Method
from cotrain_core.methods.view_learners import is_by_view, unpack_learners

# These bound the memory that a worker spends on matrices shared between tasks.
MOST_ROWS_SHARED = 20_000
MOST_MATRICES_SHARED = 24


class _UnsplitViews(NamedTuple):
    natural: tuple[View, ...]
    whole: View


class TaskBuilder:
    """Makes the tasks of one partition, which never hold its hidden labels.

    Tasks from one builder share their views, splits and matrices, so each is computed only once.
    """

    def __init__(self, corpus: Corpus, rows: Partition, seed: int) -> None:
        self.corpus = corpus
        self._seed = seed
        self._labels = Partition(*(corpus.labels[row_set] for row_set in rows))
        self._features, self._rows = corpus.features, rows
        # The compiled kernel works through whole columns, which is wasted on rows outside the
        # partition. So a partition of under half the corpus gets a copy of its rows.
        used_rows = np.concatenate(rows)
        if 2 * len(used_rows) < len(corpus.labels):
            self._features = corpus.features.subset(used_rows)
            ends = np.cumsum([len(row_set) for row_set in rows[:-1]])
            self._rows = Partition(*np.split(np.arange(len(used_rows)), ends))
        self._unsplit: dict[object, _UnsplitViews] = {}
        self._splits: dict[object, tuple[View, ...]] = {}
        self._matrices: dict[object, Matrix] = {}

    def task(self, method: Method, k: int) -> Task:
        """Return the task of running `method` on this partition for `k` rounds."""
        algorithm = method.algorithm.component
        rows = as_handed_to(algorithm, self._rows)
        labels = self.true_labels(algorithm)
        unsplit = self._unsplit_views(method)
        oracle = None
        if algorithm.asks_oracle:
            oracle = Oracle(np.concatenate([labels.labelled, labels.unlabelled]).take)
        task = Task(
            features=self._features,
            source_rows=np.concatenate(rows),
            labels=labels.labelled.copy(),
            n_unlabelled=len(rows.unlabelled),
            n_classes=len(self.corpus.classes),
            natural=unsplit.natural,
            whole=unsplit.whole,
            learner=unpack_learners(method.learner)[0],
            seed=self._seed,
            k=k,
            oracle=oracle,
            shared=self._shared_matrices(algorithm),
            **dict(method.settings),
        )
        if method.split is None:
            return task
        form = task.form_of(task.learner)
        key = (method.split, method.views, method.learner, form, task.n_unlabelled)
        if key not in self._splits:
            self._splits[key] = method.split.component.views(task)
        return replace(task, views=self._splits[key])

    def true_labels(self, algorithm: Algorithm) -> Partition:
        """Return the labels of each set of rows in this algorithm's tasks, to measure a fit with."""
        return as_handed_to(algorithm, self._labels)

    def _unsplit_views(self, method: Method) -> _UnsplitViews:
        """Return the method's natural views, and one view of all their columns."""
        learner_by_view = method.learner if is_by_view(method.learner) else None
        key = (method.views, learner_by_view)
        if key not in self._unsplit:
            views = self.corpus.views_in(method.views)
            columns = {view: self._features.view_columns(view) for view in views}
            learners = unpack_learners(learner_by_view) if learner_by_view else [None] * len(views)
            natural = tuple(
                View(columns[view], learner=learner)
                for view, learner in zip(views, learners, strict=True)
            )
            whole = View(np.concatenate([columns[view] for view in sorted(views)]))
            self._unsplit[key] = _UnsplitViews(natural, whole)
        return self._unsplit[key]

    def _shared_matrices(self, algorithm: Algorithm) -> dict[object, Matrix] | None:
        """Return the cache of matrices, or None if this algorithm's task must not use it."""
        if len(self._matrices) > MOST_MATRICES_SHARED:
            self._matrices.clear()
        # A user's algorithm might change a matrix in place.
        is_built_in = type(algorithm).__module__.startswith("cotrain_core.")
        has_other_rows = (
            algorithm.is_ceiling or algorithm.learns_validation or algorithm.forgoes_unlabelled
        )
        is_small = sum(map(len, self._rows)) <= MOST_ROWS_SHARED
        return self._matrices if is_built_in and is_small and not has_other_rows else None


def as_handed_to(algorithm: Algorithm, sets: Partition) -> Partition:
    """Return a partition's rows, or their labels, as this algorithm gets them.

    `all-labels` gets U as part of L, and `supervised-with-validation` gets the validation set.
    `without-unlabelled` gets no U.
    """
    if algorithm.is_ceiling:
        labelled = np.concatenate([sets.labelled, sets.unlabelled])
        return sets._replace(labelled=labelled, unlabelled=sets.unlabelled[:0])
    if algorithm.learns_validation:
        labelled = np.concatenate([sets.labelled, sets.validation])
        return sets._replace(labelled=labelled, validation=sets.validation[:0])
    if algorithm.forgoes_unlabelled:
        return sets._replace(unlabelled=sets.unlabelled[:0])
    return sets
