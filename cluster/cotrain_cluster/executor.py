"""The executor that runs batches as Ray tasks. Each corpus is put in Ray's object store once."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ray
from ray import exceptions
from ray.autoscaler.sdk import request_resources
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import Corpus
from cotrain_sweep.execution.batch import Batch, Outcome, run_batch, without_secrets
from cotrain_sweep.execution.executor import Loss, Lost

BATCHES_PER_WORKER = 2  # one running and one waiting, so that no worker waits for the driver
POLL_SECONDS = 1.0
LATE_SECONDS = 5.0  # A batch is late this long after twice the time that it was given.
STUCK_SECONDS = 60.0  # After so long without an ended batch, large reservations are reduced.
CALM_SECONDS = 120.0  # After so long with memory enough, twice as many fits run at once again.
NODE_GONE_ERRORS = (
    exceptions.NodeDiedError,
    exceptions.LocalRayletDiedError,
    exceptions.TaskUnschedulableError,
)

MAX_REQUESTED_CPUS = 10_000  # A request to the autoscaler lists them one by one.
REQUEST_PAUSE_SECONDS = 2.0
ON_THE_HEAD_NODE = {"node:__internal_head__": 0.001}


# By default Ray retries a dead task in silence, and one that ran out of memory for ever. The driver
# must see each death, to find the fit that caused it.
@ray.remote(max_retries=0)
def remote_batch(batch: Batch, corpus: Corpus) -> Outcome:
    """Run a batch on a worker, and return its outcome with the id of the node."""
    outcome = run_batch(batch, corpus, may_exit=True)
    outcome.node = ray.get_runtime_context().get_node_id()
    return outcome


class _Node(NamedTuple):
    name: str
    n_cpus: int


@dataclass
class _RunningBatch:
    batch: Batch
    n_cpus: int = 1  # reserved by its latest task
    tasks: list[Any] = field(default_factory=list)  # Of several, the first to end counts.
    resubmit_at: float = math.inf


class _Reservation(NamedTuple):
    """The CPUs that each batch of a corpus reserves, since the time when memory last ran out.

    A batch uses one CPU. By reserving more it has fewer neighbours, and so more of its node's memory.
    """

    n_cpus: int = 1
    since: float = 0.0


class RayExecutor:
    """An `Executor` on the Ray to which this process is connected.

    Args:
        corpora: The corpora, by id.
        max_workers: The most batches that may run at once, or None for one on each CPU.
        may_grow: Whether the cluster may have an autoscaler, which is then asked for CPUs.
    """

    def __init__(
        self, corpora: Mapping[str, Corpus], max_workers: int | None, may_grow: bool = True
    ) -> None:
        self._corpora = corpora
        self._corpus_refs: dict[str, Any] = {}  # in the object store, by id
        self._max_workers = max_workers
        self._may_grow = may_grow
        self._cpu_request = _CpuRequest()
        self._running: dict[Batch, _RunningBatch] = {}
        self._reservations: dict[str, _Reservation] = {}  # by corpus id
        self._nodes: dict[str, _Node] = {}
        self._avoided: set[str] = set()
        self._refresh_nodes()
        # This is looked up only at the start, and holds until one of our batches ends.
        self._others_hold_all_cpus = self._n_cpus > 0 and not _count_free_cpus()
        self._progress_at = time.monotonic()

    @property
    def nodes(self) -> dict[str, str]:
        return {node_id: node.name for node_id, node in self._nodes.items()}

    @property
    def n_workers(self) -> int:
        return max(min(self._n_cpus, self._max_workers or self._n_cpus), 1)

    @property
    def has_room(self) -> bool:
        limit = self.n_workers * BATCHES_PER_WORKER
        if self._max_workers:
            # A waiting batch would start on a spare CPU, or make the autoscaler add one.
            limit = min(limit, self._max_workers)
        return len(self._running) < limit

    @property
    def cpu_note(self) -> Note:
        if not self._n_cpus or self._others_hold_all_cpus:  # Ray itself would wait in silence.
            cause = "other work has them all" if self._n_cpus else "the cluster has none"
            text = f"Waiting for CPUs: {cause}. The sweep goes on when one is free."
            return Note("waiting-for-cpus", text)
        text = f"Running on {self.n_workers} {'CPU' if self.n_workers == 1 else 'CPUs'}."
        n_reserved = max(map(self._cpus_per_batch, self._reservations), default=1)
        if n_reserved == 1:
            return Note("cpus-in-use", text)
        text += f" Memory ran out, so fewer fits run at once: each is given {n_reserved}."
        return Note("memory-short", text)

    def avoid(self, node: str) -> None:
        self._avoided.add(node)
        self._refresh_nodes()

    def request_workers(self, n_workers: int) -> None:
        if self._may_grow:
            self._cpu_request.update(min(n_workers, self._max_workers or n_workers))

    def submit(self, batch: Batch) -> None:
        self._running[batch] = _RunningBatch(batch)
        self._start_task(self._running[batch])

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        if time.monotonic() - self._refreshed_at > POLL_SECONDS:
            self._refresh_nodes()
            self._resubmit_late_batches()
            self._resubmit_if_stuck()
        batch_of_task = {
            task: batch for batch, running in self._running.items() for task in running.tasks
        }
        tasks = list(batch_of_task)
        ended, _ = ray.wait(tasks, timeout=POLL_SECONDS)
        if ended:  # That returned only the first.
            ended, _ = ray.wait(tasks, num_returns=len(tasks), timeout=0)
            self._others_hold_all_cpus = False
            self._progress_at = time.monotonic()
        one_task_per_batch = {batch_of_task[task]: task for task in ended}
        return [(batch, self._finish(batch, task)) for batch, task in one_task_per_batch.items()]

    def close(self) -> None:
        """Withdraw the request for CPUs, and cancel the running batches."""
        self._cpu_request.withdraw()  # first, as the driver of a stopped job has only three seconds
        _cancel(task for running in self._running.values() for task in running.tasks)
        self._running.clear()

    def _refresh_nodes(self) -> None:
        """Ask Ray for the live nodes with CPUs, since they come and go."""
        expected = self._nodes.keys() - self._avoided
        nodes = {}
        for node in ray.nodes():
            n_cpus = int(node["Resources"].get("CPU", 0)) if node["Alive"] else 0
            if n_cpus and node["NodeID"] not in self._avoided:
                name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
                nodes[node["NodeID"]] = _Node(name, n_cpus)
        self._nodes = nodes
        self._n_cpus = sum(node.n_cpus for node in nodes.values())
        self._cpus_of_largest_node = max((node.n_cpus for node in nodes.values()), default=1)
        self._refreshed_at = time.monotonic()
        # Ray waits some seven minutes for a task on a node that went silent, and does not say which
        # tasks those are. So once a node has left, a batch that is late is begun a second time.
        if expected - nodes.keys():
            for running in self._running.values():
                late_at = self._refreshed_at + 2 * running.batch.seconds + LATE_SECONDS
                running.resubmit_at = min(running.resubmit_at, late_at)

    def _cpus_per_batch(self, corpus_id: str) -> int:
        """Return the CPUs that a batch must reserve. The number halves with each calm period."""
        reservation = self._reservations.get(corpus_id, _Reservation())
        n_halvings = int((time.monotonic() - reservation.since) / CALM_SECONDS)
        return max(min(reservation.n_cpus, self._cpus_of_largest_node) >> n_halvings, 1)

    def _start_task(self, running: _RunningBatch, max_cpus: int | None = None) -> None:
        """Start one more task for a batch, reserving at most `max_cpus`."""
        batch = running.batch
        if batch.corpus_id not in self._corpus_refs:
            self._corpus_refs[batch.corpus_id] = ray.put(self._corpora[batch.corpus_id])
        node = self._nodes.get(batch.node) if batch.node else None
        n_cpus = node.n_cpus if node else self._cpus_of_largest_node
        if not batch.is_alone:
            n_cpus = min(n_cpus, self._cpus_per_batch(batch.corpus_id))
        running.n_cpus = min(n_cpus, max_cpus or n_cpus)
        running.resubmit_at = math.inf
        task = remote_batch.options(num_cpus=running.n_cpus, **self._placement(batch))
        running.tasks.append(task.remote(batch, self._corpus_refs[batch.corpus_id]))

    def _placement(self, batch: Batch) -> dict[str, Any]:
        """Return the options that send a task to its batch's node, or away from the avoided nodes."""
        if batch.node:
            return {"scheduling_strategy": NodeAffinitySchedulingStrategy(batch.node, soft=False)}
        if self._avoided:
            return {"label_selector": {"ray.io/node-id": f"!in({','.join(self._avoided)})"}}
        return {}

    def _resubmit_late_batches(self) -> None:
        now = time.monotonic()
        for running in self._running.values():
            if running.resubmit_at < now:
                self._start_task(running)

    def _resubmit_if_stuck(self) -> None:
        """Ask for half as many CPUs if all batches wait for several: other work may never free them."""
        now = time.monotonic()
        if (
            now - self._progress_at > STUCK_SECONDS
            and all(running.n_cpus > 1 for running in self._running.values())
            and _count_free_cpus()
        ):
            self._progress_at = now
            for running in self._running.values():
                self._start_task(running, max_cpus=running.n_cpus // 2)

    def _finish(self, batch: Batch, task: Any) -> Outcome | Lost:
        """Return the result of a batch's ended task, and cancel its other tasks."""
        running = self._running.pop(batch)
        _cancel(twin for twin in running.tasks if twin != task)
        try:
            outcome: Outcome = ray.get(task)
        except exceptions.OutOfMemoryError:
            # Ray kills by node, so the batch may have died of its neighbours' use of memory.
            if not batch.is_alone:
                n_cpus = max(2 * running.n_cpus, self._cpus_per_batch(batch.corpus_id))
                self._reservations[batch.corpus_id] = _Reservation(n_cpus, time.monotonic())
            cause = "OutOfMemory: Ray ended the worker, as its node ran out of memory"
            return Lost(Loss.PROCESS_DIED, cause)
        except exceptions.WorkerCrashedError:
            cause = "WorkerCrashed: the process died"
            if batch.timeout:
                cause += f", or hung in compiled code past --timeout {batch.timeout:g} s"
            return Lost(Loss.PROCESS_DIED, cause)
        except NODE_GONE_ERRORS:
            self._refresh_nodes()
            return Lost(Loss.NODE_GONE)
        except exceptions.RayError as error:
            # A batch catches its fits' errors, so this one is the node's: a failed import, say.
            last_line = str(error).strip().splitlines()[-1]
            return Lost(Loss.NODE_UNFIT, without_secrets(last_line))
        return outcome


def _count_free_cpus() -> int:
    return int(ray.available_resources().get("CPU", 0))


def _cancel(tasks: Iterable[Any]) -> None:
    for task in tasks:
        ray.cancel(task, force=True)  # Nothing less stops compiled code.


class _CpuRequest:
    """Tells Ray's autoscaler how many CPUs the sweep can use. By itself it sees only queued tasks."""

    def __init__(self) -> None:
        self._n_cpus: int | None = 0  # as the autoscaler knows it, or None if that is uncertain
        self._sent_at = -math.inf

    def update(self, n_cpus: int) -> None:
        """Request this many CPUs, unless the last request was made a moment ago."""
        # A cluster keeps only one request, which may be another sweep's. So none is made for a single
        # CPU, which a queued task asks for anyway.
        n_cpus = min(n_cpus, MAX_REQUESTED_CPUS) if n_cpus > 1 else 0
        if time.monotonic() - self._sent_at > REQUEST_PAUSE_SECONDS:
            self._send(n_cpus)

    def withdraw(self) -> None:
        """Let the nodes go, if any were requested."""
        if self._sent_at > -math.inf:
            self._n_cpus = None  # A request that was interrupted may have arrived.
            self._send(0)

    def _send(self, n_cpus: int) -> None:
        if n_cpus == self._n_cpus:
            return
        self._sent_at = time.monotonic()
        with suppress(exceptions.RayError):  # The next update tries again.
            # Over ray://, only a task on the head node can reach the autoscaler.
            if ray.util.client.ray.is_connected():
                task = ray.remote(request_resources).options(num_cpus=0, resources=ON_THE_HEAD_NODE)
                ray.get(task.remote(n_cpus), timeout=30)
            else:
                request_resources(n_cpus)
            self._n_cpus = n_cpus
