"""Runs batches as Ray tasks, over corpora that lie once in the object store."""

import time
from collections.abc import Mapping
from typing import Any

import ray

from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.execution.batch import Batch, Outcome, run_batch
from cotrain_sweep.execution.executor import Lost

BATCHES_PER_WORKER = 2  # one running and one waiting, so that no worker waits for the driver
POLL_SECONDS = 1.0

# Ray would retry a dead task in silence, and one that ran out of memory for ever.
remote_batch: Any = ray.remote(num_cpus=1, max_retries=0)(run_batch)


class RayExecutor:
    def __init__(self, corpora: Mapping[str, Corpus], max_workers: int | None) -> None:
        self._corpora = corpora
        self._max_workers = max_workers
        self._shared: dict[str, Any] = {}
        self._running: dict[Any, Batch] = {}
        self._n_cpus, self._counted_at = 0, -POLL_SECONDS
        self._all_taken = False  # no CPU was free at the start, and no batch has ended since

    @property
    def n_workers(self) -> int:
        if time.monotonic() - self._counted_at > POLL_SECONDS:  # nodes come and go
            self._n_cpus = int(ray.cluster_resources().get("CPU", 0))
            self._counted_at = time.monotonic()
        return max(min(self._n_cpus, self._max_workers or self._n_cpus), 1)

    @property
    def news(self) -> str:
        n_workers = self.n_workers
        if not self._n_cpus or self._all_taken:  # Ray itself would wait in silence
            why = "other work has them all" if self._n_cpus else "the cluster has none"
            return f"Waiting for CPUs: {why}. The sweep goes on when one is free."
        return f"Running on {n_workers} CPU{'s' * (n_workers > 1)}."

    @property
    def has_room(self) -> bool:
        # With CPUs to spare, a waiting batch would start at once and break the limit.
        is_capped = self.n_workers < self._n_cpus
        return len(self._running) < self.n_workers * (1 if is_capped else BATCHES_PER_WORKER)

    def submit(self, batch: Batch) -> None:
        if not self._shared:
            self._all_taken = ray.available_resources().get("CPU", 0) < 1
        if batch.corpus_id not in self._shared:
            self._shared[batch.corpus_id] = ray.put(self._corpora[batch.corpus_id])
        self._running[remote_batch.remote(batch, self._shared[batch.corpus_id], may_exit=True)] = (
            batch
        )

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        ended, _ = ray.wait(list(self._running), timeout=POLL_SECONDS)
        self._all_taken &= not ended
        batches = [self._running.pop(task) for task in ended]
        return [(batch, _outcome(task, batch)) for task, batch in zip(ended, batches, strict=True)]

    def cancel(self) -> None:
        for task in self._running:
            ray.cancel(task, force=True)  # nothing less stops compiled code


def _outcome(task: Any, batch: Batch) -> Outcome | Lost:
    try:
        outcome: Outcome = ray.get(task)
    except ray.exceptions.OutOfMemoryError:
        return Lost("OutOfMemory: Ray ended the worker, as its node ran out of memory")
    except ray.exceptions.WorkerCrashedError:
        or_hung = (
            f", or hung in compiled code past --timeout {batch.timeout:g} s"
            if batch.timeout
            else ""
        )
        return Lost(f"WorkerCrashed: the process died in this fit{or_hung}")
    except ray.exceptions.NodeDiedError:
        return Lost("NodeDied", is_blameless=True)
    except ray.exceptions.RayError as error:
        return Lost(f"{type(error).__name__}: {str(error).strip().splitlines()[-1]}")
    return outcome
