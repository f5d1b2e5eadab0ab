"""A time limit for a fit."""

import ctypes
import faulthandler
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

EXIT_GRACE_SECONDS = 2.0  # after the limit, for an interruption to take effect


class TimedOut(BaseException):
    """A fit took too long. As a BaseException, it passes through a user's `except Exception`."""


@contextmanager
def time_limit(seconds: float | None, *, may_exit: bool) -> Iterator[None]:
    """Raise `TimedOut` inside the block once it has run for `seconds`. None sets no limit.

    Only Python code can be interrupted. With `may_exit`, a process that is stuck in compiled code
    exits shortly after the limit.
    """
    if seconds is None:
        yield
        return
    is_main_thread = threading.current_thread() is threading.main_thread()
    alarm = _signal_alarm if is_main_thread and hasattr(signal, "SIGALRM") else _thread_alarm
    try:
        if may_exit:  # faulthandler's timer is a C thread, which needs no GIL to end the process.
            faulthandler.dump_traceback_later(
                seconds + EXIT_GRACE_SECONDS, exit=True, file=sys.__stderr__ or 2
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
def _signal_alarm(seconds: float) -> Iterator[None]:
    """Interrupt the main thread by SIGALRM, which also wakes a fit that sleeps or waits."""
    # Windows uses `_thread_alarm`. This check only tells mypy that the calls below exist.
    if sys.platform == "win32":
        raise NotImplementedError

    def interrupt(*_: object) -> None:
        raise TimedOut

    previous_handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


@contextmanager
def _thread_alarm(seconds: float) -> Iterator[None]:
    """Interrupt this thread from a timer. A fit that waits is interrupted only when the wait ends."""
    thread = ctypes.c_ulong(threading.get_ident())
    race = threading.Lock()  # taken by whichever comes first: the timer, or the end of the block

    def interrupt() -> None:
        if race.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimedOut))

    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if not race.acquire(blocking=False):
            timer.join()  # so that its exception arrives here, and not in the next fit
