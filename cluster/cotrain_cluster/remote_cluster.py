"""Joins a Ray that runs elsewhere."""

import logging
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import tenacity

from cotrain_cluster.local_cluster import NO_LAST_WORDS, ONE_THREAD, QUIET, end_ray, environment
from cotrain_core.common.errors import InputError
from cotrain_corpus.uris import check_no_secret

MISMATCH = "\nTo join a cluster, Ray and Python must be the same on both sides. `cotrain submit` has no such need."
CLIENT_TRIES = 4
RAYLET_SECONDS = 3  # a head that has just begun answers before its raylet is there


def check_form(address: str) -> None:
    check_no_secret(address)
    if address.lower().startswith(("http://", "https://")):
        raise InputError(
            f"--address {address} is a dashboard, which takes jobs: cotrain submit SPEC --address "
            f"{address} --out DIR. To keep the driver on this machine, give ray://HOST:10001."
        )


def _check_reachable(address: str) -> None:
    """Ray would try for minutes before it gave up."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not parts.hostname or not parts.port or parts.scheme not in ("", "ray"):
            raise ValueError("expected ray://HOST:PORT or HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"--address {address}: no Ray answers there ({error}). Check it, and the cluster."
        ) from None
    give_up_at = time.monotonic() + RAYLET_SECONDS
    while not parts.scheme and not _has_raylet():
        if time.monotonic() > give_up_at:
            host = parts.netloc.rpartition(":")[0]
            raise InputError(
                f"--address {address} works only on a node of the cluster, and this machine is none. "
                f"From here, give ray://{host}:10001, or use `cotrain submit --address http://{host}:8265`."
            )
        time.sleep(0.5)


def _has_raylet() -> bool:
    with suppress(psutil.Error, ValueError):  # a pod's other containers show only their sockets
        if any("/sockets/raylet" in own.laddr for own in psutil.net_connections("unix")):
            return True
    return any(
        (own.info["name"] or "").startswith("raylet") for own in psutil.process_iter(["name"])
    )


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    with environment(QUIET):
        import ray

        # The head forks a server for each client, and a race in gRPC ends some of them at birth.
        persistently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(ConnectionAbortedError),
            stop=tenacity.stop_after_attempt(CLIENT_TRIES),
            before_sleep=lambda _: end_ray(),
            reraise=True,
        )
        try:
            persistently(
                ray.init,
                address=address,
                runtime_env={"env_vars": ONE_THREAD | NO_LAST_WORDS},
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            end_ray()
            cause = re.sub(r"Traceback .*\n(?: .*\n)*", "", str(error)).strip()  # the head's own
            way_out = MISMATCH if "version mismatch" in str(error).lower() else ""
            raise InputError(
                f"--address {address}: cannot join this Ray. {cause}{way_out}"
            ) from None
        try:
            yield
        finally:
            end_ray()
