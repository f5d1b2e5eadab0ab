"""The settings of a run, in the three parts by which runs share work, and their ids.

A partition (corpus, sizes, seed) and a `Method` make a fit. A fit and a `Reading` make a run.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cotrain_core.common.ids import digest
from cotrain_core.forecast import VERSION
from cotrain_core.measures.base import Measure
from cotrain_core.methods import axes
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.components import Named
from cotrain_core.methods.method import Method
from cotrain_core.quotas import Picks
from cotrain_sweep.plan.partitions import Sizes
from cotrain_sweep.store.stored_fits import StoredFit

# Among a fit's measures, it stands for all the signals, which come from fits of their own.
FORECAST: Named[Any] = Named(Measure, "forecast", "{}", f"forecast {VERSION}", VERSION)


class Pairing(NamedTuple):
    """A run of some fit, and one of its baselines on the same partition."""

    reading: Reading
    role: str
    baseline: Method
    its_reading: Reading
    n_views: int | None = None  # that the run's split must make, for the two to pick alike

    @property
    def tried(self) -> tuple[Reading, str]:
        """What the store notes in its place, if the split made another number of views."""
        return self.reading, f"{self.role} for {self.n_views} views"


class Work(NamedTuple):
    """What is to be stored of a fit."""

    readings: tuple[Reading, ...]
    pairings: tuple[Pairing, ...] = ()
    measures: Mapping[Named[Measure], int] = {}  # and up to which iteration

    @property
    def k(self) -> int:
        """How far the fit must run."""
        return max([reading.k or 0 for reading in self.readings] + [*self.measures.values(), 0])

    @property
    def of_scores(self) -> list[Named[Measure]]:
        """The measures that are read off the fit itself."""
        return [named for named in self.measures if named != FORECAST]

    def beyond(self, stored: StoredFit) -> "Work":
        have, reached = set(stored.readings), dict(stored.measures)
        return Work(
            tuple(reading for reading in self.readings if reading not in have),
            tuple(own for own in self.pairings if stored.roles.isdisjoint([own[:2], own.tried])),
            {one: k for one, k in self.measures.items() if k > reached.get(one.identity, -1)},
        )


class PartitionKey(NamedTuple):
    id: str
    corpus_id: str
    sizes: Sizes
    seed: int


class Fit(NamedTuple):
    id: str
    partition: PartitionKey
    method: Method
    work: Work
    stored: StoredFit = StoredFit()


def sizes_identity(corpus_id: str, sizes: Sizes) -> str:
    return corpus_id + axes.identity(sizes.point)


def partition_id(of_sizes: str, seed: int) -> str:
    return digest(f"{of_sizes}{seed}")


def has_varying_quotas(method: Method, sizes: Sizes) -> bool:
    """Return True if the method's quotas may differ from round to round on an L of these sizes."""
    point = method.point
    if point["quota"] != "proportional" or not point["m"]:
        return False
    picks = Picks(point["m"], "proportional", pickers=point["pickers"] or 1)
    return sizes.draw == "random" or picks.period(np.array(sizes.by_class[0]), sizes.unlabelled) > 1


def version_suffix(method: Method, sizes: Sizes) -> str:
    """Return what sets a fit apart from a stored one that had the same quotas in every round."""
    return axes.VARYING_QUOTAS if has_varying_quotas(method, sizes) else ""


def fit_identity(method: Method, sizes: Sizes) -> str:
    """Return what a fit's id hashes beside the id of its partition."""
    return method.identity + version_suffix(method, sizes)


def fit_id(of_partition: str, identity: str) -> str:
    return digest(of_partition + identity)


def run_id(of_fit: str, reading: Reading) -> str:
    return digest(of_fit + _reading_identity(reading))


@lru_cache(maxsize=4096)
def _reading_identity(reading: Reading) -> str:
    return axes.identity(reading._asdict())
