"""Keeps a second writer out of a store."""

import errno
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pyarrow import fs

from cotrain_core.common.errors import InputError, StoreError
from cotrain_sweep.store.folder import DRAFT, Folder

LEASES = ".leases"
RENEW_SECONDS, EXPIRY_SECONDS = 3.0, 30.0
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # as on some mounts of Lustre and NFS


def _in_use(folder: Folder) -> InputError:
    return InputError(
        f"{folder} is in use by another sweep. Wait for it to end, or choose another folder."
    )


@contextmanager
def locked(folder: Folder, note: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Yields a check to make before each write: it raises if the store is no longer ours."""
    folder.manifest()  # refuse a stranger's folder before leaving a lock in it
    with ExitStack() as stack:
        try:
            is_held = folder.is_local and _hold_file_lock(folder, stack)
            check = (lambda: None) if is_held else stack.enter_context(_lease(folder, note))
        except Timeout:
            raise _in_use(folder) from None
        except OSError as error:
            raise InputError(f"{folder} cannot be written ({error}). Choose another.") from None
        yield check


def _hold_file_lock(folder: Folder, stack: ExitStack) -> bool:
    """The system frees it when this process dies. filelock's own stand-in would outlive that."""
    Path(folder.root).mkdir(parents=True, exist_ok=True)
    try:
        stack.enter_context(FileLock(folder.path(".lock"), blocking=False, fallback_to_soft=False))
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
        return False
    return True


class _Lease:
    """Where there are no locks, each writer keeps a file of its own fresh.

    A newcomer writes its file and then lists them all, so of two that start together at least one
    sees the other. Ages are read off the store's own clock.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder, self._name = folder, uuid.uuid4().hex
        self._renewed_at = 0.0
        self._turn = threading.Lock()

    def _write(self) -> None:
        began = time.time()  # unlike the monotonic clock, this one runs while a laptop sleeps
        self._folder.write(f"{LEASES}/{self._name}", b"")
        self._renewed_at = began

    def _times(self) -> dict[str, float]:
        selector = fs.FileSelector(self._folder.path(LEASES), allow_not_found=True)
        listed = self._folder.filesystem.get_file_info(selector)
        whole = (info for info in listed if info.is_file and not DRAFT.fullmatch(info.base_name))
        return {info.base_name: info.mtime.timestamp() for info in whole}

    def acquire(self, note: Callable[[str], None]) -> None:
        first_seen: dict[str, float] = {}
        while True:
            self._write()
            others = self._times()
            now = others.pop(self._name, None)
            if now is None or any(first_seen.get(name, at) != at for name, at in others.items()):
                raise _in_use(self._folder)
            if all(now - at > EXPIRY_SECONDS for at in others.values()):
                break
            if not first_seen:
                note(f"{self._folder} has another sweep's lease. Waiting to see if that is alive.")
            first_seen = others
            time.sleep(RENEW_SECONDS / 3)
        for name in others:
            self._folder.delete(f"{LEASES}/{name}")

    def renew(self, if_older_than: float = 0.0) -> None:
        with self._turn:
            if time.time() - self._renewed_at < if_older_than:
                return
            if self._name not in self._times():
                raise StoreError(
                    f"{self._folder} was taken over by another sweep while this one was cut off."
                )
            self._write()

    def release(self) -> None:
        with suppress(OSError):  # then it just expires
            self._folder.delete(f"{LEASES}/{self._name}")


@contextmanager
def _lease(folder: Folder, note: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    lease, ended = _Lease(folder), threading.Event()

    def keep_fresh() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(OSError, StoreError):  # the check before the next write will meet it too
                lease.renew()

    keeper = threading.Thread(target=keep_fresh, daemon=True)
    try:
        lease.acquire(note)
        keeper.start()
        yield lambda: lease.renew(if_older_than=EXPIRY_SECONDS / 3)
    finally:
        ended.set()
        if keeper.is_alive():
            keeper.join(RENEW_SECONDS)
        lease.release()
