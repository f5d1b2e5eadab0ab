"""A survey of a store: which of its parts count, and their rows, each once and in today's columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain_core.common.errors import InputError
from cotrain_core.common.notes import Note
from cotrain_sweep.store import schema
from cotrain_sweep.store.folder import MANIFEST, Folder
from cotrain_sweep.store.part_files import (
    SEALED_TABLES,
    Seal,
    checksum,
    count_cells,
    part_name,
    read_partition_ids,
    read_seal,
    read_stored_fits,
)
from cotrain_sweep.store.provenance import read_records
from cotrain_sweep.store.stored_fits import StoredFit


class StoreState(NamedTuple):
    """What the manifest and each provenance record say of the store. The fields' names are stored.

    Attributes:
        attempt: The id of the latest `cotrain run`, or None if the store was maintained since.
        expected_runs: The number of runs that the store has once that attempt is complete.
        datasets: The facts of each data set, by name. They include `corpus_id` and `origin`.
    """

    attempt: str | None
    expected_runs: int
    datasets: dict[str, Any]

    def class_names(self, corpus_id: str | None) -> tuple[str, ...]:
        """Return the names under which the classes of a corpus are stored, or () if none are known."""
        for facts in self.datasets.values():
            if facts["corpus_id"] == corpus_id:
                return tuple(facts.get("classes", ()))
        return ()


@dataclass
class Survey:
    """A store at one moment. Parts that a writer adds later are not seen.

    Attributes:
        folder: The store's folder.
        manifest: Its manifest, which may be empty or out of date.
        whole: The seal of each part that is committed, undamaged and not replaced, by name.
        error_parts: The names of the undamaged files of the `errors` table.
        damaged: A description of the fault of each damaged part, by name.
    """

    folder: Folder
    manifest: dict[str, Any]
    whole: dict[str, Seal] = field(default_factory=dict)
    error_parts: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)

    @property
    def n_runs(self) -> int:
        """Return the number of distinct runs."""
        return sum(
            len(self.read_part("runs", name, ["run_id"])) if name in self.overlaps else seal.n_runs
            for name, seal in self.whole.items()
        )

    @property
    def _manifest_lists_all_parts(self) -> bool:
        return bool(self.manifest.get("parts", {}).keys() >= self.whole.keys())

    @cached_property
    def state(self) -> StoreState:
        """Return the state in the manifest, completed from the other files if that is out of date."""
        state = StoreState(attempt=None, expected_runs=0, datasets={})
        if not self._manifest_lists_all_parts or "datasets" not in self.manifest:
            state = state._replace(datasets=self._datasets_named_in_runs())
            for record in self.provenance.values():
                state = _updated(state, record)
        return _updated(state, self.manifest)

    def _datasets_named_in_runs(self) -> dict[str, Any]:
        datasets = {}
        for name in self.whole:
            runs = self._read_file("runs", name, ["dataset", "corpus_id", "origin"])
            for run in runs[:1].to_pylist():  # All the runs of a part have one corpus.
                datasets[run["dataset"]] = {"corpus_id": run["corpus_id"], "origin": run["origin"]}
        return datasets

    @cached_property
    def provenance(self) -> dict[str, dict[str, Any]]:
        """Return the provenance records by the names of their files, the earliest first."""
        return read_records(self.folder)

    @cached_property
    def data_notes(self) -> dict[str, list[Note]]:
        """Return the notes of each corpus, by its id, from the latest record that has its notes."""
        recorded = {
            record["corpora"][name]: notes
            for record in self.provenance.values()
            for name, notes in record.get("notes", {}).items()
        }
        corpus_ids = [facts["corpus_id"] for facts in self.state.datasets.values()]
        return {
            corpus_id: [Note(**note) for note in recorded.get(corpus_id, ())]
            for corpus_id in corpus_ids
        }

    @cached_property
    def overlaps(self) -> dict[str, set[str]]:
        """Return, for each part that may repeat rows of earlier parts, the names of those parts.

        Rows are repeated when one store is copied over another that ran the same fits.
        """
        if self._manifest_lists_all_parts:
            return {}  # A writer lists parts only once it has removed their repeated rows.
        parts_by_id = defaultdict(list)
        for name in self.whole:
            for held_id in self.ids_in_part(name):
                parts_by_id[held_id].append(name)
        overlaps = defaultdict(set)
        for names in set(map(tuple, parts_by_id.values())):
            for earlier, later in combinations(names, 2):
                if not self._builds_on(earlier, later) and not self._builds_on(later, earlier):
                    overlaps[later].add(earlier)
        return dict(overlaps)

    def _builds_on(self, name: str, base: str) -> bool:
        """Return True if a part continues the fits of `base`, or of a part that `base` replaced."""
        return not {base, *self.whole[base].replaces}.isdisjoint(self.whole[name].builds_on)

    def read_table(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield the rows of a table part by part, each row once. `errors` comes in one piece."""
        if table != "errors":
            for name in self.whole:
                yield self.read_part(table, name, columns)
        elif self.error_parts:
            rows = concat_unique([self._read_file(table, name) for name in self.error_parts], table)
            yield rows.select(columns or rows.column_names)

    def read_part(self, table: str, name: str, columns: list[str] | None = None) -> pa.Table:
        """Return a part's rows in one table, without those that an earlier part has too."""
        if name not in self.overlaps:
            return self._read_file(table, name, columns)
        earlier_keys = [
            self._read_file(table, earlier, schema.KEYS[table]) for earlier in self.overlaps[name]
        ]
        rows = concat_unique([self._read_file(table, name)], table, earlier_keys)
        return rows.select(columns or rows.column_names)

    def fits_in_part(self, name: str) -> dict[str, StoredFit]:
        """Return what one part holds of each of its fits, by the fit's id."""
        if self.whole[name].format > 1:
            return read_stored_fits(self._read_verified("runs", name))
        from cotrain_sweep.store.inferred_baselines import infer_stored_fits  # slow to import

        return infer_stored_fits(self._read_file("runs", name), self._read_file("baselines", name))

    def stored_fits(self) -> dict[str, StoredFit]:
        """Return what the whole store holds of each fit, by the fit's id."""
        stored: dict[str, StoredFit] = {}
        nothing = StoredFit()
        for name in self.whole:
            # Most fits hold the same. They share one object, which saves memory here and time in
            # the plan.
            unions: dict[tuple[StoredFit, StoredFit], StoredFit] = {}
            for fit_id, added in self.fits_in_part(name).items():
                before = stored.get(fit_id, nothing)
                union = unions.get((before, added))
                if union is None:
                    union = unions[before, added] = before.union(added._replace(parts=(name,)))
                stored[fit_id] = union
        return stored

    def stored_partitions(self) -> set[str]:
        """Return the ids in the `partitions` table."""
        names = [name for name, seal in self.whole.items() if seal.holds_partitions]
        return {partition_id for name in names for partition_id in self.ids_in_part(name)}

    def count_list_items(self, name: str) -> int:
        """Return about how many row numbers and class names the lists of a part hold."""
        tables = self.whole[name].checksums.keys() & {"partitions", "predictions"}
        return sum(count_cells(self._read_verified(table, name)) for table in tables)

    def ids_in_part(self, name: str) -> set[str]:
        """Return the ids of a part's fits, or of its partitions if it holds those."""
        if self.whole[name].holds_partitions:
            return set(read_partition_ids(self._read_verified("runs", name)))
        if self.whole[name].format > 1:
            return set(self.fits_in_part(name))
        return set(self._read_file("runs", name, ["fit_id"])["fit_id"].to_pylist())

    @cached_property
    def _inferred_baselines(self) -> pa.Table:
        """Return the `baselines` table that format 1 lacks, inferred from the runs of all parts."""
        from cotrain_sweep.store.inferred_baselines import CA_MEMBER_COLUMNS, infer_baselines

        pieces = [self._read_file("runs", name) for name in self.whole]
        runs = concat_unique(pieces, "runs").to_pandas()
        ca = (self._read_file("ca", name, CA_MEMBER_COLUMNS) for name in self.whole)
        pairs = infer_baselines(runs, runs, self.state.datasets.values(), ca)
        return pa.table(dict(pairs), schema=schema.BASELINES)

    def _read_file(self, table: str, name: str, columns: list[str] | None = None) -> pa.Table:
        """Return all of a part's rows in one table, in today's columns."""
        seal = self.whole.get(name)
        if table == "baselines" and seal and seal.format == 1:
            run_ids = self._read_file("runs", name, ["run_id"])["run_id"]
            rows = self._inferred_baselines.filter(pc.field("run_id").isin(run_ids))
        elif seal and table not in seal.tables:
            rows = schema.TABLES[table].empty_table()
        else:
            file = pq.ParquetFile(pa.BufferReader(self._read_verified(table, name)))
            rows = file.read(columns).replace_schema_metadata()
            rows = schema.upgrade_columns(rows, table, columns)
        return rows.select(columns or rows.column_names)

    def _read_verified(self, table: str, name: str) -> bytes:
        """Return a file's content, checked by its checksum: the survey may have trusted its stamp."""
        data = self.folder.read(f"{table}/{name}") or b""
        seal = self.whole.get(name)
        if seal and table in seal.checksums:
            is_intact = checksum(data) == seal.checksums[table]
        else:
            is_intact = part_name(data) == name
        if not is_intact:
            raise InputError(
                f"{self.folder}: {table}/{name} has changed since the store was opened. Try again; "
                f"if this stays, delete {MANIFEST}, and the next `cotrain run` checks every file."
            )
        return data


def _updated(state: StoreState, record: Mapping[str, Any]) -> StoreState:
    """Return the state after a later provenance record, or after the manifest."""
    datasets = state.datasets | record.get("datasets", {})
    for name in record.get("dropped", ()):
        datasets.pop(name, None)
    return StoreState(
        record.get("attempt", state.attempt),
        record.get("expected_runs", state.expected_runs),
        datasets,
    )


def survey(folder: Folder, *, hash_all: bool = False) -> Survey:
    """Find out which parts of a store count. This needs no lock, and changes nothing.

    Unless `hash_all` is set, a part is trusted unread if its files have the sizes and the times that
    the manifest gives.
    """
    store = Survey(folder, folder.manifest() or {})
    listed_parts = {} if hash_all else store.manifest.get("parts", {})
    stamps = {table: folder.part_file_stamps(table) for table in SEALED_TABLES}
    for name in stamps["runs"]:
        entry = listed_parts.get(name)
        if entry and all(stamps[table].get(name) == old for table, old in entry["files"].items()):
            store.whole[name] = Seal.from_json(entry)
            continue
        try:
            store.whole[name] = _verify_part(folder, name)
        except _DamagedPart as fault:
            store.damaged[name] = str(fault)
    _mark_orphans_as_damaged(store)
    for name in _replaced_parts(store):
        store.whole.pop(name, None)
        store.damaged.pop(name, None)
    for name in folder.part_file_stamps("errors"):
        if part_name(folder.read(f"errors/{name}") or b"") == name:
            store.error_parts.append(name)
        else:
            store.damaged[name] = f"errors/{name} does not match its checksum"
    return store


class _DamagedPart(Exception):
    """A file of a part is missing or has changed. The message says which."""


def _verify_part(folder: Folder, name: str) -> Seal:
    """Hash the files of a part, and return its seal or raise `_DamagedPart`."""
    runs_file = folder.read(f"runs/{name}")
    if runs_file is None or part_name(runs_file) != name:
        raise _DamagedPart(f"runs/{name} does not match its checksum")
    seal = read_seal(runs_file)
    folder.check_format(seal.format)
    for table, expected in seal.checksums.items():
        data = folder.read(f"{table}/{name}")
        if data is None:
            raise _DamagedPart(f"{table}/{name} is missing")
        if checksum(data) != expected:
            raise _DamagedPart(f"{table}/{name} does not match its checksum")
    return seal


def _replaced_parts(store: Survey) -> set[str]:
    return {name for seal in store.whole.values() for name in seal.replaces}


def _mark_orphans_as_damaged(store: Survey) -> None:
    """Discount the parts that build on a lost part, then those that build on them, and so on."""
    while True:
        available = store.whole.keys() | _replaced_parts(store)
        orphans = [name for name, seal in store.whole.items() if set(seal.builds_on) - available]
        if not orphans:
            return
        for name in orphans:
            store.damaged[name] = f"runs/{name} continues fits from a damaged or missing part"
            del store.whole[name]


def concat_unique(
    pieces: Sequence[pa.Table], table: str, seen_keys: Sequence[pa.Table] = ()
) -> pa.Table:
    """Join pieces of a table, without the rows whose key came before or is among `seen_keys`."""
    rows = pa.concat_tables(pieces)
    keys = pa.concat_tables([*seen_keys, rows.select(schema.KEYS[table])]).to_pandas()
    n_seen = len(keys) - len(rows)
    is_repeat = keys.duplicated().to_numpy()[n_seen:]
    return rows.filter(pa.array(~is_repeat))


def last_source_digests(stores: Iterable[Survey]) -> dict[str, str]:
    """Return by name the hash of the source with which each of the user's components was last run."""
    records = {name: record for store in stores for name, record in store.provenance.items()}
    digests: dict[str, str] = {}
    for name in sorted(records):
        digests |= records[name].get("source_digests", {})
    return digests
