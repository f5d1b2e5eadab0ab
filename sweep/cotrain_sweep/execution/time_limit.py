"""Ends a fit that takes too long."""

import faulthandler
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 2.0


class TimedOut(BaseException):
    """Not an Exception, so that a user's `except Exception` cannot swallow it."""


@contextmanager
def time_limit(seconds: float | None, *, may_exit: bool) -> Iterator[None]:
    """Python code is interrupted. Compiled code cannot be, so with `may_exit` the process ends."""
    if seconds is None:
        yield
        return

    def interrupt(*_: object) -> None:
        raise TimedOut(f"the fit took more than --timeout {seconds:g} s")

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        if may_exit:
            faulthandler.dump_traceback_later(
                seconds + GRACE_SECONDS, exit=True, file=sys.__stderr__ or 2
            )
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        if may_exit:
            faulthandler.cancel_dump_traceback_later()
