"""Finds out whether a fault is a fit's or a node's, by trying again under other conditions."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import count

from cotrain_core.common.errors import InputError
from cotrain_sweep.execution.batch import Batch, Failure, Outcome
from cotrain_sweep.execution.executor import Executor, Loss, Lost
from cotrain_sweep.plan.fits import Fit

STRIKES = 3  # fits that failed on a node and passed on another; one may be a fluke


def _task(fit: Fit) -> tuple[str, str]:
    """Fits of one task need the same of a node."""
    return fit.partition.corpus_id, fit.method.identity


class Blame:
    def __init__(self, executor: Executor, note: Callable[[str], None]) -> None:
        self._executor, self._note = executor, note
        self.retries: deque[Batch] = deque()
        self._turns = count()
        self._unsaid: list[str] = []
        self._doubted: set[str] = set()  # nodes whose last rehearsal was lost
        self._passed_on: dict[tuple[str, str], set[str]] = defaultdict(set)  # by task
        self._failed_on: dict[tuple[str, ...], set[str]] = defaultdict(set)  # by task and error
        self._suspects: dict[str, dict[str, str]] = {}  # by fit: each node's error
        self._strikes: dict[str, list[tuple[str, str]]] = {}  # by node: tasks

    def of_loss(self, batch: Batch, lost: Lost) -> Outcome | None:
        """An outcome only once a fit has died alone, on a node that had just shown itself sound."""
        fits = batch.fits
        if lost.kind is Loss.GONE:
            self.retries.append(replace(batch, node=None, is_alone=False, is_rehearsal=False))
        elif batch.node and batch.is_rehearsal:
            if batch.node in self._doubted and batch.is_alone:
                self._avoid(batch.node, lost.cause)
                self._try_out(replace(batch, is_alone=len(fits) == 1))
            else:  # its neighbours may have taken the memory
                self._doubted.add(batch.node)
                self.retries.append(replace(batch, is_alone=True))
        elif lost.kind is Loss.UNFIT and not batch.node:  # Ray does not say where
            self._try_out(batch)
        elif len(fits) > 1:
            first, second = fits[: len(fits) // 2], fits[len(fits) // 2 :]
            self._try_out(replace(batch, fits=first, is_alone=False))  # the node may be the cause
            self.retries.append(replace(batch, fits=second, node=None, is_alone=False))
        elif not (batch.node and batch.is_alone):
            self._try_out(replace(batch, is_alone=True))
        else:
            return Outcome(1, failures=[Failure(0, lost.cause, "")], node=batch.node)
        return None

    def of_outcome(self, batch: Batch, outcome: Outcome) -> list[Failure]:
        """The failures that are the fits' own. The other fits are tried elsewhere."""
        if batch.is_rehearsal:
            self._doubted.discard(outcome.node)
            self.retries.append(replace(batch, is_rehearsal=False))
            return []
        failed = {failure.place for failure in outcome.failures}
        tried = enumerate(batch.fits[: outcome.n_tried])
        self._take_in([fit for place, fit in tried if place not in failed], outcome.node)
        while self._unsaid:  # only now: were no node sound, one message would say it all
            self._note(self._unsaid.pop(0))
        return [own for own in outcome.failures if self._is_own(batch, own, outcome.node)]

    def _take_in(self, passed: list[Fit], node: str) -> None:
        tasks = set(map(_task, passed))
        for task in tasks:
            self._passed_on[task].add(node)
        self._strikes[node] = [task for task in self._strikes.get(node, ()) if task not in tasks]
        for fit in passed if self._suspects else ():
            for suspect, error in self._suspects.pop(fit.id, {}).items():
                self._strikes.setdefault(suspect, []).append(_task(fit))
                if len(self._strikes[suspect]) >= STRIKES:
                    self._avoid(suspect, error)

    def _is_own(self, batch: Batch, failure: Failure, node: str) -> bool:
        """So it is if it fails again on a node that can do the task, or if no other node is left to ask."""
        fit = batch.fits[failure.place]
        failed_on = self._failed_on[*_task(fit), failure.error.partition(":")[0]]
        failed_on.add(node)
        suspects = self._suspects.pop(fit.id, {}) | {node: failure.error}
        able = self._passed_on[_task(fit)]
        untried = self._executor.nodes.keys() - suspects.keys()
        hopeful = (untried & able) or (untried - failed_on)
        if not hopeful or (len(suspects) > 1 and node in able):
            return True
        self._suspects[fit.id] = suspects
        self._try_out(replace(batch, fits=[fit]), hopeful)
        return False

    def _try_out(self, batch: Batch, among: Collection[str] = ()) -> None:
        """On each node in turn, after a rehearsal: what fails in that can only be the node."""
        nodes = sorted(among or self._executor.nodes)
        node = nodes[next(self._turns) % len(nodes)] if nodes else None
        self.retries.append(replace(batch, node=node, is_rehearsal=bool(node)))

    def _avoid(self, node: str, cause: str) -> None:
        if (name := self._executor.nodes.get(node)) is None:
            return
        self._executor.avoid(node)
        if not self._executor.nodes:
            raise InputError(
                f"no node can run this sweep. On {name}: {cause.rstrip('.')}. Each needs cotrain, its "
                "libraries and your modules. No fit was blamed for it: mend the nodes, and run again."
            )
        self._unsaid.append(f"Avoiding the node {name}, which fails where others do not: {cause}")
