"""Says on stderr what a command is doing, whenever a step that cannot count its work takes long."""

import sys
import threading
import time
from typing import Self

FIRST_SECONDS, LATER_SECONDS = 2.5, 10.0


class Heartbeat:
    def __init__(self, step: str, *, shown: bool = True) -> None:
        self._step, self._shown, self._is_over = step, shown, threading.Event()

    def __enter__(self) -> Self:
        if self._shown:
            threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()

    def now(self, step: str) -> None:
        self._step = step

    def _beat(self) -> None:
        started, pause = time.monotonic(), FIRST_SECONDS
        while not self._is_over.wait(pause):
            print(
                f"{self._step} ({time.monotonic() - started:.0f} s so far)",
                file=sys.stderr,
                flush=True,
            )
            pause = LATER_SECONDS
