"""Probes methods on L and U, for the signals that foretell their gain."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.calibration import folds_of, with_copies
from cotrain_core.algorithms.recent.smoothed_ridge import SmoothedRidge
from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.forecast.probe import FOLDS, Probe
from cotrain_core.forecast.signals import Evidence, judge_probabilities, signals
from cotrain_core.learners.base import Learner
from cotrain_core.methods import defaults
from cotrain_core.methods.components import resolve
from cotrain_core.methods.method import Context, Method, built_in
from cotrain_core.methods.task_builder import TaskBuilder


class Forecaster:
    """It has a corpus of its own: L and U alone, without the labels of U."""

    def __init__(
        self,
        corpus: Corpus,
        labelled: Ints,
        unlabelled: Ints,
        seed: int,
        groups: Ints | None = None,
    ) -> None:
        """`groups` has a number for each labelled row, the same for copies of one text."""
        self._labels = labels = corpus.labels[labelled]
        known = replace(
            corpus,
            features=corpus.features.subset(np.concatenate([labelled, unlabelled])),
            labels=np.append(labels, np.full(len(unlabelled), UNLABELLED)),
            parts=None,
        )
        given, pool = np.split(np.arange(len(known.labels)), [len(labels)])
        # Shuffled, as ties between rows go by their order, which would tell their classes.
        folds = [
            fold[streams.permutation(seed, "order of a fold", len(fold))]
            for fold in folds_of(labels, seed, FOLDS, groups)
        ]
        self._truth = labels[np.concatenate([given[:0], *folds])]

        def without(fold: Ints) -> TaskBuilder:
            rows = Partition(
                np.delete(given, with_copies(fold, groups)),
                np.append(pool, fold),
                pool[:0],
                pool[:0],
            )
            return TaskBuilder(known, rows, seed)

        self.whole, *self._folds = map(without, [given[:0], *folds])
        self._context = Context(known, has_hidden_labels=False)
        self._probes: dict[tuple[Method, int], Probe] = {}

    def signals(self, method: Method, k: int) -> dict[str, Floats]:
        """By name, each over the iterations. With too small a U there are none."""
        if self._context.corpus.n_unlabelled < 2:
            return {}
        return signals(self.evidence(method, k))

    def evidence(self, method: Method, k: int) -> Evidence:
        supervised = built_in(Algorithm, "supervised")
        (own,) = self._context.methods(method.point | {"algorithm": supervised})
        return Evidence(
            fit=self._probe(method, k),
            supervised=self._probe(own, 0),
            reference=self._probe(self._on_all_views("supervised"), 0),
            judge=self._judge,
            labels=self._labels,
            truth=self._truth,
        )

    @cached_property
    def _judge(self) -> Floats:
        probe = self._probe(self._on_all_views("smoothed-ridge"), 1)
        return judge_probabilities(probe, self._labels, self._truth)

    def _on_all_views(self, algorithm: str) -> Method:
        point = {
            "algorithm": built_in(Algorithm, algorithm),
            "learner": resolve(Learner, defaults.REFERENCE_LEARNER),
            "views": None,
        }
        return self._context.methods(point)[0]

    def _probe(self, method: Method, k: int) -> Probe:
        algorithm = method.algorithm.component
        k = min(k, 1) if isinstance(algorithm, SmoothedRidge) else k  # its only round
        if (method, k) in self._probes:
            return self._probes[method, k]
        folds = [fitter.task(method, k) for fitter in self._folds]
        probe = Probe.of(algorithm, self.whole.task(method, k), folds)
        if k <= 1:  # as are those that other fits are compared with
            self._probes[method, k] = probe
        return probe
