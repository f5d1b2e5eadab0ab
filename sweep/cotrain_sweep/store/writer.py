"""The one writer of a store. Wherever it is killed, the store reads the same as before or after."""

import os
import platform
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tenacity

from cotrain_core.common.errors import InputError
from cotrain_core.common.values import assignment
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.uris import REQUESTS_AT_ONCE
from cotrain_sweep.spec import Spec
from cotrain_sweep.store.folder import DRAFT, EMPTY_PART, MANIFEST, PART
from cotrain_sweep.store.former_defaults import prepared_as
from cotrain_sweep.store.parts import (
    DETAIL_TABLES,
    Part,
    Seal,
    checksum,
    encode,
    errors_part,
    results_part,
)
from cotrain_sweep.store.schema import ERRORS, FORMAT_VERSION, TABLES, up_to_date
from cotrain_sweep.store.survey import Survey, last_source_digests

LIBRARIES = (
    "cotrain",
    "nltk",
    "numba",
    "numpy",
    "onnxruntime",
    "pyarrow",
    "ray",
    "scikit-learn",
    "scipy",
)
PATIENCE_SECONDS = 900
SHARE_FOR_MANIFEST = 0.01  # of the time; saving it takes longer as the parts grow many
MANIFEST_SECONDS = 60  # parts that it does not list yet only cost a reader their hashing


def stored_names(found: Survey, corpora: Iterable[Corpus], spec: Spec) -> dict[str, str]:
    """The store's name for each corpus id. Refuses a name that it holds for other data."""
    datasets, folder = found.about["datasets"], found.folder
    names = {facts["corpus_id"]: name for name, facts in datasets.items()}
    for corpus in corpora:
        name = corpus.name
        if corpus.id in names and (origin := datasets[names[corpus.id]]["origin"]) != corpus.origin:
            raise InputError(
                f'dataset.origin: {folder} holds "{name}" under the origin "{origin}". '
                f'Set origin = "{origin}", or use a new folder.'
            )
        if name in datasets and datasets[name]["corpus_id"] != corpus.id:
            if keys := _keys_that_differ(datasets[name]["corpus_id"], name, spec):
                raise InputError(
                    f'{folder} holds results for "{name}" that were prepared with {keys}, which is not '
                    "the default. To add to them, set that in its [[dataset]] block. To use today's "
                    "defaults, give the data set a new name, or use a new folder."
                )
            raise InputError(
                f'dataset.name: {folder} holds results for "{name}" from other data, or from data '
                "prepared otherwise. Give the changed data set a new name, or use a new folder."
            )
    return names


def _keys_that_differ(corpus_id: str, name: str, spec: Spec) -> str:
    dataset = next(dataset for dataset in spec.datasets if dataset.name == name)
    with suppress(InputError):  # a job's node need not have the files
        for _, _, keys in prepared_as(corpus_id, dataset, spec.folder):
            return " and ".join(assignment(key, value) for key, value in keys.items())
    return ""


class Writer:
    def __init__(
        self, found: Survey, check_lock: Callable[[], None], note: Callable[[str], None]
    ) -> None:
        self.found, self._folder = found, found.folder
        self._check_lock, self._note = check_lock, note
        self._about, self._whole = dict(found.about), dict(found.whole)
        self._save_at = time.monotonic() + MANIFEST_SECONDS

    def tidy(self, datasets: Mapping[str, Any]) -> None:
        """Take in these data sets, clear up after earlier writers, and bring all up to date."""
        found, known = self.found, self._about["datasets"]
        self._about["datasets"] = known | {
            name: facts | known.get(name, {}) for name, facts in datasets.items()
        }
        untidy = [
            n for n, s in found.whole.items() if s.format < FORMAT_VERSION or n in found.overlaps
        ]
        # First, so that an older cotrain refuses the store before any part of it is new.
        self._save(found.manifest.get("parts", {}))
        self._clear_up()
        if untidy:
            self._note(
                f"{self._folder}: bringing {len(untidy):,} parts up to format {FORMAT_VERSION}, each row once."
            )
            self._record(_new_id(), {})
        for name in untidy:  # pairs are inferred from all parts, so before any is gone
            found.read_part("baselines", name)
        for name in reversed(untidy):  # a part is read beside the earlier ones that it repeats
            self._rewrite(name)
        for name in found.error_parts:
            rows = pq.read_table(pa.BufferReader(self._folder.read(f"errors/{name}")))
            if rows.column_names != ERRORS.names:
                self.commit(errors_part(up_to_date(rows, "errors")))
                self._folder.delete(f"errors/{name}")
        self.found = Survey(self._folder, {"parts": self._whole}, self._whole)

    def _rewrite(self, name: str) -> None:
        found, seal = self.found, self._whole.pop(name)
        tables = {table: found.read_part(table, name) for table in ("runs", *DETAIL_TABLES)}
        builds_on = {*seal.builds_on, *found.overlaps.get(name, ())}
        self._write(results_part(tables, found.holdings(name), builds_on, [name, *seal.replaces]))
        self._delete(name, seal)

    def _delete(self, name: str, seal: Seal) -> None:
        for table in ("runs", *seal.checksums):
            self._check_lock()
            self._folder.delete(f"{table}/{name}")

    def replace(self, part: Part) -> None:
        """Commit a part that takes the place of those in its `replaces`, and remove them."""
        assert part.seal
        self._write(part)
        for name in part.seal.replaces:
            self._delete(name, self._whole.pop(name))
        if not part.seal.n_runs:  # it only stood for their removal
            seal = self._whole.pop(part.name)
            self.save_manifest()
            self._delete(part.name, seal)

    def replace_errors(self, rows: pa.Table) -> None:
        part = errors_part(rows) if len(rows) else None
        if part:
            self._write(part)
        for name in self._folder.parts("errors"):
            if not part or name != part.name:
                self._folder.delete(f"errors/{name}")

    def settle(self, dropped: Sequence[str] = ()) -> None:
        """Record that runs were moved or removed: none is pending, and these data sets are gone."""
        datasets = {
            name: own for name, own in self._about["datasets"].items() if name not in dropped
        }
        self._about = {"attempt": None, "expected_runs": 0, "datasets": datasets}
        self._record(_new_id(), {"dropped": list(dropped)})

    def _clear_up(self) -> None:
        folder, found = self._folder, self.found
        for (
            table,
            schema,
        ) in TABLES.items():  # `runs` first: without it, a part is merely uncommitted
            for name in folder.names(table):
                if name in found.damaged:
                    folder.write(f"damaged/{table}-{name}", folder.read(f"{table}/{name}") or b"")
                counts = name in found.whole or name in found.error_parts
                if DRAFT.fullmatch(name) or (PART.fullmatch(name) and not counts):
                    folder.delete(f"{table}/{name}")
            if folder.read(f"{table}/{EMPTY_PART}") != (empty := encode(schema.empty_table())):
                folder.write(f"{table}/{EMPTY_PART}", empty)

    def begin(
        self,
        spec: Spec,
        corpora: Iterable[Corpus],
        source_digests: Mapping[str, str],
        n_runs: int,
        n_fits: int,
    ) -> str:
        """Record an attempt at so many more runs and fits. Returns its id."""
        self._about |= {"attempt": _new_id(), "expected_runs": self.found.n_runs + n_runs}
        spec_name = f"specs/{checksum(spec.text.encode())[:12]}{spec.suffix}"
        self._folder.write(spec_name, spec.text.encode())
        # Also when an edit was undone, and the runs from before it count again.
        if n_fits or not source_digests.items() <= last_source_digests([self.found]).items():
            self._record(
                self._about["attempt"],
                {"spec": spec_name, "corpora": {c.name: c.id for c in corpora}}
                | {"source_digests": dict(source_digests)}
                | self._way_to(spec),
            )
        self.save_manifest()
        return str(self._about["attempt"])

    def _way_to(self, spec: Spec) -> dict[str, str]:
        """Relative, as a store is moved with its project, and published."""
        if not self._folder.is_local:
            return {}
        try:
            way = os.path.relpath(spec.folder, os.path.realpath(self._folder.root))
        except ValueError:  # none leads to another of Windows' drives
            return {}
        return {"spec_folder": Path(way).as_posix()}

    def _record(self, name: str, more: dict[str, Any]) -> None:
        """With all that the manifest could not otherwise be rebuilt from."""
        provenance = {
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            **more,
            "python": platform.python_version(),
            "platform": platform.platform(),
            "versions": {library: next(_versions(library), None) for library in LIBRARIES},
        }
        self._folder.write_json(f"provenance/{name}.json", provenance | self._about)

    def commit(self, *parts: Part) -> None:
        self._write(*parts)
        if any(part.seal for part in parts) and time.monotonic() > self._save_at:
            self.save_manifest()

    def _write(self, *parts: Part) -> None:
        def write(part: Part) -> None:
            for table, data in part.files.items():
                self._check_lock()
                self._folder.write(f"{table}/{part.name}", data)

        def write_all() -> None:
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
                list((pool.map if len(parts) > 1 else map)(write, parts))

        self._patiently(write_all)
        self._whole |= {part.name: part.seal for part in parts if part.seal}

    def save_manifest(self) -> None:
        def save() -> None:
            stamps = {table: self._folder.parts(table) for table in ("runs", *DETAIL_TABLES)}
            self._save(
                {
                    name: seal._asdict()
                    | {"files": {t: stamps[t].get(name, []) for t in ("runs", *seal.checksums)}}
                    for name, seal in self._whole.items()
                }
            )

        began = time.process_time()
        self._patiently(save)
        pause = (time.process_time() - began) / SHARE_FOR_MANIFEST
        self._save_at = time.monotonic() + max(pause, MANIFEST_SECONDS)

    def _save(self, parts: Mapping[str, Any]) -> None:
        self._check_lock()
        self._folder.write_json(MANIFEST, {"format": FORMAT_VERSION, **self._about, "parts": parts})

    def _patiently(self, write: Callable[[], None]) -> None:
        """A remote store that is away is waited for. Writing a file twice does no harm."""

        def say(state: Any) -> None:
            if state.attempt_number == 1:
                error, minutes = state.outcome.exception(), PATIENCE_SECONDS // 60
                self._note(
                    f"{self._folder} does not answer ({error}). Trying for {minutes} minutes."
                )

        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(OSError),
            stop=tenacity.stop_after_delay(0 if self._folder.is_local else PATIENCE_SECONDS),
            wait=tenacity.wait_incrementing(1, 1, 15),
            before_sleep=say,
            reraise=True,
        )(write)


def _new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}"


def _versions(name: str) -> Iterator[str]:
    return (distribution.version for distribution in metadata.distributions(name=name))
