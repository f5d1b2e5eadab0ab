"""The driver, which runs what a store lacks of a plan and commits each batch as it arrives.

Workers write nothing, so their death loses only time. The driver's death loses the batches in flight,
which the next `run` finds missing and does again.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Any, TypeAlias

from cotrain_core.common.errors import StoreError
from cotrain_core.common.notes import Note, named_notes
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.diagnostics import describe_corpus, find_warnings
from cotrain_sweep.execution.batch import Batch, Failure, Outcome, fault_kind
from cotrain_sweep.execution.batcher import Batcher
from cotrain_sweep.execution.blame import Blame
from cotrain_sweep.execution.demands import Demands, QueueKey
from cotrain_sweep.execution.executor import Executor, Lost
from cotrain_sweep.execution.models import describe_models
from cotrain_sweep.execution.partition_rows import PartitionRecorder
from cotrain_sweep.execution.rows import setting_cells, table_from_rows
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.plan import Count, Plan
from cotrain_sweep.store import schema
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.lock import locked
from cotrain_sweep.store.part_files import StorePart, encode_errors
from cotrain_sweep.store.planned_settings import record_plan
from cotrain_sweep.store.survey import Survey, survey
from cotrain_sweep.store.writer import Writer, stored_names

OpenExecutor: TypeAlias = Callable[[Mapping[str, Corpus]], AbstractContextManager[Executor]]


class Listener:
    """Is told how a sweep goes. This base class ignores everything."""

    def note(self, note: Note, /) -> None:
        """Show the user a note or a warning."""

    def begin(self, planned: Count, missing: Count) -> None:
        """Learn the size of the plan, and how much of it must be run."""

    def advance(self, n_fits: int) -> None:
        """Learn that this many more fits have succeeded or failed."""


@dataclass
class Summary:
    """The numbers of runs of one sweep.

    Attributes:
        planned: The runs that the spec asks for, with their baselines.
        reused: Those that the store had already.
        added: Those that were run and stored.
        failed: Those whose fit failed.
    """

    planned: int
    reused: int
    added: int = 0
    failed: int = 0

    @property
    def pending(self) -> int:
        """Return the number of runs that were left for later, because the budget was spent."""
        return self.planned - self.reused - self.added - self.failed


def run_plan(
    plan: Plan,
    folder: Folder,
    open_executor: OpenExecutor,
    listener: Listener,
    timeout: float | None = None,
    deadline: float = math.inf,
) -> Summary:
    """Run the fits of a plan that a store lacks, and return the numbers of runs.

    Args:
        plan: What to run.
        folder: The store, or a new folder for one.
        open_executor: Starts the workers, given the corpora by id. It is not called if no fit is
            missing, since Ray takes seconds to start.
        listener: Is told of notes and progress.
        timeout: The time limit of each fit, in seconds.
        deadline: The time, on the monotonic clock, after which no partition is begun.
    """
    demands = Demands(plan)  # first, while the corpora have the names that the spec gives them
    with locked(folder, listener.note) as check_lock:
        with _as_store_error(folder):
            store = survey(folder)
            names = stored_names(store, plan.corpora.values(), plan.spec)
            notes = {
                corpus.id: [*corpus.notes, *find_warnings(corpus)]
                for corpus in plan.corpora.values()
            }
            for note in _opening_notes(plan, notes, names, store):
                listener.note(note)
            plan = _with_stored_classes(plan.with_corpus_names(names), store)
            writer = Writer(store, check_lock, listener.note)
            writer.tidy({corpus.name: _dataset_facts(corpus) for corpus in plan.corpora.values()})
            stored = writer.store.stored_fits()
            missing = plan.count_missing(stored)
            attempt = writer.begin_attempt(
                plan.spec,
                plan.corpora.values(),
                notes=notes,
                source_digests=plan.source_digests,
                n_runs=missing.runs,
                n_fits=missing.fits,
                models=describe_models(plan),
            )
            record_plan(folder, plan.outline())
            partitions = PartitionRecorder(plan.corpora, writer)
            partitions.restore(plan, stored)
        summary = Summary(planned=plan.size.runs, reused=plan.size.runs - missing.runs)
        listener.begin(plan.size, missing)
        if missing.fits:
            n_fits = demands.count(plan, stored, missing.fits)
            keys = starmap(QueueKey, product(plan.corpora, n_fits))
            fits = {key: demands.missing(plan, stored, key) for key in keys}
            with open_executor(plan.corpora) as executor:
                executor.require(n_fits, listener.note, deadline)
                batcher = Batcher(fits, n_fits, timeout, deadline)
                _Driver(
                    plan.corpora, batcher, executor, writer, partitions, attempt, listener, summary
                ).run()
            with _as_store_error(folder):
                writer.save_manifest()
        return summary


def _opening_notes(
    plan: Plan,
    corpus_notes: Mapping[str, Sequence[Note]],
    names_in_store: Mapping[str, str],
    store: Survey,
) -> Iterator[Note]:
    """Yield what the user should know of the data, the plan and the store before any fit runs."""
    corpora = plan.corpora.values()
    yield from named_notes({corpus.name: corpus_notes[corpus.id] for corpus in corpora})
    for corpus in corpora:
        stored_name = names_in_store.get(corpus.id, corpus.name)
        if stored_name != corpus.name:
            text = f'"{corpus.name}" is stored as "{stored_name}", and stays so.'
            yield Note("stored-name-kept", text)
        stored_classes = store.state.class_names(corpus.id) or corpus.classes
        if stored_classes != corpus.classes:
            text = (
                f'The classes of "{corpus.name}" are stored under other names, and stay so: '
                f"{', '.join(stored_classes)}."
            )
            yield Note("stored-name-kept", text)
    yield from plan.notes
    for reason in plan.left_out:
        yield Note("left-out-of-grid", f"Left out: {reason}.")
    for fault in store.damaged.values():
        yield Note("damaged-part", f"Damaged, and set aside: {fault}.")


def _with_stored_classes(plan: Plan, store: Survey) -> Plan:
    """Return the plan with the store's names for the classes, which a corpus's id does not cover."""
    corpora = {
        corpus.id: replace(corpus, classes=store.state.class_names(corpus.id) or corpus.classes)
        for corpus in plan.corpora.values()
    }
    return replace(plan, corpora=corpora)


def _dataset_facts(corpus: Corpus) -> dict[str, Any]:
    """Return the entry of a corpus in the manifest."""
    return {"corpus_id": corpus.id, "origin": corpus.origin, **describe_corpus(corpus)}


@contextmanager
def _as_store_error(folder: Folder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"{folder} failed: {error}. What was finished is kept. Put that right, and run again to go on."
        ) from None


@dataclass
class _Driver:
    """The loop that hands out batches and commits what comes back. It counts runs in `summary`."""

    corpora: Mapping[str, Corpus]
    batcher: Batcher
    executor: Executor
    writer: Writer
    partitions: PartitionRecorder
    attempt: str
    listener: Listener
    summary: Summary

    def __post_init__(self) -> None:
        self._blame = Blame(self.executor, self.listener.note)
        self._n_running = 0
        self._last_cpu_note: Note | None = None

    def run(self) -> None:
        self._submit_batches()
        while self._n_running or self._blame.retries or not self.batcher.is_done:
            if not self._n_running:  # The nodes that could run the remaining fits have left.
                batcher = self.batcher
                self.executor.require(batcher.unfinished, self.listener.note, batcher.deadline)
                self._submit_batches()
            self.executor.request_workers(self.batcher.n_useful_workers)
            self._report_cpus()
            ended = self.executor.collect()
            self._n_running -= len(ended)
            try:
                for batch, result in ended:
                    self._process(batch, result)
                self._submit_batches()  # before the commit, so that no worker waits for the store
            finally:  # Finished work is committed even on Ctrl-C, or when no node is left.
                self._commit_results(ended)

    def _submit_batches(self) -> None:
        if self.batcher.is_overdue:
            self._blame.retries.clear()
        while batch := self._take_retry() or self.batcher.take(self.executor):
            self.executor.submit(batch)
            self._n_running += 1

    def _take_retry(self) -> Batch | None:
        """Return the first batch that must be run again and for which the executor has room."""
        for batch in self._blame.retries:
            if self.executor.has_room(batch.resources):
                self._blame.retries.remove(batch)
                return batch
        return None

    def _report_cpus(self) -> None:
        note = self.executor.cpu_note
        if note and note != self._last_cpu_note:
            self.listener.note(note)
            self._last_cpu_note = note

    def _process(self, batch: Batch, result: Outcome | Lost) -> None:
        """Have an ended batch judged, record its failures, and count its fits and runs."""
        outcome = self._blame.judge_loss(batch, result) if isinstance(result, Lost) else result
        if outcome is None:
            return
        failures = self._blame.judge_outcome(batch, outcome)
        if batch.is_rehearsal:
            return
        if failures:
            self._record_failures(batch, failures)
        if outcome.part and outcome.part.seal:
            self.summary.added += outcome.part.seal.n_runs
        n_retried = len(outcome.failures) - len(failures)
        n_finished = len(outcome.tried) - n_retried
        self.batcher.record_outcome(batch, outcome, n_finished)
        self.listener.advance(n_finished)

    def _record_failures(self, batch: Batch, failures: Sequence[Failure]) -> None:
        corpus = self.corpora[batch.corpus_id]
        failed_fits = [(batch.fits[failure.position], failure) for failure in failures]
        rows = [
            {
                **setting_cells(fit, corpus),
                "n_runs": len(fit.work.readings),
                "attempt": self.attempt,
                "error": failure.error,
                "traceback": failure.traceback,
            }
            for fit, failure in failed_fits
        ]
        self._commit([encode_errors(table_from_rows(rows, schema.ERRORS))])
        for fit, failure in failed_fits:
            self.summary.failed += len(fit.work.readings)
            self._report_if_new(fit, failure, corpus)

    def _report_if_new(self, fit: Fit, failure: Failure, corpus: Corpus) -> None:
        kind = fault_kind(fit, failure)
        if kind not in self.batcher.known_faults:
            self.batcher.known_faults |= {kind}
            text = (
                f"Failed: {fit.method.algorithm.name} with {fit.method.learner.name} on "
                f'"{corpus.name}", seed {fit.partition.seed}: {failure.error}'
            )
            self.listener.note(Note("fit-failed", text))

    def _commit_results(self, ended: Sequence[tuple[Batch, Outcome | Lost]]) -> None:
        """Commit the rows of ended batches. Partitions go first, so no prediction is without one."""
        parts, predicted_on = [], []
        for batch, outcome in ended:
            if isinstance(outcome, Outcome) and outcome.part:
                parts.append(outcome.part)
                failed = {failure.position for failure in outcome.failures}
                predicted_on += [
                    batch.fits[position].partition
                    for position in sorted(outcome.tried - failed)
                    if batch.fits[position].work.predictions
                ]
        with _as_store_error(self.writer.store.folder):
            self.partitions.add(predicted_on)
        self._commit(parts)

    def _commit(self, parts: Sequence[StorePart]) -> None:
        with _as_store_error(self.writer.store.folder):
            self.writer.commit(*parts)
