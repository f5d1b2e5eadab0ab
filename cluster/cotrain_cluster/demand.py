"""Tells Ray's autoscaler how many CPUs a sweep can use. By itself it sees only the queued tasks."""

import math
import time
from contextlib import suppress

import ray
from ray.autoscaler.sdk import request_resources

MOST_CPUS = 10_000  # a request lists them one by one
PAUSE_SECONDS = 2.0
ON_THE_HEAD = {"node:__internal_head__": 0.001}


class Demand:
    def __init__(self) -> None:
        self._n_cpus, self._stated_at = 0, -math.inf

    def state(self, n_cpus: int) -> None:
        """A cluster keeps one such request, so none is made for the CPU that a queued task asks for."""
        n_cpus = min(n_cpus, MOST_CPUS) if n_cpus > 1 else 0
        if time.monotonic() - self._stated_at > PAUSE_SECONDS:
            self._request(n_cpus)

    def withdraw(self) -> None:
        if self._stated_at > -math.inf:
            self._n_cpus = -1  # a request that was interrupted may have arrived
            self._request(0)

    def _request(self, n_cpus: int) -> None:
        if n_cpus == self._n_cpus:
            return
        self._stated_at = time.monotonic()
        with suppress(ray.exceptions.RayError):  # then it is tried again
            if (
                ray.util.client.ray.is_connected()
            ):  # over ray://, only a task can reach the autoscaler
                task = ray.remote(request_resources).options(num_cpus=0, resources=ON_THE_HEAD)
                ray.get(task.remote(n_cpus), timeout=30)
            else:
                request_resources(n_cpus)
            self._n_cpus = n_cpus
