"""Runs the fits from which the forecast's signals are computed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.recent.smoothed_ridge import SmoothedRidge
from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.features.cross_validation import Fold, held_out_rows, stratified_folds
from cotrain_core.forecast.probe import Probe
from cotrain_core.forecast.signals import Evidence, all_signals, judge_probabilities
from cotrain_core.learners.base import Learner
from cotrain_core.methods import defaults
from cotrain_core.methods.components import resolve
from cotrain_core.methods.method import Context, Method, built_in
from cotrain_core.methods.task_builder import TaskBuilder

N_FOLDS = 4


class Forecaster:
    """Computes the signals of any method on one L and U.

    It works on a copy of the corpus that has only the rows of L and U, and no labels of U.

    Args:
        corpus: The corpus.
        labelled: The rows of the corpus that form L.
        unlabelled: The rows that form U.
        seed: The seed of the folds and of the fits.
        groups: A number for each row of L, the same for rows that are copies of each other.

    Attributes:
        task_builder: Builds the tasks that have all of L.
    """

    def __init__(
        self,
        corpus: Corpus,
        labelled: Ints,
        unlabelled: Ints,
        seed: int,
        groups: Ints | None = None,
    ) -> None:
        self._labels = corpus.labels[labelled]
        self._seed = seed
        self._corpus = replace(
            corpus,
            features=corpus.features.subset(np.concatenate([labelled, unlabelled])),
            labels=np.append(self._labels, np.full(len(unlabelled), UNLABELLED)),
            parts=None,
        )
        self._context = Context(self._corpus, has_hidden_labels=False)
        folds = [
            _shuffled(fold, seed) for fold in stratified_folds(self._labels, seed, N_FOLDS, groups)
        ]
        self._held_out_labels = self._labels[held_out_rows(folds)]
        all_of_l = np.arange(len(labelled))
        self.task_builder = self._builder_for_fold(Fold(training=all_of_l, held_out=all_of_l[:0]))
        self._fold_builders = [self._builder_for_fold(fold) for fold in folds]
        self._probes: dict[tuple[Method, int], Probe] = {}

    def signals(self, method: Method, k: int) -> dict[str, Floats]:
        """Return each signal of `k` rounds of the method, by its name. A U of under 2 rows has none."""
        if self._corpus.n_unlabelled < 2:
            return {}
        supervised_point = method.point | {"algorithm": built_in(Algorithm, "supervised")}
        (supervised,) = self._context.methods(supervised_point)
        evidence = Evidence(
            fit=self._probe(method, k),
            supervised=self._probe(supervised, 0),
            reference=self._probe(self._on_all_views("supervised"), 0),
            judge=self._judge_probabilities,
            n_labelled=len(self._labels),
            held_out_labels=self._held_out_labels,
        )
        return all_signals(evidence)

    def _builder_for_fold(self, fold: Fold) -> TaskBuilder:
        """Return the builder of tasks in which the fold's held-out rows are the last of U."""
        unlabelled = np.arange(len(self._labels), len(self._corpus.labels))
        no_rows = unlabelled[:0]
        rows = Partition(fold.training, np.append(unlabelled, fold.held_out), no_rows, no_rows)
        return TaskBuilder(self._corpus, rows, self._seed)

    @cached_property
    def _judge_probabilities(self) -> Floats:
        probe = self._probe(self._on_all_views("smoothed-ridge"), 1)
        return judge_probabilities(probe, self._labels, self._held_out_labels)

    def _on_all_views(self, algorithm_name: str) -> Method:
        point = {
            "algorithm": built_in(Algorithm, algorithm_name),
            "learner": resolve(Learner, defaults.REFERENCE_LEARNER),
            "views": None,
        }
        return self._context.methods(point)[0]

    def _probe(self, method: Method, k: int) -> Probe:
        """Return the method's probe. Those of at most one round, as all baselines are, are kept."""
        algorithm = method.algorithm.component
        if isinstance(algorithm, SmoothedRidge):  # it has one round, and may be the judge itself
            k = min(k, 1)
        if (method, k) in self._probes:
            return self._probes[method, k]
        fold_tasks = [builder.task(method, k) for builder in self._fold_builders]
        probe = Probe.run(algorithm, self.task_builder.task(method, k), fold_tasks)
        if k <= 1:
            self._probes[method, k] = probe
        return probe


def _shuffled(fold: Fold, seed: int) -> Fold:
    """Shuffle the held-out rows. They come sorted by class, and a fit breaks ties by their order."""
    order = streams.permutation(seed, "order of a fold", len(fold.held_out))
    return fold._replace(held_out=fold.held_out[order])
