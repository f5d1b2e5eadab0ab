"""Splits that do what `random` does, unless a file in $TROUBLES tells a seed to misbehave."""

import ctypes
import os
import signal
import socket
import sys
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
    order.with_name(f"{socket.gethostname()}.is-waiting").touch()
    for _ in range(1200):
        if order.exists():
            time.sleep(0.1)


def _tell_a_secret(_):
    raise RuntimeError(f"denied for {os.environ['RAY_AUTH_TOKEN']}")


def _on(host, act):
    return lambda order: socket.gethostname() == host and act(order)


def _hog(order):
    held = b"x" * 2**31
    order.with_suffix(".hogged").touch()
    time.sleep(3)
    return held


ACTS = {
    "hog": _hog,
    "dawdle": lambda _: time.sleep(1),
    "crash on two": _on("two", lambda _: ctypes.string_at(0)),
    "lack a file on two": _on("two", lambda _: Path("/missing").read_text()),
    "die once": _die_once,
    "crash": lambda _: ctypes.string_at(0),
    "be killed for memory": lambda _: os.kill(os.getpid(), signal.SIGKILL),
    "ask for too much": lambda _: bytearray(2**60),
    "hang": lambda _: time.sleep(120),
    "loop": lambda _: [time.sleep(0.01) for _ in range(12_000)],
    "hang in compiled code": _hang_in_compiled_code,
    "wait": _wait_to_be_let_go,
    "wait on Ray": lambda order: (
        "ray" in sys.modules and _wait_to_be_let_go(order)
    ),  # `plan` fits too
    "tell a secret": _tell_a_secret,
}


class Troubled(Random):
    def views(self, task):
        order = Path(os.environ["TROUBLES"], str(task.seed))
        if order.exists():
            ACTS[order.read_text()](order)
        return super().views(task)
