"""What the driver needs from whatever runs its batches, and the serial executor."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import Corpus
from cotrain_sweep.execution.batch import Batch, Outcome, run_batch


class Loss(Enum):
    """The ways in which a batch can be lost."""

    NODE_GONE = auto()  # Its node left the cluster, whatever the batch did.
    PROCESS_DIED = auto()  # The cause may be a fit, the neighbours on its node, or the node.
    NODE_UNFIT = auto()  # Its node raised an error. A batch catches the errors of its own fits.


class Lost(NamedTuple):
    """What comes back in place of an `Outcome` when a batch is lost: how, and the error's text."""

    kind: Loss
    cause: str = ""


class Executor(Protocol):
    """Runs batches. It need not retry a lost one, which is the driver's job."""

    @property
    def n_workers(self) -> int:
        """Return the number of batches that can run at once."""

    @property
    def has_room(self) -> bool:
        """Return True if it takes another batch now."""

    @property
    def cpu_note(self) -> Note | None:
        """Return what the user should know of the CPUs. The driver shows it whenever it changes."""

    @property
    def nodes(self) -> Mapping[str, str]:
        """Return the names of the nodes that take batches, by their ids."""

    def avoid(self, node: str) -> None:
        """Send no more batches to the node with this id."""

    def request_workers(self, n_workers: int) -> None:
        """Tell the cluster, if it can grow, that this many workers could be kept busy."""

    def submit(self, batch: Batch) -> None:
        """Queue a batch, and return at once."""

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        """Wait a moment for a batch to end, and return all those that have, which may be none."""


class SerialExecutor:
    """An executor that runs one batch at a time in this process, where a debugger can follow it."""

    n_workers = 1
    cpu_note = None
    nodes: Mapping[str, str] = MappingProxyType({})

    def __init__(self, corpora: Mapping[str, Corpus]) -> None:
        self._corpora = corpora
        self._waiting: list[Batch] = []

    @property
    def has_room(self) -> bool:
        return not self._waiting

    def avoid(self, node: str) -> None: ...

    def request_workers(self, n_workers: int) -> None: ...

    def submit(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def collect(self) -> list[tuple[Batch, Outcome | Lost]]:
        batch = self._waiting.pop()
        return [(batch, run_batch(batch, self._corpora[batch.corpus_id]))]


@contextmanager
def open_serial(corpora: Mapping[str, Corpus]) -> Iterator[Executor]:
    """Yield a serial executor for these corpora, which are given by id."""
    with threadpool_limits(1):  # as in a Ray worker, so that sums are added in the same order
        yield SerialExecutor(corpora)
