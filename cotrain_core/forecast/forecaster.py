"""Runs the fits from which the forecast's signals are computed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from cotrain_core import streams
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.jobs import Job, run_jobs
from cotrain_core.engine.measuring import Measured, Wanted
from cotrain_core.features.cross_validation import Fold, held_out_rows, stratified_folds
from cotrain_core.forecast.judge import Judgement, judge_unlabelled
from cotrain_core.forecast.probe import Predictions, Probe
from cotrain_core.forecast.signals import Evidence, all_signals
from cotrain_core.learners.base import Learner
from cotrain_core.methods import defaults
from cotrain_core.methods.components import NamedComponent, resolve
from cotrain_core.methods.method import Context, Method, built_in
from cotrain_core.methods.task_builder import TaskBuilder
from cotrain_core.methods.view_rules import joinable_views

N_FOLDS = 4


class Forecaster:
    """Computes the signals of any method on one L and U. Its tasks have no label of U, and no test set.

    Args:
        builder: The builder of the partition's tasks.
        groups: A number for each row of L, the same for rows that are copies of each other.

    Attributes:
        task_builder: Builds the tasks that have all of L.
        kept_probes: The probes that other methods may need too, by their method and k.
    """

    def __init__(self, builder: TaskBuilder, groups: Ints | None = None) -> None:
        self._context = Context(builder.corpus, has_hidden_labels=False)
        folds = stratified_folds(builder.labels, builder.seed, N_FOLDS, groups)
        folds = [_shuffled(fold, builder.seed) for fold in folds]
        self._held_out_labels = builder.labels[held_out_rows(folds)]
        all_of_l = np.arange(len(builder.labels))
        self.task_builder = builder.for_fold(Fold(training=all_of_l, held_out=all_of_l[:0]))
        self._fold_builders = [builder.for_fold(fold) for fold in folds]
        self._groups = groups
        self._reference = self._reference_method()
        self.kept_probes: dict[tuple[Method, int], Probe] = {}

    def signals(self, method: Method, k: int) -> dict[str, Floats]:
        """Return each signal of `k` rounds of the method, by its name.

        There are none if a class has no label, if U has under 2 rows, or if the corpus has only
        votes and strings, which the judge cannot read.
        """
        return signals_of_fits([Request(self, method, k)])[0]

    def probes_needed(self, method: Method, k: int) -> list["_ProbeKey"]:
        """Return the probes behind a method's signals: its own, and its two baselines'."""
        builder, corpus = self.task_builder, self._context.corpus
        has_features = joinable_views(corpus, corpus.views_in(None))
        has_every_class = len(np.unique(builder.labels)) == len(corpus.classes)
        if builder.n_unlabelled < 2 or not has_every_class or not has_features:
            return []
        supervised_point = method.point | {"algorithm": built_in(Algorithm, "supervised")}
        (supervised,) = self._context.methods(supervised_point)
        needed = [(method, k), (supervised, 0), (self._reference, 0)]
        return [_ProbeKey(self, *probe) for probe in needed]

    def jobs(self, method: Method, k: int, *, with_all_of_l: bool) -> list[Job]:
        """Return a probe's fit on each fold and, if asked, last its fit on all of L."""
        algorithm = method.algorithm.component
        of_fold = Wanted(votes_from=self.task_builder.n_unlabelled)
        jobs = [Job(algorithm, builder.task(method, k), of_fold) for builder in self._fold_builders]
        if with_all_of_l:
            jobs.append(Job(algorithm, self.task_builder.task(method, k), Wanted(votes_from=0)))
        return jobs

    def probe(
        self, method: Method, k: int, by_fold: Sequence[Measured], on_all_of_l: Measured
    ) -> Probe:
        """Return the probe that these fits make. One without rounds goes into `kept_probes`."""
        unlabelled = Predictions.for_unlabelled(on_all_of_l, self.task_builder.n_unlabelled, k)
        parts = [Predictions.for_fold(measured, len(unlabelled.votes)) for measured in by_fold]
        probe = Probe(unlabelled, Predictions.concatenate(parts) if parts else None)
        if k == 0:
            self.kept_probes[method, k] = probe
        return probe

    def signals_from(self, fit: Probe, supervised: Probe, reference: Probe) -> dict[str, Floats]:
        """Return the signals, given the probes that `probes_needed` names."""
        n_labelled = len(self.task_builder.labels)
        return all_signals(
            Evidence(fit, supervised, reference, self.judgement, n_labelled, self._held_out_labels)
        )

    @cached_property
    def judgement(self) -> Judgement:
        """Return the judge's probabilities, which all methods share."""
        task = self.task_builder.task(self._reference, 0)
        return judge_unlabelled(replace(task, groups=self._groups), N_FOLDS)

    def _reference_method(self) -> Method:
        corpus = self._context.corpus
        without_strings = tuple(
            view for view in corpus.views_in(None) if view not in corpus.features.raw
        )
        point = {
            "algorithm": built_in(Algorithm, "supervised"),
            "learner": _reference_learner(),
            "views": without_strings if corpus.features.raw else None,
        }
        return self._context.methods(point)[0]


class _ProbeKey(NamedTuple):
    forecaster: Forecaster
    method: Method
    k: int


class Request(NamedTuple):
    """A request for the signals of `k` rounds of a method.

    `measured` is its fit on all of L, with all votes, if that has been run.
    """

    forecaster: Forecaster
    method: Method
    k: int
    measured: Measured | None = None


def signals_of_fits(requests: Sequence[Request]) -> list[dict[str, Floats]]:
    """Return the signals of each request. All their folds are run together, as lanes where they can."""
    needs = [request.forecaster.probes_needed(request.method, request.k) for request in requests]
    already_run = {
        keys[0]: request.measured for keys, request in zip(needs, requests, strict=True) if keys
    }
    probes, jobs_by_probe = {}, {}
    for key in dict.fromkeys(chain.from_iterable(needs)):
        forecaster, method, k = key
        if (method, k) in forecaster.kept_probes:
            probes[key] = forecaster.kept_probes[method, k]
        else:
            jobs_by_probe[key] = forecaster.jobs(method, k, with_all_of_l=not already_run.get(key))

    results = iter(run_jobs(list(chain.from_iterable(jobs_by_probe.values()))))
    for key, jobs in jobs_by_probe.items():
        by_fold = [next(results) for _ in jobs]
        on_all_of_l = already_run.get(key) or by_fold.pop()
        probes[key] = key.forecaster.probe(key.method, key.k, by_fold, on_all_of_l)
    return [
        request.forecaster.signals_from(*(probes[key] for key in keys)) if keys else {}
        for request, keys in zip(requests, needs, strict=True)
    ]


@cache
def _reference_learner() -> NamedComponent[Learner]:
    return resolve(Learner, defaults.REFERENCE_LEARNER)


def _shuffled(fold: Fold, seed: int) -> Fold:
    """Shuffle the held-out rows. They come sorted by class, and a fit breaks ties by their order."""
    order = streams.permutation(seed, "order of a fold", len(fold.held_out))
    return fold._replace(held_out=fold.held_out[order])
