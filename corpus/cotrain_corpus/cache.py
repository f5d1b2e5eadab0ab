"""The cache on disk, for what is slow to compute: word counts, embeddings and the report's script.

The cache is a folder of SQLite databases, each of which maps text keys to bytes. SQLite lets
several processes use one at the same time. A fault of the cache may cost time, and nothing else:

- An entry whose checksum does not match counts as missing.
- A database that cannot be read counts as empty, and a write that fails is skipped.
- A damaged database is deleted, so that the next write starts a sound one.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

import pooch

LOCK_TIMEOUT_SECONDS = 30
# sqlite3 raises OverflowError for a value that is too long, and UnicodeError where its own
# message quotes damaged bytes.
CACHE_ERRORS = (sqlite3.Error, OSError, OverflowError, UnicodeError)
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def cache_folder() -> Path:
    """Return the folder that $COTRAIN_CACHE names, or else cotrain's in the user's cache folder."""
    return Path(os.environ.get("COTRAIN_CACHE") or pooch.os_cache("cotrain"))


def read_entries(database: str, keys: Iterable[str]) -> dict[str, bytes]:
    """Return the values of those of `keys` that the named database holds intact."""
    path = _database_path(database)
    entries: dict[str, bytes] = {}
    try:
        if not path.is_file():  # connecting would create it
            return entries
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as connection:
            for key in keys:
                rows = connection.execute(
                    "select checksum, value from entries where key = ?", [key]
                )
                for checksum, value in rows:
                    if isinstance(value, bytes) and checksum == _checksum(key, value):
                        entries[key] = value
    except CACHE_ERRORS as error:
        _delete_if_damaged(path, error)
    return entries


def write_entries(database: str, entries: Mapping[str, bytes]) -> None:
    """Put `entries` into the named database in one transaction, if it can be written."""
    path = _database_path(database)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as connection:
            connection.execute(
                "create table if not exists entries (key text primary key, checksum blob, value blob)"
            )
            connection.executemany(
                "insert or replace into entries values (?, ?, ?)",
                [(key, _checksum(key, value), value) for key, value in entries.items()],
            )
            connection.commit()
    except CACHE_ERRORS as error:
        _delete_if_damaged(path, error)
        with suppress(OSError):
            if path.stat().st_size == 0:  # as a full disk leaves it
                path.unlink()


def read_entry(name: str) -> bytes | None:
    """Return the value of one entry, named as "database/key", or None if it is missing."""
    database, _, key = name.rpartition("/")
    return read_entries(database, [key]).get(key)


def write_entry(name: str, value: bytes) -> None:
    """Write one entry, named as "database/key"."""
    database, _, key = name.rpartition("/")
    write_entries(database, {key: value})


def _database_path(database: str) -> Path:
    return cache_folder() / f"{database}.sqlite"


def _checksum(key: str, value: bytes) -> bytes:
    """Hash the key too, since a damaged index may lead to the value of another key."""
    checksum = hashlib.sha256(key.encode())
    checksum.update(value)
    return checksum.digest()


def _delete_if_damaged(path: Path, error: Exception) -> None:
    if getattr(error, "sqlite_errorcode", None) in DAMAGE_CODES:
        with suppress(OSError):
            path.unlink()
