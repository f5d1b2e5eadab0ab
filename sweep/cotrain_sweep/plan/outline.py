"""Traces each run of a block back to the values in the spec that gave its size of L and its m."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from cotrain_core.methods import axes
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.method import Method
from cotrain_sweep.plan.fits import Work
from cotrain_sweep.plan.requests import Request
from cotrain_sweep.store.planned_settings import OutlinedRuns, SpecValues

# The runs of one fit, each once for every `SpecValues` that gave it. It is an ordered set.
_TracedRuns: TypeAlias = dict[tuple[Reading, SpecValues], None]


def trace_runs(
    methods: Sequence[tuple[Method, Work]], requests: Sequence[Request]
) -> Iterator[tuple[Method, OutlinedRuns]]:
    """Yield each method of a block with its runs. A baseline has the values of the runs it serves."""
    work_by_method = dict(methods)
    traced: dict[Method, _TracedRuns] = defaultdict(dict)
    for request in requests:
        values = request.spec_values
        without_m = values._replace(m_share=None)
        for method, readings in request.methods.items():
            traced[method] |= {(reading, values): None for reading in readings}
            for pairing in work_by_method[method].pairings:
                if pairing.reading in readings:
                    inherited = values if pairing.baseline.point["m"] else without_m
                    traced[pairing.baseline][pairing.baseline_reading, inherited] = None
    for method, _ in methods:
        yield method, tuple((_identity(reading), values) for reading, values in traced[method])


@lru_cache(maxsize=4096)
def _identity(reading: Reading) -> str:
    return axes.identity(reading._asdict())
