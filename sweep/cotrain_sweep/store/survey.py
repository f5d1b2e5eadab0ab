"""Finds out which parts of a store are whole, and reads them as if they were tidy and up to date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain_core.common.errors import InputError
from cotrain_sweep.store import schema, stored_fits
from cotrain_sweep.store.folder import MANIFEST, Folder
from cotrain_sweep.store.parts import DETAIL_TABLES, Seal, checksum, part_name, read_seal
from cotrain_sweep.store.stored_fits import StoredFit


@dataclass
class Survey:
    """A store at one moment. Parts that a writer adds later are not seen."""

    folder: Folder
    manifest: dict[str, Any]
    whole: dict[str, Seal] = field(default_factory=dict)
    error_parts: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # parts, and what is wrong with them

    @property
    def n_runs(self) -> int:
        return sum(
            len(self.read_part("runs", name, ["run_id"])) if name in self.overlaps else seal.n_runs
            for name, seal in self.whole.items()
        )

    @property
    def is_listed(self) -> bool:
        """The manifest knows every part. It lists none that repeats another's rows."""
        return bool(self.manifest.get("parts", {}).keys() >= self.whole.keys())

    @cached_property
    def about(self) -> dict[str, Any]:
        """`attempt`, `expected_runs` and `datasets`. What the manifest lacks is pieced together."""
        about: dict[str, Any] = {"attempt": None, "expected_runs": 0}
        datasets = {}
        if not self.is_listed or "datasets" not in self.manifest:
            for name in self.whole:
                for row in self._rows("runs", name, ["dataset", "corpus_id", "origin"])[
                    :1
                ].to_pylist():
                    datasets[row.pop("dataset")] = row
            for name in self.folder.names("provenance"):
                attempt = self.folder.read_json(f"provenance/{name}")
                about |= {key: attempt[key] for key in about if key in attempt}
                datasets |= attempt.get("datasets", {})
                for dropped in attempt.get("dropped", ()):
                    datasets.pop(dropped, None)
        about |= {key: self.manifest[key] for key in about if key in self.manifest}
        return about | {"datasets": datasets | self.manifest.get("datasets", {})}

    @cached_property
    def digests_by_attempt(self) -> dict[str, dict[str, str]]:
        """For each attempt, whose name begins with its time, the hashes of the user's components."""
        return {
            name: self.folder.read_json(f"provenance/{name}").get("source_digests", {})
            for name in self.folder.names("provenance")
        }

    @cached_property
    def overlaps(self) -> dict[str, set[str]]:
        """Parts that may repeat rows of earlier ones, as in a store copied over its twin."""
        holders = defaultdict(list)
        for name in () if self.is_listed else self.whole:
            for fit_id in self._fit_ids(name):
                holders[fit_id].append(name)

        def continues(one: str, other: str) -> bool:
            return not {other, *self.whole[other].replaces}.isdisjoint(self.whole[one].builds_on)

        overlaps = defaultdict(set)
        for names in set(map(tuple, holders.values())):
            for earlier, later in combinations(names, 2):
                if not continues(earlier, later) and not continues(later, earlier):
                    overlaps[later].add(earlier)
        return dict(overlaps)

    def tables(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A table, part by part."""
        if table != "errors":
            yield from (self.read_part(table, name, columns) for name in self.whole)
        elif self.error_parts:
            rows = first_of_each([self._rows(table, name) for name in self.error_parts], table)
            yield rows.select(columns or rows.column_names)

    def read_part(self, table: str, name: str, columns: list[str] | None = None) -> pa.Table:
        if name not in self.overlaps:
            return self._rows(table, name, columns)
        earlier = [self._rows(table, other, schema.KEYS[table]) for other in self.overlaps[name]]
        rows = first_of_each([self._rows(table, name)], table, earlier)
        return rows.select(columns or rows.column_names)

    def holdings(self, name: str) -> dict[str, StoredFit]:
        if self.whole[name].format > 1:
            return stored_fits.from_json(read_seal(self._checked("runs", name))[1])
        from cotrain_sweep.store.inferred_baselines import holdings_of

        return holdings_of(self._rows("runs", name), self._rows("baselines", name))

    def stored_fits(self) -> dict[str, StoredFit]:
        stored: dict[str, StoredFit] = {}
        for name in self.whole:
            shared: dict[tuple[StoredFit, StoredFit], StoredFit] = {}  # most fits hold the same
            for fit_id, held in self.holdings(name).items():
                before = stored.get(fit_id, StoredFit())
                if (key := (before, held)) not in shared:
                    shared[key] = before.with_those_of(held._replace(parts=(name,)))
                stored[fit_id] = shared[key]
        return stored

    def _fit_ids(self, name: str) -> set[str]:
        if self.whole[name].format > 1:
            return set(self.holdings(name))
        return set(self._rows("runs", name, ["fit_id"])["fit_id"].to_pylist())

    @cached_property
    def _inferred_baselines(self) -> pa.Table:
        from cotrain_sweep.store.inferred_baselines import MEMBERS, inferred_baselines

        runs = first_of_each([self._rows("runs", name) for name in self.whole], "runs").to_pandas()
        pairs = inferred_baselines(
            runs,
            runs,
            self.about["datasets"].values(),
            (self._rows("ca", name, MEMBERS) for name in self.whole),
        )
        return pa.table(dict(pairs), schema=schema.BASELINES)

    def _rows(self, table: str, name: str, columns: list[str] | None = None) -> pa.Table:
        seal = self.whole.get(name)
        if table == "baselines" and seal and seal.format == 1:
            own = self._rows("runs", name, ["run_id"])["run_id"]
            rows = self._inferred_baselines.filter(pc.field("run_id").isin(own))
        elif seal and table != "runs" and table not in seal.checksums:
            rows = schema.TABLES[table].empty_table()
        else:
            file = pq.ParquetFile(pa.BufferReader(self._checked(table, name)))
            rows = schema.up_to_date(file.read(columns).replace_schema_metadata(), table, columns)
        return rows.select(columns or rows.column_names)

    def _checked(self, table: str, name: str) -> bytes:
        data = self.folder.read(f"{table}/{name}") or b""
        sums = self.whole[name].checksums if name in self.whole else {}
        if checksum(data) not in sums.get(table, name):
            raise InputError(
                f"{self.folder}: {table}/{name} has changed since the store was opened. Try again; "
                f"if this stays, delete {MANIFEST}, and the next `cotrain run` checks every file."
            )
        return data


def first_of_each(tables: list[pa.Table], table: str, seen: Any = ()) -> pa.Table:
    """Without the rows whose key has come before, or is in one of the tables `seen`."""
    rows = pa.concat_tables(tables)
    keys = pa.concat_tables([*seen, rows.select(schema.KEYS[table])]).to_pandas()
    return rows.filter(pa.array(~keys.duplicated().to_numpy()[len(keys) - len(rows) :]))


def survey(folder: Folder, *, hash_all: bool = False) -> Survey:
    """By default, a part is not hashed if the manifest has the sizes and times that its files have."""
    found = Survey(folder, folder.manifest() or {})
    stamps = {table: folder.parts(table) for table in ("runs", *DETAIL_TABLES)}
    for name in stamps["runs"]:
        listed = not hash_all and found.manifest.get("parts", {}).get(name)
        if listed and all(stamps[table].get(name) == own for table, own in listed["files"].items()):
            found.whole[name] = Seal._make(listed[key] for key in Seal._fields)
        elif isinstance(seal := _verified(folder, name), Seal):
            found.whole[name] = seal
        else:
            found.damaged[name] = seal
    while True:
        replaced = {name for seal in found.whole.values() for name in seal.replaces}
        there = replaced | found.whole.keys()
        if not (orphans := [n for n, seal in found.whole.items() if set(seal.builds_on) - there]):
            break
        for name in orphans:
            found.damaged[name] = f"runs/{name} continues fits from a damaged or missing part"
            del found.whole[name]
    for name in replaced:
        found.whole.pop(name, None)
        found.damaged.pop(name, None)
    for name in folder.parts("errors"):
        if part_name(folder.read(f"errors/{name}") or b"") == name:
            found.error_parts.append(name)
        else:
            found.damaged[name] = f"errors/{name} does not match its checksum"
    return found


def _verified(folder: Folder, name: str) -> Seal | str:
    """A whole part's seal, or else what is wrong with it."""
    data = folder.read(f"runs/{name}")
    if data is None or part_name(data) != name:
        return f"runs/{name} does not match its checksum"
    seal, _ = read_seal(data)
    folder.check_format(seal.format)
    for table, expected in seal.checksums.items():
        details = folder.read(f"{table}/{name}")
        if details is None or checksum(details) != expected:
            return f"{table}/{name} {'is missing' if details is None else 'does not match its checksum'}"
    return seal


def last_source_digests(stores: Iterable[Survey]) -> dict[str, str]:
    """Return by name the hash of the source with which each of the user's components was last run."""
    attempts = {name: found for store in stores for name, found in store.digests_by_attempt.items()}
    return {
        component: digest
        for name in sorted(attempts)
        for component, digest in attempts[name].items()
    }
