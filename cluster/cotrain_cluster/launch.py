"""Starts or joins a Ray for a sweep, and gives the driver its executor."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from cotrain_cluster import local_cluster
from cotrain_cluster.remote_cluster import joined_ray
from cotrain_cluster.terminal import InterruptGuard, without_raylet_lines
from cotrain_core.common.errors import StoreError
from cotrain_core.features.corpus import Corpus
from cotrain_sweep.execution.executor import Executor


@contextmanager
def open_ray(
    corpora: Mapping[str, Corpus], workers: int | None = None, address: str | None = None
) -> Iterator[Executor]:
    """Yield an executor for these corpora, which are given by id, on at most `workers` CPUs.

    If the caller has started Ray, that one is used and left running. Otherwise the cluster at `address`
    is joined, or without an address a private Ray is started, until the block ends.
    """
    with InterruptGuard() as guard, without_raylet_lines(), ExitStack() as stack:
        is_private = False
        if not local_cluster.is_running():
            if address:
                stack.enter_context(joined_ray(address))
            else:
                stack.enter_context(local_cluster.local_ray(workers or local_cluster.count_cpus()))
                is_private = True
        guard.install_handlers()  # again, since `ray.init` has installed its own
        from cotrain_cluster.executor import RayExecutor

        try:
            max_workers = None if is_private else workers  # A private Ray has just that many CPUs.
            executor = RayExecutor(corpora, max_workers, may_grow=not is_private)
            try:
                yield executor
            finally:
                guard.ignore_from_now_on()
                # A private Ray's tasks end with it. They are not cancelled, because Ray aborts the
                # whole process if a task ends just as it is cancelled.
                if not is_private:
                    executor.close()
        except ConnectionError as error:
            raise StoreError(
                f"the cluster was lost ({error}). What was finished is kept: run again to go on."
            ) from None
