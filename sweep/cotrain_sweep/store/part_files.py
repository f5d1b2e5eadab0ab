"""The Parquet part files of a store. (They are unrelated to a data set's train and test parts.)

A *part* is the rows that are committed together: a file of the same name in each table that has any.
The name is the checksum of the `runs` file, whose metadata, the *seal*, has the checksums of the other
files. A part is therefore *whole* exactly when its `runs` file exists and all the checksums agree.

A part holds either fits or partitions. The fits of one partition are spread over many parts, so its
row stands in a part of another kind, whose `runs` file has a seal and no rows.
"""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from cotrain_sweep.store import stored_fits
from cotrain_sweep.store.schema import FORMAT_VERSION, RUNS
from cotrain_sweep.store.stored_fits import StoredFit

DETAIL_TABLES = ("iterations", "ca", "baselines", "measures", "predictions")
FIT_TABLES = ("runs", *DETAIL_TABLES)
SEALED_TABLES = (*FIT_TABLES, "partitions")  # `errors` is apart: each of its files stands alone.
METADATA_KEY = b"cotrain"


class Seal(NamedTuple):
    """What the `runs` file of a part says about the part. The names of the fields are stored.

    Attributes:
        format: The format in which the part was written.
        n_runs: The number of rows in its `runs` file.
        checksums: The checksum of each of its other files, by table.
        builds_on: The parts that hold earlier rows of its fits. It does not count without them.
        replaces: The parts that no longer count once this one is whole.
    """

    format: int
    n_runs: int
    checksums: dict[str, str]
    builds_on: list[str]
    replaces: list[str]

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Seal":
        """Return the seal in a file's metadata, or in an entry of the manifest."""
        return cls._make(entry[field] for field in cls._fields)

    @property
    def tables(self) -> tuple[str, ...]:
        """Return the tables in which the part has a file, beginning with `runs`."""
        return ("runs", *self.checksums)

    @property
    def holds_partitions(self) -> bool:
        """Return True if the part holds partitions, and so no fits."""
        return "partitions" in self.checksums

    @property
    def is_empty(self) -> bool:
        """Return True if the part has no rows in any table."""
        return not self.n_runs and not self.checksums


@dataclass(frozen=True)
class StorePart:
    """A part that is encoded and ready to be written.

    Attributes:
        name: The name of each of its files.
        files: Their contents, by table, in the order in which they must be written.
        seal: None for a part of the `errors` table.
    """

    name: str
    files: Mapping[str, bytes]
    seal: Seal | None = None


def checksum(data: bytes) -> str:
    """Return the checksum of a file's content, as 24 hexadecimal digits."""
    return hashlib.sha256(data).hexdigest()[:24]


def part_name(data: bytes) -> str:
    """Return the name of the part whose `runs` or `errors` file has this content."""
    return f"part-{checksum(data)}.parquet"


def to_parquet(table: pa.Table, metadata: Any = None, **options: Any) -> bytes:
    """Return a table as a Parquet file, with `metadata` as JSON. `options` go to Arrow's writer."""
    sink = pa.BufferOutputStream()
    # Without the Arrow schema, dictionary-coded columns are read back as plain text.
    with pq.ParquetWriter(
        sink, table.schema, compression="zstd", store_schema=False, **options
    ) as file:
        file.write_table(table)
        if metadata:
            file.add_key_value_metadata({METADATA_KEY: json.dumps(metadata)})
    return bytes(sink.getvalue())


def encode_results(
    tables: Mapping[str, pa.Table],
    fits: Mapping[str, StoredFit],
    builds_on: Iterable[str],
    replaces: Iterable[str] = (),
) -> StorePart:
    """Return a part with the rows in `tables`. `fits` says what those hold of each fit, by its id."""
    files = {
        table: to_parquet(tables[table], write_statistics=False)
        for table in DETAIL_TABLES
        if len(tables[table])
    }
    return _sealed(files, tables["runs"], {"fits": stored_fits.to_json(fits)}, builds_on, replaces)


def encode_partitions(partitions: pa.Table, replaces: Iterable[str] = ()) -> StorePart:
    """Return a part with these rows of the `partitions` table."""
    files = {}
    if len(partitions):
        # Row numbers do not repeat within a list, so a dictionary would only add to their size.
        files["partitions"] = to_parquet(
            partitions,
            write_statistics=False,
            use_dictionary=["test_labels.list.element"],
            column_encoding={
                f"{name}.list.element": "DELTA_BINARY_PACKED"
                for name in partitions.column_names
                if name.endswith("_rows")
            },
        )
    contents = {
        "fits": [],
        "partitions": partitions["partition_id"].to_pylist(),
        # Partitions that are dropped and stored again must not get the name of a replaced part.
        "nonce": uuid.uuid4().hex,
    }
    return _sealed(files, RUNS.empty_table(), contents, (), replaces)


def _sealed(
    files: Mapping[str, bytes],
    runs: pa.Table,
    contents: Mapping[str, Any],
    builds_on: Iterable[str],
    replaces: Iterable[str],
) -> StorePart:
    """Return a part of these files and a `runs` file, whose metadata has the seal and `contents`."""
    checksums = {table: checksum(data) for table, data in files.items()}
    seal = Seal(FORMAT_VERSION, len(runs), checksums, sorted(builds_on), sorted(replaces))
    runs_file = to_parquet(runs, {**seal._asdict(), **contents})
    # `runs` comes last, as it commits the others.
    return StorePart(part_name(runs_file), {**files, "runs": runs_file}, seal)


def encode_errors(errors: pa.Table) -> StorePart:
    """Return a part with these rows of the `errors` table."""
    data = to_parquet(errors)
    return StorePart(part_name(data), {"errors": data})


def read_seal(runs_file: bytes) -> Seal:
    """Return the seal of a `runs` file in any format."""
    footer = pq.read_metadata(pa.BufferReader(runs_file))
    metadata = json.loads(footer.metadata[METADATA_KEY])
    if "format" in metadata:
        return Seal.from_json(metadata)
    builds_on = metadata.pop("builds_on")  # In format 1, all other entries are checksums.
    return Seal(1, footer.num_rows, metadata, builds_on, replaces=[])


def read_stored_fits(runs_file: bytes) -> dict[str, StoredFit]:
    """Return what a part holds of each fit, by its id. Format 1 does not record this."""
    footer = pq.read_metadata(pa.BufferReader(runs_file))
    return stored_fits.from_json(json.loads(footer.metadata[METADATA_KEY])["fits"])


def read_partition_ids(runs_file: bytes) -> list[str]:
    """Return the ids of the partitions in a part that holds partitions."""
    footer = pq.read_metadata(pa.BufferReader(runs_file))
    return list(json.loads(footer.metadata[METADATA_KEY])["partitions"])


def count_cells(file: bytes) -> int:
    """Return the number of cells in a Parquet file, where each item of a list counts as one."""
    footer = pq.read_metadata(pa.BufferReader(file))
    return sum(
        footer.row_group(group).column(column).num_values
        for group in range(footer.num_row_groups)
        for column in range(footer.num_columns)
    )
