"""A planned fit, the work that is wanted of it, and the ids of partitions, fits and runs.

Each id is a hash of the one before it and of further settings: corpus, partition, fit, run.
Stored results are found by these ids, so what they hash must not change.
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
from cotrain_core.methods.components import NamedComponent, resolve
from cotrain_core.methods.method import Method
from cotrain_core.quotas import PickSettings
from cotrain_sweep.plan.partitions import Sizes
from cotrain_sweep.store.stored_fits import StoredFit

# Among a fit's measures, this stands for all the forecast's signals. Unlike other measures, they
# are not computed from the fit's scores, but from trial fits of their own.
FORECAST: NamedComponent[Any] = NamedComponent(
    Measure, "forecast", "{}", f"forecast {VERSION}", VERSION
)
# This stands for all measures of the views' quality, which are taken of a fit's split.
VIEW_QUALITY = resolve(Measure, "view-quality")


class Pairing(NamedTuple):
    """The link from a run to one of its baselines.

    Attributes:
        reading: The reading of the run, which tells it from the other runs of its fit.
        role: What the baseline is to the run, such as "supervised" or "self-training:words".
        baseline: The baseline's method.
        baseline_reading: The baseline's reading.
        n_views: If set, the baseline picks as many rows as the run only if the run's split makes
            so many views. A user's split need not say beforehand how many it makes.
    """

    reading: Reading
    role: str
    baseline: Method
    baseline_reading: Reading
    n_views: int | None = None

    @property
    def mismatch_record(self) -> tuple[Reading, str]:
        """Return what the store records for (reading, role) if the split did not make `n_views`.

        The record keeps the next sweep from running the fit again for this pairing.
        """
        return self.reading, f"{self.role} for {self.n_views} views"

    def is_stored_in(self, stored: StoredFit) -> bool:
        """Return True if the store has this pairing, or has found that it does not hold."""
        return (self.reading, self.role) in stored.roles or self.mismatch_record in stored.roles


class Work(NamedTuple):
    """What is to be computed and stored of one fit.

    Attributes:
        readings: One for each of the fit's runs.
        pairings: The links from those runs to their baselines.
        measures: The spec's extra measures, each with the last iteration at which it is taken.
        predictions: Each k at which the test predictions are stored. None is for a fit without rounds.
    """

    readings: tuple[Reading, ...]
    pairings: tuple[Pairing, ...] = ()
    measures: Mapping[NamedComponent[Measure], int] = {}
    predictions: tuple[int | None, ...] = ()

    def with_predictions(self) -> "Work":
        """Return the same work, which also stores the final test predictions of each run."""
        distinct_ks = dict.fromkeys(reading.k for reading in self.readings)
        return self._replace(predictions=tuple(distinct_ks))

    @property
    def final_iterations(self) -> set[int]:
        """Return the iterations at which a run ends, or at which predictions are stored."""
        ks = [*(reading.k for reading in self.readings), *self.predictions]
        return {k or 0 for k in ks}

    @property
    def k(self) -> int:
        """Return the number of rounds for which the fit must run."""
        return max([*self.final_iterations, *self.measures.values()], default=0)

    @property
    def score_measures(self) -> list[NamedComponent[Measure]]:
        """Return the measures that are computed from the fit's scores, at every iteration."""
        return [measure for measure in self.measures if measure not in (FORECAST, VIEW_QUALITY)]

    def subtract(self, stored: StoredFit) -> "Work | None":
        """Return the part of this work that is not yet stored, or None if all of it is."""
        stored_readings = set(stored.readings)
        last_stored_iteration = dict(stored.measures)
        readings = tuple(reading for reading in self.readings if reading not in stored_readings)
        pairings = tuple(pairing for pairing in self.pairings if not pairing.is_stored_in(stored))
        measures = {
            measure: last_iteration
            for measure, last_iteration in self.measures.items()
            if last_iteration > last_stored_iteration.get(measure.identity, -1)
        }
        predictions = tuple(k for k in self.predictions if k not in stored.predictions)
        remainder = Work(readings, pairings, measures, predictions)
        return remainder if any(remainder) else None


class PartitionKey(NamedTuple):
    """The id of a partition, and all that a worker needs in order to draw its rows."""

    id: str
    corpus_id: str
    sizes: Sizes
    seed: int


class Fit(NamedTuple):
    """A fit that is to be run, with the `work` still wanted of it and what is already `stored`."""

    id: str
    partition: PartitionKey
    method: Method
    work: Work
    stored: StoredFit = StoredFit()


def sizes_identity(corpus_id: str, sizes: Sizes) -> str:
    """Return the text that a partition's id hashes beside the seed."""
    return corpus_id + axes.identity(sizes.point)


def partition_id(identity: str, seed: int) -> str:
    """Return the id of a partition, given the `sizes_identity` of its corpus and sizes."""
    return digest(f"{identity}{seed}")


def fit_identity(method: Method, sizes: Sizes) -> str:
    """Return the text that a fit's id hashes beside the id of its partition."""
    return method.identity + version_suffix(method, sizes)


def fit_id(partition_id: str, identity: str) -> str:
    """Return the id of a fit, given the `fit_identity` of its method and sizes."""
    return digest(partition_id + identity)


def run_id(fit_id: str, reading: Reading) -> str:
    """Return the id of the run that is this reading of the fit."""
    return digest(fit_id + _reading_identity(reading))


@lru_cache(maxsize=4096)
def _reading_identity(reading: Reading) -> str:
    return axes.identity(reading._asdict())


def version_suffix(method: Method, sizes: Sizes) -> str:
    """Return the mark of a fit whose quotas vary from round to round, or "" for any other.

    Old stores hold such fits with the same quotas in every round. The mark keeps them apart.
    """
    return axes.VARYING_QUOTAS if has_varying_quotas(method, sizes) else ""


def has_varying_quotas(method: Method, sizes: Sizes) -> bool:
    """Return True if the method's quotas may differ from round to round on an L of these sizes."""
    point = method.point
    if point["quota"] != "proportional" or not point["m"] or not sizes.labelled:
        return False
    if sizes.varies_by_seed:
        return True
    picks = PickSettings(point["m"], "proportional", pickers=point["pickers"] or 1)
    return picks.period(np.array(sizes.by_class.labelled), sizes.unlabelled) > 1
