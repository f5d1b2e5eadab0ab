"""Cuts the stream of fits into batches of a useful length."""

import time
from collections import deque
from collections.abc import Iterator

from cotrain_sweep.execution.batch import Batch, Outcome, cost_class
from cotrain_sweep.plan.fits import Fit

# Short batches show progress early and lose little to a crash. Long ones keep the files few.
SHORTEST_SECONDS, LONGEST_SECONDS = 0.25, 30.0
SHARE_OF_ELAPSED = 0.1
UNMEASURED_SECONDS = 0.02
MAX_FITS = 5000


class Batcher:
    def __init__(self, fits: Iterator[Fit], n_fits: int, timeout: float | None) -> None:
        self._timeout = timeout
        self.n_left = n_fits
        self.known_faults: frozenset[str] = frozenset()
        self._fits = fits
        self._next: deque[Fit] = deque()
        self._seconds_per_fit: dict[str, float] = {}
        self._started = time.monotonic()

    def take(self, n_workers: int) -> Batch:
        elapsed = time.monotonic() - self._started
        target = min(max(SHORTEST_SECONDS, SHARE_OF_ELAPSED * elapsed), LONGEST_SECONDS)
        # Batches shrink near the end, so that all workers finish together.
        fair_share = self.n_left // (2 * n_workers) if n_workers > 1 else self.n_left
        fits: list[Fit] = []
        seconds = 0.0
        while self.n_left and seconds < target and len(fits) < MAX_FITS:
            fit = self._next.popleft() if self._next else next(self._fits)
            other_corpus = fits and fit.partition.corpus_id != fits[0].partition.corpus_id
            if other_corpus or (len(fits) > fair_share and seconds > SHORTEST_SECONDS):
                self._next.appendleft(fit)
                break
            fits.append(fit)
            self.n_left -= 1
            seconds += self._seconds_per_fit.get(cost_class(fit), UNMEASURED_SECONDS)
        return Batch(fits, 2 * target, self.known_faults, self._timeout)

    def settle(self, batch: Batch, outcome: Outcome) -> None:
        """Learn what the batch's fits cost, and take back those that it did not begin."""
        self._seconds_per_fit |= outcome.seconds_per_fit
        handed_back = batch.fits[outcome.n_tried :]
        self._next.extendleft(reversed(handed_back))
        self.n_left += len(handed_back)
