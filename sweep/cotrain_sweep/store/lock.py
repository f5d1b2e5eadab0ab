"""The lock that keeps a second writer out of a store: a file lock if possible, and else a lease."""

import errno
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from filelock import FileLock, Timeout

from cotrain_core.common.errors import InputError, StoreError
from cotrain_core.common.notes import Note
from cotrain_sweep.store.folder import DRAFT_NAME, Folder

Notify: TypeAlias = Callable[[Note], None]  # shows a note to the user
LockCheck: TypeAlias = Callable[[], None]  # raises StoreError if the lock has been lost

LEASES = ".leases"
RENEW_SECONDS = 3.0
EXPIRY_SECONDS = 30.0
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # as on some mounts of Lustre and NFS


@contextmanager
def locked(folder: Folder, notify: Notify) -> Iterator[LockCheck]:
    """Hold the store's lock, and yield a check that the writer must call before each write.

    Raises:
        InputError: If another sweep holds the lock, or the folder cannot be written.
    """
    folder.manifest()  # Refuse a folder that is no store before leaving a lock in it.
    with ExitStack() as stack:
        try:
            if folder.is_local and _hold_file_lock(folder, stack):
                check_lock: LockCheck = _never_lost
            else:
                check_lock = stack.enter_context(_hold_lease(folder, notify))
        except Timeout:
            raise _in_use_error(folder) from None
        except OSError as error:
            raise InputError(f"{folder} cannot be written ({error}). Choose another.") from None
        yield check_lock


def _never_lost() -> None:
    """Check nothing: a file lock cannot be lost while its process lives."""


def _in_use_error(folder: Folder) -> InputError:
    return InputError(
        f"{folder} is in use by another sweep. Wait for it to end, or choose another folder."
    )


def _hold_file_lock(folder: Folder, stack: ExitStack) -> bool:
    """Take the file lock until `stack` closes. Return False if the mount has no such locks."""
    Path(folder.root).mkdir(parents=True, exist_ok=True)
    try:
        # The system frees a real lock when its process dies. filelock's fallback, a marker file,
        # would outlive a killed driver and block the store for good.
        stack.enter_context(FileLock(folder.path(".lock"), blocking=False, fallback_to_soft=False))
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
        return False
    return True


@contextmanager
def _hold_lease(folder: Folder, notify: Notify) -> Iterator[LockCheck]:
    """Take a lease, and renew it from a thread until the block ends."""
    lease, has_ended = _Lease(folder), threading.Event()

    def keep_renewing() -> None:
        while not has_ended.wait(RENEW_SECONDS):
            with suppress(OSError, StoreError):  # The check before the next write will raise it.
                lease.renew()

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    try:
        lease.acquire(notify)
        renewer.start()
        yield lambda: lease.renew(if_older_than=EXPIRY_SECONDS / 3)
    finally:
        has_ended.set()
        if renewer.is_alive():
            renewer.join(RENEW_SECONDS)
        lease.release()


class _Lease:
    """A file that its writer keeps rewriting, to show that it is alive.

    A newcomer writes its own file and then lists them all, so of two that start together at least one
    sees the other. Ages are read off the store's clock, since the writers' clocks may differ.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._name = uuid.uuid4().hex
        self._renewed_at = 0.0
        self._renewing = threading.Lock()

    def acquire(self, notify: Notify) -> None:
        """Wait until all other leases have expired. Raise InputError if one is renewed meanwhile."""
        seen_before: dict[str, float] = {}
        while True:
            self._write()
            rivals = self._renewal_times()
            now = rivals.pop(self._name, None)
            was_renewed = any(
                name in seen_before and seen_before[name] != renewed_at
                for name, renewed_at in rivals.items()
            )
            if now is None or was_renewed:  # Ours is missing if a rival has just taken over.
                raise _in_use_error(self._folder)
            if all(now - renewed_at > EXPIRY_SECONDS for renewed_at in rivals.values()):
                break
            if not seen_before:
                text = f"{self._folder} has another sweep's lease. Waiting to see if that is alive."
                notify(Note("waiting-for-lease", text))
            seen_before = rivals
            time.sleep(RENEW_SECONDS / 3)
        # If an expired writer comes back, the loss of its file tells it to stop.
        for name in rivals:
            self._folder.delete(f"{LEASES}/{name}")

    def renew(self, if_older_than: float = 0.0) -> None:
        """Rewrite the file. Raise StoreError if another writer has taken the store over."""
        with self._renewing:
            if time.time() - self._renewed_at < if_older_than:
                return
            if self._name not in self._renewal_times():
                raise StoreError(
                    f"{self._folder} was taken over by another sweep while this one was cut off."
                )
            self._write()

    def release(self) -> None:
        """Delete the file. If that fails, the lease simply expires."""
        with suppress(OSError):
            self._folder.delete(f"{LEASES}/{self._name}")

    def _write(self) -> None:
        began = time.time()  # Unlike the monotonic clock, this one runs while a laptop sleeps.
        self._folder.write(f"{LEASES}/{self._name}", b"")
        self._renewed_at = began

    def _renewal_times(self) -> dict[str, float]:
        return {
            entry.base_name: entry.mtime.timestamp()
            for entry in self._folder.entries(LEASES)
            if entry.is_file and not DRAFT_NAME.fullmatch(entry.base_name)
        }
