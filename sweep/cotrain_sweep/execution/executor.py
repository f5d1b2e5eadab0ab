"""What the driver needs from whatever runs its batches, and the simplest such thing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.execution.batch import Batch, Outcome, run_batch


class Lost(NamedTuple):
    """The process that ran a batch died."""

    cause: str
    is_blameless: bool = False  # its node went away, whatever the batch did


class Executor(Protocol):
    @property
    def n_workers(self) -> int: ...

    @property
    def has_room(self) -> bool: ...

    @property
    def news(self) -> str:
        """What the user should know of the CPUs; told whenever it changes."""

    def submit(self, batch: Batch) -> None: ...

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        """Batches that have ended. Waits a moment for one, and may come back with none."""


class SerialExecutor:
    """Runs batches in this process, where a debugger can follow them."""

    n_workers, news = 1, ""

    def __init__(self, corpora: Mapping[str, Corpus]) -> None:
        self._corpora = corpora
        self._waiting: list[Batch] = []

    @property
    def has_room(self) -> bool:
        return not self._waiting

    def submit(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        batch = self._waiting.pop()
        return [(batch, run_batch(batch, self._corpora[batch.corpus_id]))]


@contextmanager
def open_serial(corpora: Mapping[str, Corpus]) -> Iterator[Executor]:
    with threadpool_limits(1):  # as in a Ray worker, so that sums are added in the same order
        yield SerialExecutor(corpora)
