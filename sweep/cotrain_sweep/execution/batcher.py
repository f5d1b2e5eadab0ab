"""Cuts each corpus's fits into batches of a useful length, and keeps the corpora abreast."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from cotrain_sweep.execution.batch import Batch, Outcome, cost_class
from cotrain_sweep.plan.fits import Fit

# Short batches show progress early and lose little to a crash. Long ones keep the files few.
SHORTEST_SECONDS, LONGEST_SECONDS = 0.25, 30.0
SHARE_OF_ELAPSED = 0.1
SHARE_FOR_A_TURN = 0.3  # of the time elapsed, for one batch of every corpus
BATCHES_A_SECOND = 100  # what one driver can hand out and commit, with time to spare
WORTH_A_WORKER_SECONDS = 5.0
UNMEASURED_SECONDS = 0.02
MAX_FITS = 5000
GRACE_SECONDS = 5.0  # past the deadline, to give the runs of begun partitions their baselines


@dataclass
class _Queue:
    """The fits of one corpus that are still to be handed out."""

    later: Iterator[Fit]
    soon: deque[Fit] = field(default_factory=deque)
    n_batches: int = 0

    def peek(self) -> Fit | None:
        if not self.soon and (fit := next(self.later, None)):
            self.soon.append(fit)
        return self.soon[0] if self.soon else None


class Batcher:
    def __init__(
        self,
        by_corpus: Mapping[str, Iterator[Fit]],
        n_fits: int,
        timeout: float | None,
        deadline: float = math.inf,
    ) -> None:
        """`deadline` is on the monotonic clock."""
        self._timeout, self._deadline = timeout, deadline
        self._n_left = self._n_unfinished = n_fits  # to be handed out; and those that run, too
        self.known_faults: frozenset[str] = frozenset()
        self._queues = {corpus_id: _Queue(fits) for corpus_id, fits in by_corpus.items()}
        self._begun: set[str] = set()  # partitions; only kept if there is a deadline
        self._seconds_per_fit: dict[str, float] = {}
        self._started = time.monotonic()

    def _next_of(self, queue: _Queue) -> Fit | None:
        fit, overdue = queue.peek(), time.monotonic() - self._deadline
        is_in_time = overdue < 0 or (
            overdue < GRACE_SECONDS and fit is not None and fit.partition.id in self._begun
        )
        return fit if is_in_time else None

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline + GRACE_SECONDS

    @property
    def is_done(self) -> bool:
        return not any(map(self._next_of, self._queues.values()))

    @property
    def n_useful_workers(self) -> int:
        """As many as the remaining work can keep busy for a while."""
        costs = list(self._seconds_per_fit.values()) or [UNMEASURED_SECONDS]
        seconds = self._n_unfinished * sum(costs) / len(costs)
        is_over = time.monotonic() > self._deadline
        return (
            0 if is_over else min(math.ceil(seconds / WORTH_A_WORKER_SECONDS), self._n_unfinished)
        )

    def take(self, n_workers: int) -> Batch | None:
        """From the corpus that is at the lowest seed. None if nothing is to be begun now."""
        waiting = {
            corpus_id: (fit.partition.seed, queue.n_batches)
            for corpus_id, queue in self._queues.items()
            if (fit := self._next_of(queue))
        }
        if not waiting:
            return None
        queue, now = self._queues[min(waiting, key=waiting.__getitem__)], time.monotonic()
        share = min(SHARE_OF_ELAPSED, SHARE_FOR_A_TURN * n_workers / len(waiting))
        target = min(share * (now - self._started), share * (self._deadline - now), LONGEST_SECONDS)
        shortest = max(SHORTEST_SECONDS, min(n_workers / BATCHES_A_SECOND, self._deadline - now))
        target = max(target, shortest)
        # Batches shrink near the end, so that all workers finish together.
        fair_share = self._n_left // (2 * n_workers) if n_workers > 1 else self._n_left
        fits = [queue.soon.popleft()]
        seconds = self._cost(fits[0])
        while seconds < target and len(fits) < MAX_FITS and (fit := self._next_of(queue)):
            if len(fits) > fair_share and seconds > SHORTEST_SECONDS:
                break
            fits.append(queue.soon.popleft())
            seconds += self._cost(fit)
        if self._deadline < math.inf:
            self._begun.update(fit.partition.id for fit in fits)
        self._n_left -= len(fits)
        queue.n_batches += 1
        return Batch(fits, 2 * target, self.known_faults, self._timeout)

    def _cost(self, fit: Fit) -> float:
        return self._seconds_per_fit.get(cost_class(fit), UNMEASURED_SECONDS)

    def settle(self, batch: Batch, outcome: Outcome, n_ended: int) -> None:
        """Learn what the batch's fits cost, and take back those that it did not begin."""
        self._n_unfinished -= n_ended
        self._seconds_per_fit |= outcome.seconds_per_fit
        handed_back = batch.fits[outcome.n_tried :]
        self._queues[batch.corpus_id].soon.extendleft(reversed(handed_back))
        self._n_left += len(handed_back)
