"""What the driver needs from whatever runs its batches, and the simplest such thing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from cotrain_core.features.corpus import Corpus
from cotrain_sweep.execution.batch import Batch, Outcome, run_batch


class Loss(Enum):
    GONE = auto()  # its node went away, whatever the batch did
    DIED = auto()  # its process did: of a fit, of its neighbours, or of the node
    UNFIT = auto()  # its node could not run it; a batch catches the errors of its own fits


class Lost(NamedTuple):
    """A batch that came back with nothing."""

    kind: Loss
    cause: str = ""


class Executor(Protocol):
    @property
    def n_workers(self) -> int: ...

    @property
    def has_room(self) -> bool: ...

    @property
    def news(self) -> str:
        """What the user should know of the CPUs; told whenever it changes."""

    @property
    def nodes(self) -> Mapping[str, str]:
        """The names of those that take batches, by id."""

    def avoid(self, node: str) -> None: ...

    def ask_for(self, n_workers: int) -> None:
        """So many could be kept busy."""

    def submit(self, batch: Batch) -> None: ...

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        """Batches that have ended. Waits a moment for one, and may come back with none."""


class SerialExecutor:
    """Runs batches in this process, where a debugger can follow them."""

    n_workers, news = 1, ""
    nodes: Mapping[str, str] = MappingProxyType({})

    def __init__(self, corpora: Mapping[str, Corpus]) -> None:
        self._corpora = corpora
        self._waiting: list[Batch] = []

    @property
    def has_room(self) -> bool:
        return not self._waiting

    def avoid(self, node: str) -> None: ...

    def ask_for(self, n_workers: int) -> None: ...

    def submit(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        batch = self._waiting.pop()
        return [(batch, run_batch(batch, self._corpora[batch.corpus_id]))]


@contextmanager
def open_serial(corpora: Mapping[str, Corpus]) -> Iterator[Executor]:
    with threadpool_limits(1):  # as in a Ray worker, so that sums are added in the same order
        yield SerialExecutor(corpora)
