"""A part: one batch's rows, as a Parquet file of the same name in each table that has any.

The name is the checksum of the `runs` file, whose metadata has the checksums of the others. So a
part is whole exactly when its `runs` file exists and all the sums agree.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from cotrain_sweep.store import stored_fits
from cotrain_sweep.store.schema import FORMAT_VERSION

DETAIL_TABLES = ("iterations", "ca", "baselines", "measures")
SEAL_KEY = b"cotrain"


class Seal(NamedTuple):
    format: int
    n_runs: int
    checksums: dict[str, str]  # by table
    builds_on: list[str]  # the parts that hold these fits' earlier rows
    replaces: list[str]  # parts that no longer count once this one is whole


@dataclass(frozen=True)
class Part:
    name: str
    files: Mapping[str, bytes]  # by table, in the order in which they must be written
    seal: Seal | None = None  # a part of `errors` has none


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def part_name(data: bytes) -> str:
    return f"part-{checksum(data)}.parquet"


def encode(table: pa.Table, metadata: Any = None, **options: Any) -> bytes:
    sink = pa.BufferOutputStream()
    # Without the Arrow schema, dictionary-coded columns are read back as plain text.
    with pq.ParquetWriter(
        sink, table.schema, compression="zstd", store_schema=False, **options
    ) as file:
        file.write_table(table)
        if metadata:
            file.add_key_value_metadata({SEAL_KEY: json.dumps(metadata)})
    return bytes(sink.getvalue())


def results_part(
    tables: Mapping[str, pa.Table],
    held: Mapping[str, stored_fits.StoredFit],
    builds_on: Iterable[str],
    replaces: Iterable[str] = (),
) -> Part:
    files = {
        name: encode(tables[name], write_statistics=False)
        for name in DETAIL_TABLES
        if len(tables[name])
    }
    checksums = {name: checksum(data) for name, data in files.items()}
    seal = Seal(FORMAT_VERSION, len(tables["runs"]), checksums, sorted(builds_on), sorted(replaces))
    files["runs"] = encode(tables["runs"], seal._asdict() | {"fits": stored_fits.to_json(held)})
    return Part(part_name(files["runs"]), files, seal)


def errors_part(errors: pa.Table) -> Part:
    data = encode(errors)
    return Part(part_name(data), {"errors": data})


def read_seal(runs_file: bytes) -> tuple[Seal, list[Any]]:
    """And what the part holds of each fit, as JSON; format 1 does not say."""
    about = pq.read_metadata(pa.BufferReader(runs_file))
    written = json.loads(about.metadata[SEAL_KEY])
    if "format" not in written:
        builds_on = written.pop("builds_on")
        return Seal(1, about.num_rows, written, builds_on, []), []
    return Seal._make(written[key] for key in Seal._fields), written["fits"]
