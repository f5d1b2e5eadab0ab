"""Keeps Ray from printing on the user's terminal, and Ctrl-C from breaking off Ray's shutdown."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, Self, TextIO

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
# A signal counts again after this time, in case a `__del__` swallowed the first KeyboardInterrupt.
IGNORE_SECONDS = 10
RAY_ERROR_THREAD = "ray_listen_error_messages"


class InterruptGuard:
    """A context in which the first Ctrl-C, SIGTERM or hang-up raises KeyboardInterrupt.

    Further ones are ignored, since they would break off the shutdown and leave Ray's processes behind.
    A signal that the calling program handles or ignores is left to it.
    """

    def __enter__(self) -> Self:
        self._ignore_until = 0.0
        self._original_handlers: dict[int, Any] = {}
        if threading.current_thread() is threading.main_thread():  # No other may set handlers.
            numbers = [getattr(signal, name) for name in STOP_SIGNALS if hasattr(signal, name)]
            for number in numbers:
                handler = signal.getsignal(number)
                if handler not in (None, signal.SIG_IGN):
                    self._original_handlers[number] = handler
        self.install_handlers()
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._original_handlers.items():
            signal.signal(number, handler)

    def install_handlers(self) -> None:
        """Make this guard the handler of the signals, in place of any that was installed since."""
        for number in self._original_handlers:
            signal.signal(number, self._handle)

    def ignore_from_now_on(self) -> None:
        """Ignore even the first signal, because the shutdown is beginning anyway."""
        self._ignore_until = math.inf

    def _handle(self, number: int, frame: Any) -> None:
        original = self._original_handlers[number]
        if original not in (signal.SIG_DFL, signal.default_int_handler):
            original(number, frame)
        elif time.monotonic() > self._ignore_until:
            self._ignore_until = time.monotonic() + IGNORE_SECONDS
            raise KeyboardInterrupt


@contextmanager
def without_raylet_lines(thread_name: str = RAY_ERROR_THREAD) -> Iterator[None]:
    """Discard what one thread prints. Ray prints each death of a worker, and has no setting against it."""
    with redirect_stdout(_StreamWithoutThread(sys.stdout, thread_name)):
        yield


class _StreamWithoutThread:
    """A text stream that passes on everything but the writes of one thread."""

    def __init__(self, stream: TextIO, thread_name: str) -> None:
        self._stream = stream
        self._thread_name = thread_name

    def write(self, text: str) -> int:
        if threading.current_thread().name == self._thread_name:
            return len(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
