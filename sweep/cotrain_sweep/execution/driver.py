"""Runs what a store lacks of a plan, and commits each batch as it arrives."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.data.facts import facts, warnings
from cotrain_sweep.errors import StoreError
from cotrain_sweep.execution.batch import Batch, Failure, Outcome, fault_kind
from cotrain_sweep.execution.batching import Batcher
from cotrain_sweep.execution.executor import Executor, Lost
from cotrain_sweep.execution.rows import axis_values, table_of
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.planning import Count, Plan
from cotrain_sweep.store import schema
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.locking import locked
from cotrain_sweep.store.parts import Part, errors_part
from cotrain_sweep.store.survey import Survey, survey
from cotrain_sweep.store.writer import Writer, stored_names

OpenExecutor: TypeAlias = Callable[[Mapping[str, Corpus]], AbstractContextManager[Executor]]
DEATHS_ALONE = 2  # before a fit is blamed: one death may be the machine's fault


class Listener:
    """Hears how a sweep goes. This one says nothing."""

    def note(self, message: str) -> None: ...

    def begin(self, planned: Count, missing: Count) -> None: ...

    def advance(self, n_fits: int) -> None: ...


@dataclass
class Summary:
    """Counts of runs."""

    planned: int
    reused: int
    added: int = 0
    failed: int = 0

    @property
    def pending(self) -> int:
        """Left for later, as the budget was spent."""
        return self.planned - self.reused - self.added - self.failed


def run_plan(
    plan: Plan,
    folder: Folder,
    open_executor: OpenExecutor,
    listener: Listener,
    timeout: float | None = None,
    deadline: float = math.inf,
) -> Summary:
    with locked(folder, listener.note) as check_lock:
        with _store_errors(folder):
            found = survey(folder)
            names = stored_names(found, plan.corpora.values())
            for message in _notes(plan, names, found):
                listener.note(message)
            plan, writer = plan.named_as(names), Writer(found, check_lock, listener.note)
            writer.tidy({corpus.name: _described(corpus) for corpus in plan.corpora.values()})
            stored = writer.found.stored_fits()
            missing = plan.count_missing(stored)
            attempt = writer.begin(plan.spec, plan.corpora.values(), *missing)

        def commit(part: Part) -> None:
            with _store_errors(folder):
                writer.commit(part)

        summary = Summary(plan.size.runs, reused=plan.size.runs - missing.runs)
        listener.begin(plan.size, missing)
        if missing.fits:
            with open_executor(plan.corpora) as executor:
                by_corpus = {own: plan.missing(stored, own) for own in plan.corpora}
                batcher = Batcher(by_corpus, missing.fits, timeout, deadline)
                _Driver(plan, commit, attempt, batcher, listener, summary).run(executor)
            with _store_errors(folder):
                writer.save_manifest()
        return summary


def _notes(plan: Plan, stored_names: Mapping[str, str], found: Survey) -> Iterator[str]:
    for corpus in plan.corpora.values():
        yield from (f"{corpus.name}: {note}" for note in corpus.notes)
        yield from (f"{corpus.name}: Warning: {warning}" for warning in warnings(corpus))
        if stored_names.get(corpus.id, corpus.name) != corpus.name:
            yield f'"{corpus.name}" is stored as "{stored_names[corpus.id]}", and stays so.'
    yield from (f"Left out: {reason}." for reason in plan.left_out)
    yield from (f"Damaged, and set aside: {fault}." for fault in found.damaged.values())


@contextmanager
def _store_errors(folder: Folder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"{folder} failed: {error}. What was finished is kept. Put that right, and run again to go on."
        ) from None


def _described(corpus: Corpus) -> dict[str, Any]:
    return {"corpus_id": corpus.id, "origin": corpus.origin, **facts(corpus)}


@dataclass
class _Driver:
    plan: Plan
    commit: Callable[[Part], None]
    attempt: str
    batcher: Batcher
    listener: Listener
    summary: Summary

    def __post_init__(self) -> None:
        self._retries: deque[Batch] = deque()
        self._deaths: dict[str, int] = {}

    def run(self, executor: Executor) -> None:
        n_running, news = 0, ""
        while True:
            while executor.has_room and (batch := self._next_batch(executor)):
                executor.submit(batch)
                n_running += 1
            if not n_running and not self._retries and self.batcher.is_done:
                return
            if executor.news != news:
                self.listener.note(news := executor.news)
            for batch, outcome in executor.collect():
                n_running -= 1
                if isinstance(outcome, Lost):
                    self._isolate(batch, outcome)
                else:
                    self._commit(batch, outcome)

    def _next_batch(self, executor: Executor) -> Batch | None:
        return self._retries.popleft() if self._retries else self.batcher.take(executor.n_workers)

    def _isolate(self, batch: Batch, lost: Lost) -> None:
        """Halve a lost batch until the fit that kills its process stands alone."""
        fits = batch.fits
        if lost.is_blameless:
            self._retries.append(batch)
            return
        if len(fits) > 1:
            halves = fits[: len(fits) // 2], fits[len(fits) // 2 :]
            self._retries.extend(replace(batch, fits=half) for half in halves)
            return
        self._deaths[fits[0].id] = self._deaths.get(fits[0].id, 0) + 1
        if self._deaths[fits[0].id] < DEATHS_ALONE:
            self._retries.append(batch)
        else:
            self._commit(batch, Outcome(1, failures=[Failure(0, lost.cause, "")]))

    def _commit(self, batch: Batch, outcome: Outcome) -> None:
        if outcome.part:
            self.commit(outcome.part)
        failed = [(batch.fits[failure.place], failure) for failure in outcome.failures]
        if failed:
            self._record(failed, self.plan.corpora[batch.corpus_id])
        n_failed = sum(len(fit.work.readings) for fit, _ in failed)
        self.summary.failed += n_failed
        self.summary.added += (
            sum(len(fit.work.readings) for fit in batch.fits[: outcome.n_tried]) - n_failed
        )
        self.batcher.settle(batch, outcome)
        self.listener.advance(outcome.n_tried)

    def _record(self, failed: list[tuple[Fit, Failure]], corpus: Corpus) -> None:
        rows = [
            axis_values(fit, corpus)
            | failure._asdict()
            | {"n_runs": len(fit.work.readings), "attempt": self.attempt}
            for fit, failure in failed
        ]
        self.commit(errors_part(table_of(rows, schema.ERRORS)))
        for fit, failure in failed:
            if (kind := fault_kind(fit, failure.error)) not in self.batcher.known_faults:
                self.batcher.known_faults |= {kind}
                self.listener.note(
                    f"Failed: {fit.method.algorithm.name} with {fit.method.learner.name} on "
                    f'"{corpus.name}", seed {fit.partition.seed}: {failure.error}'
                )
