"""A part: one batch's rows, as a Parquet file of the same name in each table.

The name is the checksum of the `runs` file, whose metadata has the checksums of the others. So a
part is whole exactly when its `runs` file exists and all three sums agree.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

DETAIL_TABLES = ("iterations", "ca")
SEAL_KEY = b"cotrain"


@dataclass(frozen=True)
class Part:
    name: str
    files: Mapping[str, bytes]  # by table, in the order in which they must be written


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def part_name(data: bytes) -> str:
    return f"part-{checksum(data)}.parquet"


def encode(table: pa.Table, **options: Any) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", **options)
    return bytes(sink.getvalue())


def results_part(runs: pa.Table, details: Mapping[str, pa.Table], builds_on: Iterable[str]) -> Part:
    """`builds_on` names the parts that hold these fits' earlier iterations."""
    # Without the Arrow schema, dictionary-coded columns are read back as plain text.
    files = {
        name: encode(details[name], store_schema=False, write_statistics=False)
        for name in DETAIL_TABLES
    }
    seal = {name: checksum(data) for name, data in files.items()} | {"builds_on": sorted(builds_on)}
    files["runs"] = encode(runs.replace_schema_metadata({SEAL_KEY: json.dumps(seal)}))
    return Part(part_name(files["runs"]), files)


def errors_part(errors: pa.Table) -> Part:
    data = encode(errors)
    return Part(part_name(data), {"errors": data})


def seal_of(runs_file: pq.ParquetFile) -> dict[str, Any]:
    seal: dict[str, Any] = json.loads(runs_file.schema_arrow.metadata[SEAL_KEY])
    return seal
