"""The one writer of a store."""

import platform
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.errors import InputError
from cotrain_sweep.store.folder import DRAFT_PREFIX, MANIFEST, Folder
from cotrain_sweep.store.parts import DETAIL_TABLES, Part, checksum, encode
from cotrain_sweep.store.schema import FORMAT_VERSION, TABLES
from cotrain_sweep.store.survey import Survey

LIBRARIES = ("cotrain", "nltk", "numba", "numpy", "pyarrow", "ray", "scikit-learn", "scipy")
PATIENCE_SECONDS = 900
EMPTY_PART = "empty.parquet"  # so that a table with no rows can still be read


def stored_names(folder: Folder, corpora: Iterable[Corpus]) -> dict[str, str]:
    """The store's name for each corpus id. Refuses a name that it holds for other data."""
    datasets = (folder.manifest() or {}).get("datasets", {})
    names = {facts["corpus_id"]: name for name, facts in datasets.items()}
    for corpus in corpora:
        name = corpus.name
        if corpus.id in names and (origin := datasets[names[corpus.id]]["origin"]) != corpus.origin:
            raise InputError(
                f'dataset.origin: {folder} holds "{name}" under the origin "{origin}". '
                f'Set origin = "{origin}", or use a new folder.'
            )
        if name in datasets and datasets[name]["corpus_id"] != corpus.id:
            raise InputError(
                f'dataset.name: {folder} holds results for "{name}" from other data, or from data '
                "prepared otherwise. Give the changed data set a new name, or use a new folder."
            )
    return names


def begin(
    found: Survey, datasets: Mapping[str, Any], n_new_runs: int, spec_text: str, spec_suffix: str
) -> str:
    """Record a new attempt and clear up after earlier ones. Returns the attempt's id."""
    folder, now = found.folder, datetime.now(UTC)
    attempt = f"{now:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"
    manifest = {
        "format": FORMAT_VERSION,
        "attempt": attempt,
        "expected_runs": found.n_runs + n_new_runs,
        "datasets": {**datasets, **(folder.manifest() or {}).get("datasets", {})},
    }
    folder.write_json(MANIFEST, manifest)
    spec_name = f"specs/{checksum(spec_text.encode())[:12]}{spec_suffix}"
    folder.write(spec_name, spec_text.encode())
    provenance = {
        "started": now.isoformat(timespec="seconds"),
        "spec": spec_name,
        "corpora": {name: facts["corpus_id"] for name, facts in datasets.items()},
        "python": platform.python_version(),
        "platform": platform.platform(),
        "versions": {name: next(_versions(name), None) for name in LIBRARIES},
    }
    if n_new_runs:
        folder.write_json(f"provenance/{attempt}.json", provenance)
    _clear_up(found)
    return attempt


def _versions(name: str) -> Iterator[str]:
    return (distribution.version for distribution in metadata.distributions(name=name))


def _clear_up(found: Survey) -> None:
    folder = found.folder
    for table, schema in TABLES.items():  # `runs` first: without it, a part is merely uncommitted
        names = folder.names(table)
        for name in names:
            if name in found.damaged:
                folder.write(f"damaged/{table}-{name}", folder.read(f"{table}/{name}") or b"")
            uncommitted = (
                table in DETAIL_TABLES and name.startswith("part-") and name not in found.whole
            )
            if uncommitted or name in found.damaged or name.startswith(DRAFT_PREFIX):
                folder.delete(f"{table}/{name}")
        if EMPTY_PART not in names:
            folder.write(f"{table}/{EMPTY_PART}", encode(schema.empty_table()))


def commit(
    folder: Folder, part: Part, check_lock: Callable[[], None], note: Callable[[str], None]
) -> None:
    """A remote store that is away is waited for. Writing a part twice does no harm."""
    give_up_at, pause = time.monotonic() + (0 if folder.is_local else PATIENCE_SECONDS), 0.0
    while True:
        try:
            for table, data in part.files.items():
                check_lock()
                folder.write(f"{table}/{part.name}", data)
            return
        except OSError as error:
            if time.monotonic() >= give_up_at:
                raise
            if not pause:
                note(
                    f"{folder} does not answer ({error}). Trying for {PATIENCE_SECONDS // 60} minutes."
                )
            time.sleep(pause := min(pause + 1, 15))
