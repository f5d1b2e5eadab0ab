"""Joins a Ray cluster that is already running."""

import logging
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import tenacity

from cotrain_cluster.local_cluster import (
    IGNORE_DROPPED_TASKS,
    ONE_THREAD,
    QUIET,
    environment,
    shut_down_ray,
)
from cotrain_core.common.errors import InputError
from cotrain_corpus.uris import check_no_secret

CONNECT_ATTEMPTS = 4
RAYLET_WAIT_SECONDS = 3  # A head node that has just started answers before its raylet is there.


def check_join_address(address: str) -> None:
    """Raise InputError if the address of a cluster to join holds a secret, or is a dashboard's."""
    check_no_secret(address)
    if address.lower().startswith(("http://", "https://")):
        raise InputError(
            f"--address {address} is a dashboard, which takes jobs: cotrain submit SPEC --address "
            f"{address} --out DIR. To keep the driver on this machine, give ray://HOST:10001."
        )


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """Stay connected to the cluster at ray://HOST:PORT, HOST:PORT or "auto" until the block ends."""
    if address != "auto":
        _check_reachable(address)
    with environment(QUIET):
        _connect(address)
        try:
            yield
        finally:
            shut_down_ray()


def _connect(address: str) -> None:
    import ray

    # The head forks a server for each client, and a race in gRPC ends some of them at birth.
    with_retries = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(ConnectionAbortedError),
        stop=tenacity.stop_after_attempt(CONNECT_ATTEMPTS),
        before_sleep=lambda _: shut_down_ray(),
        reraise=True,
    )
    try:
        with_retries(
            ray.init,
            address=address,
            runtime_env={"env_vars": ONE_THREAD | IGNORE_DROPPED_TASKS},
            log_to_driver=False,
            logging_level=logging.ERROR,
        )
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        shut_down_ray()
        # The message may quote a traceback from the head node, which tells the user nothing.
        cause = re.sub(r"Traceback .*\n(?: .*\n)*", "", str(error)).strip()
        if "version mismatch" in str(error).lower():
            cause += (
                "\nTo join a cluster, Ray and Python must be the same on both sides. `cotrain submit` "
                "has no such need."
            )
        raise InputError(f"--address {address}: cannot join this Ray. {cause}") from None


def _check_reachable(address: str) -> None:
    """Raise InputError at once where Ray would try for minutes before it gave up."""
    try:
        url = urlsplit(address if "//" in address else f"//{address}")
        if not url.hostname or not url.port or url.scheme not in ("", "ray"):
            raise ValueError("expected ray://HOST:PORT or HOST:PORT")
        socket.create_connection((url.hostname, url.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"--address {address}: no Ray answers there ({error}). Check it, and the cluster."
        ) from None
    if url.scheme == "ray":
        return
    # A driver that is given HOST:PORT needs a raylet, Ray's process for a node, on its own machine.
    give_up_at = time.monotonic() + RAYLET_WAIT_SECONDS
    while not _has_raylet():
        if time.monotonic() > give_up_at:
            host = url.netloc.rpartition(":")[0]
            raise InputError(
                f"--address {address} works only on a node of the cluster, and this machine is none. "
                f"From here, give ray://{host}:10001, or use `cotrain submit --address http://{host}:8265`."
            )
        time.sleep(0.5)


def _has_raylet() -> bool:
    """Return True if a raylet runs here. One in another container of this pod shows only its socket."""
    with suppress(psutil.Error, ValueError):
        sockets = psutil.net_connections("unix")
        if any("/sockets/raylet" in connection.laddr for connection in sockets):
            return True
    names = (process.info["name"] or "" for process in psutil.process_iter(["name"]))
    return any(name.startswith("raylet") for name in names)
