"""Shows progress on stderr: a bar on a terminal, a line now and then in a log."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from cotrain_core.common.escaping import printable
from cotrain_core.common.notes import Note
from cotrain_sweep.execution.driver import Listener
from cotrain_sweep.plan.plan import Count

SECONDS_BETWEEN_LOG_LINES = 10.0
TEXTS_EMBEDDED = "texts embedded"


class ProgressBar(Listener):
    """A context that shows how many texts are embedded, and then how many fits are done.

    If `shown` is False, it prints the notes alone.
    """

    def __init__(self, *, shown: bool = True) -> None:
        self._shown = shown
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._draws_bar = shown and self._console.is_terminal
        self._bar = Progress(BarColumn(), TextColumn("{task.description}"), console=self._console)
        self._n_done = 0
        self._n_total = 0
        self._unit = ""
        # The time and the count of the first advance. The pace is measured from there, as start-up
        # says nothing about it.
        self._first_advance: tuple[float, int] | None = None
        self._last_logged = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.tasks:
            self._bar.stop()

    def note(self, note: Note | str) -> None:
        self._print(str(note))

    def begin(self, planned: Count, missing: Count) -> None:
        if self._shown:
            self._print(
                f"{planned.runs:,} runs from {planned.fits:,} fits; {missing.fits:,} fits to do."
            )
        self._start(missing.fits, "fits")

    def embedding(self, n_done: int, n_texts: int) -> None:
        """Show that `n_done` of a view's `n_texts` are embedded."""
        is_new_view = self._unit != TEXTS_EMBEDDED or self._n_done == self._n_total
        if is_new_view:
            self._start(n_texts, TEXTS_EMBEDDED)
        self.advance(n_done - self._n_done)

    def advance(self, n_fits: int) -> None:
        self._n_done += n_fits
        now = time.monotonic()
        text = self._describe(now)
        is_due = now - self._last_logged > SECONDS_BETWEEN_LOG_LINES
        if self._draws_bar:
            self._bar.update(self._bar.task_ids[-1], completed=self._n_done, description=text)
        elif self._shown and (is_due or self._n_done == self._n_total):
            self._last_logged = now
            self._print(text)

    def _start(self, n_total: int, unit: str) -> None:
        self._n_done = 0
        self._n_total = n_total
        self._unit = unit
        self._first_advance = None
        if self._draws_bar and n_total:
            self._bar.add_task("starting", total=n_total)
            self._bar.start()

    def _describe(self, now: float) -> str:
        if self._first_advance is None:
            self._first_advance = (now, self._n_done)
        first_time, first_count = self._first_advance
        text = f"{self._n_done:,} of {self._n_total:,} {self._unit}"
        if not first_count < self._n_done < self._n_total:
            return text
        seconds_each = (now - first_time) / (self._n_done - first_count)
        time_left = timedelta(seconds=round(seconds_each * (self._n_total - self._n_done)))
        return f"{text}, {time_left} left"

    def _print(self, text: str) -> None:
        self._console.print(printable(text))
