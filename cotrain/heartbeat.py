"""A sign of life on stderr, for slow steps that cannot count their work."""

import sys
import threading
import time
from typing import Self

SECONDS_TO_FIRST_LINE = 2.5
SECONDS_BETWEEN_LINES = 10.0


class Heartbeat:
    """A context in which the name of the current step is printed every few seconds.

    Nothing is printed if the context ends quickly, or if `shown` is False.
    """

    def __init__(self, step: str, *, shown: bool = True) -> None:
        self._step = step
        self._shown = shown
        self._finished = threading.Event()

    def __enter__(self) -> Self:
        if self._shown:
            threading.Thread(target=self._print_until_finished, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()

    def set_step(self, step: str) -> None:
        """Name the step that the next lines will report."""
        self._step = step

    def _print_until_finished(self) -> None:
        started = time.monotonic()
        pause = SECONDS_TO_FIRST_LINE
        while not self._finished.wait(pause):
            elapsed = time.monotonic() - started
            print(f"{self._step} ({elapsed:.0f} s so far)", file=sys.stderr, flush=True)
            pause = SECONDS_BETWEEN_LINES
