"""A batch: consecutive fits on one corpus, run by one worker and committed together."""

import os
import re
import sys
import time
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cotrain_core.arrays import Floats
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.forecast.forecaster import Forecaster
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.execution.rows import Rows
from cotrain_sweep.execution.time_limit import TimedOut, time_limit
from cotrain_sweep.execution.warm_up import warm_up
from cotrain_sweep.plan.fits import FORECAST, Fit, PartitionKey
from cotrain_sweep.plan.partitions import partition
from cotrain_sweep.store.parts import Part

SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|_KEY")
MAX_DETAIL_ROWS = 1_000_000  # bounds a worker's memory, and the size of a part


@dataclass(frozen=True, eq=False)
class Batch:
    fits: list[Fit]
    seconds: float = float("inf")  # it hands back the fits that it has not begun by then
    known_faults: frozenset[str] = frozenset()
    timeout: float | None = None  # for each fit
    node: str | None = None  # where it must run, so that a fault can be traced
    is_alone: bool = False  # nothing may run beside it
    is_rehearsal: bool = False  # all is loaded and compiled, and no fit is begun

    @property
    def corpus_id(self) -> str:
        return self.fits[0].partition.corpus_id


class Failure(NamedTuple):
    place: int  # in the batch
    error: str
    traceback: str


@dataclass
class Outcome:
    n_tried: int = 0  # the fits after these are handed back
    part: Part | None = None
    n_details: int = 0  # rows of `iterations`, `ca` and `measures`
    failures: list[Failure] = field(default_factory=list)
    seconds_per_fit: dict[str, float] = field(default_factory=dict)  # by `cost_class`
    node: str = ""


@dataclass
class _Shared:
    """What the fits of one partition have in common."""

    corpus: Corpus
    key: PartitionKey

    @cached_property
    def rows(self) -> Partition:
        return partition(self.corpus, self.key.sizes, self.key.seed)

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.corpus, self.rows, self.key.seed)

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster(self.corpus, self.rows.labelled, self.rows.unlabelled, self.key.seed)

    def signals(self, fit: Fit) -> dict[str, Floats]:
        k = fit.work.measures.get(FORECAST)
        return {} if k is None else self.forecaster.signals(fit.method, k)


def cost_class(fit: Fit) -> str:
    """Fits of one class take about the same time."""
    key, method, probed = fit.partition, fit.method, " forecast" * (FORECAST in fit.work.measures)
    return f"{key.corpus_id} {key.sizes.unlabelled} {method.algorithm.name} {method.learner.name}{probed}"


def fault_kind(fit: Fit, error: str) -> str:
    return f"{cost_class(fit)} {error.partition(':')[0]}"


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and SECRET_NAME.search(name):
            text = text.replace(value, f"${name}")
    return text.encode(errors="backslashreplace").decode()


def _traceback() -> str:
    """With files named as they are imported: a store gets published, and home folders with it."""
    text = traceback.format_exc()
    for folder in sorted(filter(None, sys.path), key=len, reverse=True):
        text = text.replace(f'File "{folder}{os.sep}', 'File "')
    return without_secrets(text)


def _get_ready(fits: list[Fit]) -> None:
    """What fails here is not caught: it failed nowhere in planning, so the machine is at fault."""
    for fit in {id(fit.method): fit for fit in fits}.values():
        warm_up(fit.method)
        for named in filter(None, (fit.method.split, *fit.work.of_scores)):
            _ = named.component  # imports a user's module


def run_batch(batch: Batch, corpus: Corpus, *, may_exit: bool = False) -> Outcome:
    """`may_exit`: this process can be given up, if nothing else ends a fit that hangs."""
    _get_ready(batch.fits)
    outcome, rows, shared = Outcome(), Rows(), None
    if batch.is_rehearsal:
        return outcome
    seconds = defaultdict(list)
    deadline = time.perf_counter() + batch.seconds
    for place, fit in enumerate(batch.fits):
        started, is_news = time.perf_counter(), False
        try:
            if shared is None or shared.key.id != fit.partition.id:
                shared = _Shared(corpus, fit.partition)
            with time_limit(batch.timeout, may_exit=may_exit):
                found = (*shared.fitter.run(fit), shared.signals(fit))
        except (Exception, SystemExit, TimedOut) as error:  # whatever a user's code does
            cause = without_secrets(f"{type(error).__name__}: {error}")
            outcome.failures.append(Failure(place, cause, _traceback()))
            is_news = fault_kind(fit, cause) not in batch.known_faults
        else:
            rows.add(fit, corpus, *found, time.perf_counter() - started)
        now = time.perf_counter()
        seconds[cost_class(fit)].append(now - started)
        outcome.n_tried = place + 1
        if is_news or now > deadline or rows.n_details > MAX_DETAIL_ROWS:
            break
    outcome.part = rows.part() if rows.holdings else None
    outcome.n_details = rows.n_details
    outcome.seconds_per_fit = {key: sum(own) / len(own) for key, own in seconds.items()}
    return outcome
