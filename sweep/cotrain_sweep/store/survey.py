"""Finds out which parts of a store are whole."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.parts import DETAIL_TABLES, checksum, part_name, seal_of
from cotrain_sweep.store.schema import READING_COLUMNS, Reading, StoredFit


@dataclass
class Survey:
    """A store at one moment. Parts that a writer adds later are not seen."""

    folder: Folder
    whole: dict[str, int] = field(default_factory=dict)  # parts, and their numbers of runs
    error_parts: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # parts, and what is wrong with them

    @property
    def n_runs(self) -> int:
        return sum(self.whole.values())

    def tables(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A table, part by part."""
        for name in self.error_parts if table == "errors" else self.whole:
            yield self.read_part(table, name, columns)

    def read_part(self, table: str, name: str, columns: list[str] | None = None) -> pa.Table:
        path = self.folder.path(f"{table}/{name}")
        with pq.ParquetFile(path, filesystem=self.folder.filesystem) as file:
            return file.read(columns).replace_schema_metadata()

    def stored_fits(self) -> dict[str, StoredFit]:
        stored: dict[str, StoredFit] = {}
        shared: dict[StoredFit, StoredFit] = {}  # most fits have equal entries: keep each once
        readings: dict[tuple[float, ...], Reading] = {}
        columns = ["fit_id", *(column.name for column in READING_COLUMNS)]
        for name, runs in zip(self.whole, self.tables("runs", columns), strict=True):
            in_part = defaultdict(list)
            fit_ids, *axes = (column.to_pylist() for column in runs.columns)
            for fit_id, row in zip(fit_ids, zip(*axes, strict=True), strict=True):
                if row not in readings:
                    pairs = (None if row[i] is None else row[i : i + 2] for i in (1, 3, 5))
                    readings[row] = Reading(row[0], *pairs)
                in_part[fit_id].append(readings[row])
            for fit_id, found in in_part.items():
                before = stored.get(fit_id, StoredFit((), ()))
                entry = StoredFit((*before.readings, *found), (*before.parts, name))
                stored[fit_id] = shared.setdefault(entry, entry)
        return stored


def survey(folder: Folder) -> Survey:
    found = Survey(folder)
    builds_on = {}
    for name in folder.parts("runs"):
        data = folder.read(f"runs/{name}")
        if data is None or part_name(data) != name:
            found.damaged[name] = f"runs/{name} does not match its checksum"
            continue
        runs = pq.ParquetFile(pa.BufferReader(data))
        seal = seal_of(runs)
        for table in DETAIL_TABLES:
            details = folder.read(f"{table}/{name}")
            if details is None or checksum(details) != seal[table]:
                fault = "is missing" if details is None else "does not match its checksum"
                found.damaged[name] = f"{table}/{name} {fault}"
        if name not in found.damaged:
            found.whole[name], builds_on[name] = runs.metadata.num_rows, set(seal["builds_on"])
    while orphans := [name for name in found.whole if builds_on[name] - found.whole.keys()]:
        for name in orphans:
            found.damaged[name] = f"runs/{name} continues fits from a damaged or missing part"
            del found.whole[name]
    for name in folder.parts("errors"):
        if part_name(folder.read(f"errors/{name}") or b"") == name:
            found.error_parts.append(name)
        else:
            found.damaged[name] = f"errors/{name} does not match its checksum"
    return found
