"""Estimates a plan's time and disk from a sample of its fits."""

from collections.abc import Mapping
from dataclasses import dataclass

from cotrain_core import streams
from cotrain_sweep.execution.batch import Batch, run_batch
from cotrain_sweep.plan.planning import Plan
from cotrain_sweep.store.holdings import StoredFit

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
    places = [int(u * n_fits) for u in streams.uniform(0, "estimate", min(SAMPLE_SIZE, n_fits))]
    wanted = set(places)
    sample = {place: fit for place, fit in enumerate(plan.missing(stored)) if place in wanted}
    seconds, sizes = [], []
    for fit in (sample[place] for place in places):
        outcome = run_batch(Batch([fit]), plan.corpora[fit.partition.corpus_id])
        seconds.append(sum(outcome.seconds_per_fit.values()))
        sizes.append(outcome.n_details * BYTES_PER_ROW + len(fit.work.readings) * BYTES_PER_RUN)
        if sum(seconds) > SAMPLE_SECONDS:
            break
    return Estimate(n_fits * sum(seconds) / len(seconds), n_fits * sum(sizes) // len(sizes))
