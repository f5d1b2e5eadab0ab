"""Estimates a plan's time and disk from a sample of its fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cotrain_core import streams
from cotrain_sweep.execution.batch import Batch, run_batch
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.plan import Plan
from cotrain_sweep.store.stored_fits import StoredFit

SAMPLE_SIZE = 60
SAMPLE_SECONDS = 2.0
BYTES_PER_ROW, BYTES_PER_RUN = 10, 40  # compressed, as measured on the newsgroups example


@dataclass(frozen=True)
class Estimate:
    core_seconds: float = 0.0
    bytes: int = 0


def estimate(plan: Plan, stored: Mapping[str, StoredFit], n_fits: int) -> Estimate:
    """For the `n_fits` that are missing. It runs a random few of them, and stores nothing."""
    if not n_fits:
        return Estimate()
    seconds, sizes = [], []
    for fit in islice(_random_fits(plan, stored, n_fits), min(SAMPLE_SIZE, n_fits)):
        outcome = run_batch(Batch([fit]), plan.corpora[fit.partition.corpus_id])
        seconds.append(sum(outcome.seconds_per_fit.values()))
        sizes.append(outcome.n_details * BYTES_PER_ROW + len(fit.work.readings) * BYTES_PER_RUN)
        if sum(seconds) > SAMPLE_SECONDS:
            break
    return Estimate(n_fits * sum(seconds) / len(seconds), n_fits * sum(sizes) // len(sizes))


def _random_fits(plan: Plan, stored: Mapping[str, StoredFit], n_missing: int) -> Iterator[Fit]:
    """Yield missing fits, drawn with replacement. Unless few are missing, the plan is not walked through."""
    if n_missing < plan.size.fits / 100:
        missing = list(plan.missing(stored))
        yield from (
            missing[int(u * n_missing)] for u in streams.uniform(0, "estimate", SAMPLE_SIZE)
        )
        return
    ends = np.cumsum([len(block.seeds) * len(block.methods) for block in plan.blocks])
    for draw in streams.uniform(0, "estimate", 200 * SAMPLE_SIZE):
        place = int(draw * ends[-1])
        number = int(np.searchsorted(ends, place, side="right"))
        block = plan.blocks[number]
        seed, method = divmod(int(ends[number]) - 1 - place, len(block.methods))
        yield from replace(
            block, seeds=[block.seeds[seed]], methods=(block.methods[method],)
        ).missing(stored)
