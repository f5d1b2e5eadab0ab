"""Runs what a store lacks of a plan, and commits each batch as it arrives."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from cotrain_core.common.errors import StoreError
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.diagnostics import facts, warnings
from cotrain_sweep.execution.batch import Batch, Failure, Outcome, fault_kind
from cotrain_sweep.execution.batcher import Batcher
from cotrain_sweep.execution.blame import Blame
from cotrain_sweep.execution.executor import Executor, Lost
from cotrain_sweep.execution.rows import axis_values, table_of
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.plan import Count, Plan
from cotrain_sweep.store import schema
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.lock import locked
from cotrain_sweep.store.parts import Part, errors_part
from cotrain_sweep.store.survey import Survey, survey
from cotrain_sweep.store.writer import Writer, stored_names

OpenExecutor: TypeAlias = Callable[[Mapping[str, Corpus]], AbstractContextManager[Executor]]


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
            names = stored_names(found, plan.corpora.values(), plan.spec)
            for message in _notes(plan, names, found):
                listener.note(message)
            plan, writer = plan.named_as(names), Writer(found, check_lock, listener.note)
            writer.tidy({corpus.name: _described(corpus) for corpus in plan.corpora.values()})
            stored = writer.found.stored_fits()
            missing = plan.count_missing(stored)
            attempt = writer.begin(plan.spec, plan.corpora.values(), plan.source_digests, *missing)

        def commit(parts: Sequence[Part]) -> None:
            with _store_errors(folder):
                writer.commit(*parts)

        summary = Summary(plan.size.runs, reused=plan.size.runs - missing.runs)
        listener.begin(plan.size, missing)
        if missing.fits:
            with open_executor(plan.corpora) as executor:
                by_corpus = {own: plan.missing(stored, own) for own in plan.corpora}
                batcher = Batcher(by_corpus, missing.fits, timeout, deadline)
                _Driver(plan, executor, commit, attempt, batcher, listener, summary).run()
            with _store_errors(folder):
                writer.save_manifest()
        return summary


def _notes(plan: Plan, stored_names: Mapping[str, str], found: Survey) -> Iterator[str]:
    for corpus in plan.corpora.values():
        yield from (f"{corpus.name}: {note}" for note in corpus.notes)
        yield from (f"{corpus.name}: {warning}" for warning in warnings(corpus))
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
    executor: Executor
    commit: Callable[[Sequence[Part]], None]
    attempt: str
    batcher: Batcher
    listener: Listener
    summary: Summary

    def __post_init__(self) -> None:
        self._blame = Blame(self.executor, self.listener.note)
        self._n_running = 0

    def run(self) -> None:
        news = ""
        self._hand_out()
        while self._n_running or self._blame.retries or not self.batcher.is_done:
            self.executor.ask_for(self.batcher.n_useful_workers)
            if self.executor.news != news:
                self.listener.note(news := self.executor.news)
            ended = self.executor.collect()
            self._n_running -= len(ended)
            try:
                for batch, own in ended:
                    if outcome := self._blame.of_loss(batch, own) if isinstance(own, Lost) else own:
                        self._settle(batch, outcome)
                self._hand_out()  # first, so that no worker waits for the store
            finally:
                self.commit([own.part for _, own in ended if isinstance(own, Outcome) and own.part])

    def _hand_out(self) -> None:
        executor, retries = self.executor, self._blame.retries
        if self.batcher.is_overdue:
            retries.clear()
        while executor.has_room and (
            batch := retries.popleft() if retries else self.batcher.take(executor.n_workers)
        ):
            executor.submit(batch)
            self._n_running += 1

    def _settle(self, batch: Batch, outcome: Outcome) -> None:
        failed = [(batch.fits[own.place], own) for own in self._blame.of_outcome(batch, outcome)]
        if batch.is_rehearsal:
            return
        if failed:
            self._record(failed, self.plan.corpora[batch.corpus_id])
        self.summary.failed += sum(len(fit.work.readings) for fit, _ in failed)
        self.summary.added += outcome.part.seal.n_runs if outcome.part and outcome.part.seal else 0
        n_ended = outcome.n_tried - len(outcome.failures) + len(failed)
        self.batcher.settle(batch, outcome, n_ended)
        self.listener.advance(n_ended)

    def _record(self, failed: list[tuple[Fit, Failure]], corpus: Corpus) -> None:
        rows = [
            axis_values(fit, corpus)
            | failure._asdict()
            | {"n_runs": len(fit.work.readings), "attempt": self.attempt}
            for fit, failure in failed
        ]
        self.commit([errors_part(table_of(rows, schema.ERRORS))])
        for fit, failure in failed:
            if (kind := fault_kind(fit, failure.error)) not in self.batcher.known_faults:
                self.batcher.known_faults |= {kind}
                self.listener.note(
                    f"Failed: {fit.method.algorithm.name} with {fit.method.learner.name} on "
                    f'"{corpus.name}", seed {fit.partition.seed}: {failure.error}'
                )
