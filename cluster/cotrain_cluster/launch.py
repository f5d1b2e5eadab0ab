"""Gives a sweep its Ray executor."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from cotrain_cluster import local_cluster
from cotrain_cluster.remote_cluster import joined_ray
from cotrain_cluster.terminal import Interruptions, without_raylet_lines
from cotrain_core.common.errors import StoreError
from cotrain_core.features.corpus import Corpus
from cotrain_sweep.execution.executor import Executor


@contextmanager
def open_ray(
    corpora: Mapping[str, Corpus], workers: int | None = None, address: str | None = None
) -> Iterator[Executor]:
    """On the caller's Ray if one is running, else on that at `address`, else on a private one."""
    with Interruptions() as interruptions, without_raylet_lines(), ExitStack() as stack:
        is_private = not address and not local_cluster.is_running()
        if is_private:
            stack.enter_context(local_cluster.local_ray(workers or local_cluster.count_cpus()))
        elif address and not local_cluster.is_running():
            stack.enter_context(joined_ray(address))
        interruptions.listen()  # Ray has put in handlers of its own
        from cotrain_cluster.executor import RayExecutor

        try:
            executor = RayExecutor(corpora, None if is_private else workers, not is_private)
            try:
                yield executor
            finally:
                interruptions.hold()
                executor.close()
        except ConnectionError as error:
            raise StoreError(
                f"the cluster was lost ({error}). What was finished is kept: run again to go on."
            ) from None
