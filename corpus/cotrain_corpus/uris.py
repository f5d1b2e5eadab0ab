"""Paths that may be URIs of `pyarrow.fs`."""

import os
import re
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from cotrain_core.common.errors import InputError, NoAnswer

SECRET_IN_QUERY = re.compile(r"(^|&)[^=&]*(sig|token|secret|password|key)[^=&]*=", re.IGNORECASE)
ANSWER_SECONDS = 15
REQUESTS_AT_ONCE = 128  # on a remote store, most of a write is waiting


def is_uri(location: object) -> bool:
    return isinstance(location, str) and bool(re.match(r"\w{2,}://", location))


def check_no_secret(uri: str) -> None:
    """A URI is printed, stored with the spec and shown in a cluster's list of jobs."""
    has_password = re.match(r"\w+://[^/@:]*:[^@]*@|https?://[^/@]*@", uri, re.IGNORECASE)
    if has_password or SECRET_IN_QUERY.search(urlsplit(uri).query):
        raise InputError(
            "a URI may not hold a password, key or token, as it would end up in logs and results. "
            "Put those in the environment, as in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )


def open_location(location: str | os.PathLike[str]) -> tuple[fs.FileSystem, str]:
    """The file system, and the path within it."""
    if not is_uri(location):
        return fs.LocalFileSystem(), Path(location).expanduser().absolute().as_posix()
    check_no_secret(str(location))
    # Before a client is made, as Arrow gives it a connection for each of these threads.
    pa.set_io_thread_count(max(pa.io_thread_count(), REQUESTS_AT_ONCE))
    try:
        filesystem, path = _answering(str(location)).result(ANSWER_SECONDS)
    except TimeoutError:
        raise NoAnswer(
            f"{location} has not answered in {ANSWER_SECONDS} s. Check the URI, the server and the network."
        ) from None
    except (pa.ArrowException, OSError, ImportError, ValueError) as error:
        raise InputError(f"{location} cannot be opened ({error}). Check the URI.") from None
    return filesystem, path.rstrip("/")


def _answering(uri: str) -> Future[tuple[fs.FileSystem, str]]:
    """Arrow's clients try for minutes in silence, and cannot be interrupted, so a thread asks."""
    opened: Future[tuple[fs.FileSystem, str]] = Future()

    def ask() -> None:
        try:
            filesystem, path = fs.FileSystem.from_uri(uri)
            with suppress(OSError):  # a refusal is an answer, and whoever reads will report it
                filesystem.get_file_info(path.rstrip("/"))
            opened.set_result((filesystem, path))
        except Exception as error:
            opened.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return opened
