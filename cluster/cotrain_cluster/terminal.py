"""Keeps Ray from the user's terminal: it neither prints there, nor is cut short while it ends."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, Self, TextIO

ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP")
HOLD_SECONDS = 10  # in case a `__del__` swallowed the interruption
RAYS_THREAD = "ray_listen_error_messages"


class Interruptions:
    """The first Ctrl-C, SIGTERM or hang-up interrupts. More would break off the clearing up, and are dropped."""

    def __enter__(self) -> Self:
        is_main = threading.current_thread() is threading.main_thread()
        signals = [getattr(signal, name) for name in ENDINGS if is_main and hasattr(signal, name)]
        handlers = {own: signal.getsignal(own) for own in signals}
        self._before = {
            own: handler
            for own, handler in handlers.items()
            if handler not in (None, signal.SIG_IGN)
        }
        self._held_until = 0.0
        self.listen()
        return self

    def listen(self) -> None:
        for own in self._before:
            signal.signal(own, self._interrupt)

    def hold(self) -> None:
        self._held_until = math.inf

    def _interrupt(self, number: int, frame: Any) -> None:
        before: Any = self._before[number]
        if before not in (signal.SIG_DFL, signal.default_int_handler):  # the calling program's own
            before(number, frame)
        elif time.monotonic() > self._held_until:
            self._held_until = time.monotonic() + HOLD_SECONDS
            raise KeyboardInterrupt

    def __exit__(self, *_: object) -> None:
        for own, handler in self._before.items():
            signal.signal(own, handler)


class _Filtered:
    def __init__(self, stream: TextIO, thread: str) -> None:
        self._stream, self._thread = stream, thread

    def write(self, text: str) -> int:
        is_rays = threading.current_thread().name == self._thread
        return len(text) if is_rays else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def without_raylet_lines(thread: str = RAYS_THREAD) -> Iterator[None]:
    """Ray prints each death of a worker or a node, and has no setting against it."""
    with redirect_stdout(_Filtered(sys.stdout, thread)):
        yield
