"""Splits that do what `random` does, unless a file in $TROUBLES tells a seed to misbehave."""

import ctypes
import os
import signal
import time
from pathlib import Path

from cotrain_core.splits.simple import Random


def _die_once(order):
    order.unlink()
    os.kill(os.getpid(), signal.SIGKILL)


def _hang_in_compiled_code(_):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])  # as if it never got back to Python
    ctypes.CDLL(None).sleep(120)


def _wait_to_be_let_go(order):
    order.with_suffix(".waiting").touch()
    for _ in range(1200):
        if order.exists():
            time.sleep(0.1)


def _tell_a_secret(_):
    raise RuntimeError(f"denied for {os.environ['RAY_AUTH_TOKEN']}")


ACTS = {
    "die once": _die_once,
    "crash": lambda _: ctypes.string_at(0),
    "be killed for memory": lambda _: os.kill(os.getpid(), signal.SIGKILL),
    "ask for too much": lambda _: bytearray(2**60),
    "hang": lambda _: time.sleep(120),
    "hang in compiled code": _hang_in_compiled_code,
    "wait": _wait_to_be_let_go,
    "tell a secret": _tell_a_secret,
}


class Troubled(Random):
    def views(self, task):
        order = Path(os.environ["TROUBLES"], str(task.seed))
        if order.exists():
            ACTS[order.read_text()](order)
        return super().views(task)
