"""Shows progress on stderr: a bar on a terminal, a line now and then in a log."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from cotrain_core.common.escaping import printable
from cotrain_sweep.execution.driver import Listener
from cotrain_sweep.plan.plan import Count

LOG_SECONDS = 10.0
EMBEDDED = "texts embedded"


class ProgressBar(Listener):
    def __init__(self, *, shown: bool = True) -> None:
        self._shown = shown
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._live = shown and self._console.is_terminal
        self._bar = Progress(BarColumn(), TextColumn("{task.description}"), console=self._console)
        self._done, self._total, self._noun = 0, 0, ""
        self._first: tuple[float, int] | None = None
        self._logged_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.tasks:
            self._bar.stop()

    def note(self, message: str) -> None:
        self._console.print(printable(message))

    def begin(self, planned: Count, missing: Count) -> None:
        if self._shown:
            self.note(
                f"{planned.runs:,} runs from {planned.fits:,} fits; {missing.fits:,} fits to do."
            )
        self._start(missing.fits, "fits")

    def embedding(self, n_done: int, n_texts: int) -> None:
        if self._noun != EMBEDDED or self._done == self._total:
            self._start(n_texts, EMBEDDED)
        self.advance(n_done - self._done)

    def _start(self, total: int, noun: str) -> None:
        self._done, self._total, self._noun, self._first = 0, total, noun, None
        if self._live and total:
            self._bar.add_task("starting", total=total)
            self._bar.start()

    def advance(self, n_fits: int) -> None:
        self._done += n_fits
        now = time.monotonic()
        self._first = self._first or (now, self._done)  # start-up says nothing of the pace
        text = f"{self._done:,} of {self._total:,} {self._noun}"
        if self._first[1] < self._done < self._total:
            pace = (now - self._first[0]) / (self._done - self._first[1])
            text += f", {timedelta(seconds=round(pace * (self._total - self._done)))} left"
        if self._live:
            self._bar.update(self._bar.task_ids[-1], completed=self._done, description=text)
        elif self._shown and (now - self._logged_at > LOG_SECONDS or self._done == self._total):
            self._logged_at = now
            self.note(text)
