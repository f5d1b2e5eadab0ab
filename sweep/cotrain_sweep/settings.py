"""The settings of a run, in the three parts by which runs share work.

A partition (corpus, sizes, seed) and a `Method` make a fit. A fit and a `Reading` make a run.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.features import DocLength
from cotrain_core.learners.base import Learner
from cotrain_core.splits.base import Split
from cotrain_core.task import Quota, Select
from cotrain_sweep.components import Named
from cotrain_sweep.ids import canonical, digest
from cotrain_sweep.partition import Sizes
from cotrain_sweep.store.schema import Reading

# Ids leave out an axis that is null or has this value, so that a new axis changes no old id.
FIRST_DEFAULTS = {"doc_length": "raw", "quota": "equal", "select": "confident", "balanced": False}


def _identity(axes: dict[str, Any]) -> str:
    return canonical(
        {
            axis: value.identity if isinstance(value, Named) else value
            for axis, value in axes.items()
            if value is not None and value != FIRST_DEFAULTS.get(axis)
        }
    )


@dataclass(frozen=True)
class Method:
    """What is done with a partition. An axis that the algorithm ignores is None."""

    algorithm: Named[Algorithm]
    learner: Named[Learner]
    split: Named[Split] | None
    views: tuple[int, ...] | None  # those of the corpus that it uses, if not all
    doc_length: DocLength | None
    m: int | None
    quota: Quota | None
    pool: int | None
    select: Select | None

    @cached_property
    def identity(self) -> str:
        return _identity({axis: getattr(self, axis) for axis in self.__dataclass_fields__})


class PartitionKey(NamedTuple):
    id: str
    corpus_id: str
    sizes: Sizes
    seed: int


class Fit(NamedTuple):
    id: str
    partition: PartitionKey
    method: Method
    readings: tuple[Reading, ...]  # the runs to add
    stored: tuple[Reading, ...] = ()  # the runs that the store has of this fit already
    stored_in: tuple[str, ...] = ()  # and the parts that hold them


def sizes_identity(corpus_id: str, sizes: Sizes) -> str:
    axes = ("labelled", "unlabelled", "test", "balanced")
    return corpus_id + _identity({axis: getattr(sizes, axis) for axis in axes})


def partition_id(of_sizes: str, seed: int) -> str:
    return digest(f"{of_sizes}{seed}")


def fit_id(of_partition: str, method: Method) -> str:
    return digest(of_partition + method.identity)


def run_id(of_fit: str, reading: Reading) -> str:
    return digest(of_fit + _identity(reading._asdict()))
