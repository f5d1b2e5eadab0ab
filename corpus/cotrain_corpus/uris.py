"""Locations of data and results: local paths, or URIs of `pyarrow.fs` such as `s3://bucket/x`."""

import os
import re
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from cotrain_core.common.errors import InputError, StoreTimeout

PASSWORD_BEFORE_HOST = re.compile(r"\w+://[^/@:]*:[^@]*@|https?://[^/@]*@", re.IGNORECASE)
SECRET_IN_QUERY = re.compile(r"(^|&)[^=&]*(sig|token|secret|password|key)[^=&]*=", re.IGNORECASE)
ANSWER_SECONDS = 15  # how long a remote store may take to answer the first request
REQUESTS_AT_ONCE = 128  # on a remote store, most of a write is waiting


def is_uri(location: object) -> bool:
    """Return True if the location is a string that begins with a scheme, such as `s3://`."""
    return isinstance(location, str) and bool(re.match(r"\w{2,}://", location))


def check_no_secret(uri: str) -> None:
    """Raise InputError if the URI holds a password, key or token.

    A URI is printed, stored with the spec and shown in a cluster's list of jobs.
    """
    if PASSWORD_BEFORE_HOST.match(uri) or SECRET_IN_QUERY.search(urlsplit(uri).query):
        raise InputError(
            "a URI may not hold a password, key or token, as it would end up in logs and results. "
            "Put those in the environment, as in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )


def open_location(location: str | os.PathLike[str]) -> tuple[fs.FileSystem, str]:
    """Return the file system of a path or URI, and the path within that file system.

    Raises:
        StoreTimeout: A remote store has not answered within `ANSWER_SECONDS`.
        InputError: The URI holds a secret, or Arrow cannot open it.
    """
    if not is_uri(location):
        return fs.LocalFileSystem(), Path(location).expanduser().absolute().as_posix()
    check_no_secret(str(location))
    # Arrow gives a new client one connection for each of these threads, so this comes first.
    pa.set_io_thread_count(max(pa.io_thread_count(), REQUESTS_AT_ONCE))
    try:
        filesystem, path = _connect_in_thread(str(location)).result(ANSWER_SECONDS)
    except TimeoutError:
        raise StoreTimeout(
            f"{location} has not answered in {ANSWER_SECONDS} s. Check the URI, the server and the network."
        ) from None
    except (pa.ArrowException, OSError, ImportError, ValueError) as error:
        raise InputError(f"{location} cannot be opened ({error}). Check the URI.") from None
    return filesystem, path.rstrip("/")


def _connect_in_thread(uri: str) -> Future[tuple[fs.FileSystem, str]]:
    """Open the URI and send a first request, in a thread that the caller can stop waiting for.

    Arrow's clients retry for minutes in silence, and cannot be interrupted. The thread is a daemon,
    unlike an executor's, so that it does not hold up the end of the process.
    """
    connection: Future[tuple[fs.FileSystem, str]] = Future()

    def connect() -> None:
        try:
            filesystem, path = fs.FileSystem.from_uri(uri)
            with suppress(OSError):  # a refusal is an answer, and whoever reads will report it
                filesystem.get_file_info(path.rstrip("/"))
            connection.set_result((filesystem, path))
        except Exception as error:
            connection.set_exception(error)

    threading.Thread(target=connect, daemon=True).start()
    return connection
