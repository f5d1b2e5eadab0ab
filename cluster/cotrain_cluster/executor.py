"""Runs batches as Ray tasks, over corpora that lie once in the object store."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cotrain_cluster.demand import Demand
from cotrain_core.features.corpus import Corpus
from cotrain_sweep.execution.batch import Batch, Outcome, run_batch, without_secrets
from cotrain_sweep.execution.executor import Loss, Lost

BATCHES_PER_WORKER = 2  # one running and one waiting, so that no worker waits for the driver
POLL_SECONDS = 1.0
LATE_SECONDS, STUCK_SECONDS = 5.0, 60.0
CALM_SECONDS = 120.0  # with memory enough for so long, twice as many fits run at once again
GONE = (
    exceptions.NodeDiedError,
    exceptions.LocalRayletDiedError,
    exceptions.TaskUnschedulableError,
)


# Ray would retry a dead task in silence, and one that ran out of memory for ever.
@ray.remote(max_retries=0)
def remote_batch(batch: Batch, corpus: Corpus) -> Outcome:
    outcome = run_batch(batch, corpus, may_exit=True)
    outcome.node = ray.get_runtime_context().get_node_id()
    return outcome


class _Node(NamedTuple):
    name: str
    n_cpus: int


@dataclass
class _Running:
    batch: Batch
    n_cpus: int = 1
    tasks: list[Any] = field(default_factory=list)  # the first to end counts
    repeat_at: float = math.inf


class RayExecutor:
    def __init__(
        self, corpora: Mapping[str, Corpus], max_workers: int | None, may_grow: bool = True
    ) -> None:
        self._corpora, self._max_workers = corpora, max_workers
        self._shared: dict[str, Any] = {}
        self._running: dict[Batch, _Running] = {}
        self._nodes: dict[str, _Node] = {}
        self._avoided: set[str] = set()
        # A batch that reserves more CPUs has fewer neighbours, and so more of its node's memory.
        self._widths: dict[str, tuple[int, float]] = {}  # by corpus: CPUs, and since when
        self._demand, self._may_grow = Demand(), may_grow
        self._count_nodes()
        # No CPU was free at the start, and no batch has ended since.
        self._all_taken, self._ended_at = self._n_cpus > 0 and not _n_free(), time.monotonic()

    def _count_nodes(self) -> None:
        before = self._nodes.keys() - self._avoided
        self._nodes = {
            node["NodeID"]: _Node(
                f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})", n
            )
            for node in ray.nodes()
            if node["Alive"] and node["NodeID"] not in self._avoided
            if (n := int(node["Resources"].get("CPU", 0)))
        }
        self._n_cpus = sum(node.n_cpus for node in self._nodes.values())
        self._widest = max((node.n_cpus for node in self._nodes.values()), default=1)
        self._counted_at = time.monotonic()
        # Ray waits some seven minutes for a task on a node that went silent, and does not say which
        # those are. So once a node has left, a batch that is late is begun a second time.
        for own in self._running.values() if before - self._nodes.keys() else ():
            own.repeat_at = min(
                own.repeat_at, self._counted_at + 2 * own.batch.seconds + LATE_SECONDS
            )

    @property
    def nodes(self) -> dict[str, str]:
        return {node_id: node.name for node_id, node in self._nodes.items()}

    def avoid(self, node: str) -> None:
        self._avoided.add(node)
        self._count_nodes()

    @property
    def n_workers(self) -> int:
        return max(min(self._n_cpus, self._max_workers or self._n_cpus), 1)

    def ask_for(self, n_workers: int) -> None:
        if self._may_grow:
            self._demand.state(min(n_workers, self._max_workers or n_workers))

    @property
    def news(self) -> str:
        if not self._n_cpus or self._all_taken:  # Ray itself would wait in silence
            why = "other work has them all" if self._n_cpus else "the cluster has none"
            return f"Waiting for CPUs: {why}. The sweep goes on when one is free."
        news = f"Running on {self.n_workers} CPU{'s' * (self.n_workers > 1)}."
        if (width := max(map(self._width, self._widths), default=1)) > 1:
            news += f" Memory ran out, so fewer fits run at once: each is given {width}."
        return news

    @property
    def has_room(self) -> bool:
        # A waiting batch would start on a spare CPU, or make the autoscaler add one, and break the limit.
        return len(self._running) < min(
            self.n_workers * BATCHES_PER_WORKER, self._max_workers or math.inf
        )

    def _width(self, corpus_id: str) -> int:
        n_cpus, since = self._widths.get(corpus_id, (1, 0.0))
        return max(min(n_cpus, self._widest) >> int((time.monotonic() - since) / CALM_SECONDS), 1)

    def submit(self, batch: Batch, at_most: int = 0) -> None:
        own = self._running.setdefault(batch, _Running(batch))
        if batch.corpus_id not in self._shared:
            self._shared[batch.corpus_id] = ray.put(self._corpora[batch.corpus_id])
        options: dict[str, Any] = {}
        node = self._nodes.get(batch.node or "")
        most = node.n_cpus if node else self._widest
        n_cpus = min(
            most if batch.is_alone else self._width(batch.corpus_id), most, at_most or most
        )
        if batch.node:
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(batch.node, soft=False)
        elif self._avoided:
            options["label_selector"] = {"ray.io/node-id": f"!in({','.join(self._avoided)})"}
        own.n_cpus, own.repeat_at = n_cpus, math.inf
        task = remote_batch.options(num_cpus=own.n_cpus, **options)
        own.tasks.append(task.remote(batch, self._shared[batch.corpus_id]))

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        if time.monotonic() - self._counted_at > POLL_SECONDS:  # nodes come and go
            self._count_nodes()
            self._repeat_the_late()
        batches = {task: batch for batch, own in self._running.items() for task in own.tasks}
        ended, _ = ray.wait(list(batches), timeout=POLL_SECONDS)
        if ended:
            ended, _ = ray.wait(list(batches), num_returns=len(batches), timeout=0)
            self._all_taken, self._ended_at = False, time.monotonic()
        return [self._ended(*own) for own in {batches[task]: task for task in ended}.items()]

    def _repeat_the_late(self) -> None:
        now, running = time.monotonic(), self._running.values()
        for own in running:
            if own.repeat_at < now:
                self.submit(own.batch)
        # Other work may never give back the last CPU of a node that a batch wants for itself.
        if (
            now - self._ended_at > STUCK_SECONDS
            and all(own.n_cpus > 1 for own in running)
            and _n_free()
        ):
            self._ended_at = now
            for own in running:
                self.submit(own.batch, own.n_cpus // 2)

    def _ended(self, batch: Batch, task: Any) -> tuple[Batch, Outcome | Lost]:
        own = self._running.pop(batch)
        _cancel(twin for twin in own.tasks if twin != task)
        try:
            return batch, ray.get(task)
        except exceptions.OutOfMemoryError:
            if not batch.is_alone:
                width = max(2 * own.n_cpus, self._width(batch.corpus_id))
                self._widths[batch.corpus_id] = width, time.monotonic()
            cause = "OutOfMemory: Ray ended the worker, as its node ran out of memory"
            return batch, Lost(Loss.DIED, cause)
        except exceptions.WorkerCrashedError:
            cause = "WorkerCrashed: the process died"
            if batch.timeout:
                cause += f", or hung in compiled code past --timeout {batch.timeout:g} s"
            return batch, Lost(Loss.DIED, cause)
        except GONE:
            self._count_nodes()
            return batch, Lost(Loss.GONE)
        except exceptions.RayError as error:
            return batch, Lost(Loss.UNFIT, without_secrets(str(error).strip().splitlines()[-1]))

    def close(self) -> None:
        self._demand.withdraw()  # first: a job that is stopped has three seconds
        _cancel(task for own in self._running.values() for task in own.tasks)
        self._running.clear()


def _n_free() -> int:
    return int(ray.available_resources().get("CPU", 0))


def _cancel(tasks: Iterable[Any]) -> None:
    for task in tasks:
        ray.cancel(task, force=True)  # nothing less stops compiled code
