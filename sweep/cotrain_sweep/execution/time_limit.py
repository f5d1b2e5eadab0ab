"""Ends a fit that takes too long."""

import ctypes
import faulthandler
import signal
import sys
import threading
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
    is_main = threading.current_thread() is threading.main_thread()
    alarm = _by_signal if is_main and hasattr(signal, "SIGALRM") else _by_thread
    try:
        if may_exit:
            faulthandler.dump_traceback_later(
                seconds + GRACE_SECONDS, exit=True, file=sys.__stderr__ or 2
            )
        with alarm(seconds):
            yield
    except TimedOut as error:
        error.args = (f"the fit took more than --timeout {seconds:g} s",)
        raise
    finally:
        if may_exit:
            faulthandler.cancel_dump_traceback_later()


@contextmanager
def _by_signal(seconds: float) -> Iterator[None]:
    """This also wakes a fit that sleeps, or waits for a socket."""
    if sys.platform == "win32":
        raise NotImplementedError

    def interrupt(*_: object) -> None:
        raise TimedOut

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def _by_thread(seconds: float) -> Iterator[None]:
    thread, unclaimed = ctypes.c_ulong(threading.get_ident()), threading.Lock()

    def interrupt() -> None:
        if unclaimed.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimedOut))

    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if not unclaimed.acquire(blocking=False):
            timer.join()  # so that its exception arrives here, and not in the next fit
