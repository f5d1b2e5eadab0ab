"""Tells Ray's autoscaler how many CPUs a sweep can use. By itself it sees only the queued tasks."""

import math
import time

import ray
from ray.autoscaler.sdk import request_resources

MOST_CPUS = 10_000  # a request lists them one by one
PAUSE_SECONDS = 2.0


class Demand:
    def __init__(self) -> None:
        self._n_cpus, self._stated_at = 0, -math.inf

    def state(self, n_cpus: int) -> None:
        """A cluster keeps one such request, so none is made for the CPU that a queued task asks for."""
        n_cpus = min(n_cpus, MOST_CPUS) if n_cpus > 1 else 0
        if time.monotonic() - self._stated_at > PAUSE_SECONDS:
            self._request(n_cpus)

    def withdraw(self) -> None:
        self._request(0)

    def _request(self, n_cpus: int) -> None:
        if n_cpus == self._n_cpus:
            return
        self._n_cpus, self._stated_at = n_cpus, time.monotonic()
        if ray.util.client.ray.is_connected():  # over ray://, only a task can reach the autoscaler
            ray.get(ray.remote(request_resources).options(num_cpus=0).remote(n_cpus))
        else:
            request_resources(n_cpus)
