"""Gives a sweep its Ray executor."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from cotrain_cluster import session
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.execution.executor import Executor


@contextmanager
def open_ray(
    corpora: Mapping[str, Corpus], workers: int | None = None, address: str | None = None
) -> Iterator[Executor]:
    """On the caller's Ray if one is running, else on that at `address`, else on a private one."""
    with ExitStack() as stack:
        if not session.is_running():
            n_cpus = workers or session.count_cpus()
            stack.enter_context(
                session.joined_ray(address) if address else session.local_ray(n_cpus)
            )
        from cotrain_cluster.executor import RayExecutor

        executor = RayExecutor(corpora, workers)
        stack.callback(executor.cancel)
        yield executor
