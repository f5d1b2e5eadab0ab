"""Merges, thins out, compacts and verifies stores.

The first three write one new part for each group of old parts. The new part holds all the rows of
its fits and names the parts that it replaces, so a kill leaves each fit wholly old or wholly new.
The same goes for the parts that hold partitions, which form groups apart.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cotrain_core.common.errors import InputError, StoreError, suggestion
from cotrain_sweep.store import schema
from cotrain_sweep.store.folder import DRAFT_NAME, Folder
from cotrain_sweep.store.list_columns import rename_classes
from cotrain_sweep.store.lock import Notify, locked
from cotrain_sweep.store.part_files import (
    DETAIL_TABLES,
    StorePart,
    encode_partitions,
    encode_results,
)
from cotrain_sweep.store.planned_settings import merge_plans
from cotrain_sweep.store.provenance import DEFAULT_SPEC_FOLDER
from cotrain_sweep.store.stored_fits import StoredFit
from cotrain_sweep.store.survey import Survey, concat_unique, survey
from cotrain_sweep.store.writer import Writer

# A new part takes no more fits once it has about this many rows of `iterations`.
MAX_ITERATIONS_PER_PART = 300_000
LIST_ITEMS_PER_ITERATION = 20  # So many predictions or row numbers count as one such row.
CLASS_NAME_COLUMNS = {"partitions": "test_labels", "predictions": "predicted"}


class Selection(NamedTuple):
    """Some runs of a store: a filter that keeps their rows, and their `dataset` and `algorithm`."""

    condition: pc.Expression
    runs: pa.Table


class _OldPart(NamedTuple):
    store: Survey
    name: str


class _Group(NamedTuple):
    """Old parts of one corpus that become one new part. They all hold fits, or all partitions."""

    corpus_id: str | None  # None for parts that are empty
    holds_partitions: bool
    parts: list[_OldPart]

    def names_in(self, store: Survey) -> list[str]:
        return [part.name for part in self.parts if part.store is store]


def compact(folder: Folder, notify: Notify) -> None:
    """Rewrite a store as a few large parts."""
    with _open_writer(folder.require_results(), notify) as writer:
        for group in _group_parts([writer.store]):
            if len(group.parts) > 1:
                writer.replace_parts(_combine(group, writer.store))
        writer.replace_errors(_read_errors([survey(folder)]))


def merge(sources: Sequence[Folder], out: Folder, notify: Notify) -> None:
    """Add the runs of the stores in `sources` to the store `out`, each once. Only `out` is written."""
    incoming = [survey(source.require_results()) for source in sources if source.root != out.root]
    for store in incoming:
        _refuse_damaged(store)
    datasets = _merge_datasets([survey(out), *incoming])  # Refuses a clash before `out` is made.
    rename = partial(_rename_datasets, datasets=datasets)
    with _open_writer(out, notify, incoming) as writer:
        for store in incoming:
            _copy_specs_and_provenance(store.folder, out)
        merge_plans(writer.store, incoming)
        incoming_names = {name for store in incoming for name in store.state.datasets}
        writer.record_maintenance(dropped=sorted(incoming_names - datasets.keys()))
        for group in _group_parts([writer.store, *incoming]):
            if any(part.store is not writer.store for part in group.parts):
                writer.replace_parts(_combine(group, writer.store, rename))
        writer.replace_errors(rename(_read_errors([survey(out), *incoming])))


def drop(folder: Folder, wanted: Mapping[str, Sequence[str]], notify: Notify) -> None:
    """Remove the runs and errors that have one of the `wanted` values in each of those columns."""
    with _open_writer(folder.require_results(), notify) as writer:
        store, before = writer.store, survey(folder)
        is_dropped = select_runs(before, wanted).condition
        for group in _group_parts([store]):
            pieces = (store.read_part("runs", part.name) for part in group.parts)
            if any(len(runs.filter(is_dropped)) for runs in pieces):
                writer.replace_parts(_combine(group, store, lambda runs: runs.filter(~is_dropped)))
        _drop_unused_partitions(writer)
        errors = _read_errors([before]).filter(~is_dropped)
        writer.replace_errors(errors)
        remaining = [errors, *survey(folder).read_table("runs", ["dataset"])]
        names_in_use = {name for rows in remaining for name in rows["dataset"].unique().to_pylist()}
        writer.record_maintenance(dropped=sorted(before.state.datasets.keys() - names_in_use))


def _drop_unused_partitions(writer: Writer) -> None:
    """Remove the partitions on which no stored run is left."""
    store = survey(writer.store.folder)
    pieces = store.read_table("runs", ["partition_id"])
    in_use = {
        partition for runs in pieces for partition in runs["partition_id"].unique().to_pylist()
    }
    for name, seal in store.whole.items():
        if seal.holds_partitions and (unused := store.ids_in_part(name) - in_use):
            rows = store.read_part("partitions", name)
            kept = rows.filter(~pc.field("partition_id").isin(sorted(unused)))
            writer.replace_parts(encode_partitions(kept, replaces=[name]))


def select_runs(store: Survey, wanted: Mapping[str, Sequence[str]]) -> Selection:
    """Return the runs that have one of the `wanted` values in each of those columns.

    The columns are `dataset` and `algorithm`. One without values selects every run. A value may differ
    in case from the stored one, and one that the store does not have raises InputError.
    """
    columns = ["dataset", "algorithm"]
    no_runs = schema.RUNS.empty_table().select(columns)
    runs = pa.concat_tables([no_runs, *store.read_table("runs", columns)])
    runs_and_errors = pa.concat_tables([runs, *store.read_table("errors", columns)])
    condition = pc.scalar(True)
    for column, values in wanted.items():
        known = set(runs_and_errors[column].unique().to_pylist())
        if column == "dataset":
            known.update(store.state.datasets)
        if values:
            as_stored = [_stored_spelling(value, known, column, store.folder) for value in values]
            condition &= pc.field(column).isin(as_stored)
    return Selection(condition, runs.filter(condition))


def _stored_spelling(value: str, known: Collection[str], column: str, folder: Folder) -> str:
    if value in known:
        return value
    for name in known:
        if name.casefold() == value.strip().casefold():
            return name
    raise InputError(f'--{column}: {folder} has no "{value}". {suggestion(value, sorted(known))}')


def list_faults(store: Survey) -> list[str]:
    """Return a description of each damaged or missing part, given a survey that hashed every file."""
    replaced = {name for seal in store.whole.values() for name in seal.replaces}
    accounted_for = {*store.whole, *store.damaged, *replaced}
    missing = store.manifest.get("parts", {}).keys() - accounted_for
    return [*store.damaged.values(), *(f"runs/{name} is missing" for name in sorted(missing))]


@contextmanager
def _open_writer(
    folder: Folder, notify: Notify, incoming: Sequence[Survey] | None = None
) -> Iterator[Writer]:
    """Lock and tidy a store, and yield its writer. A merge adds the data sets of `incoming`."""
    with locked(folder, notify) as check_lock:
        try:
            store = survey(folder)
            _refuse_damaged(store)
            writer = Writer(store, check_lock, notify)
            writer.tidy({} if incoming is None else _merge_datasets([store, *incoming]))
            writer.save_manifest()
            yield writer
            writer.save_manifest()
        except OSError as error:
            raise StoreError(
                f"{folder} failed: {error}. Nothing is lost. Put that right, and try again."
            ) from None


def _refuse_damaged(store: Survey) -> None:
    if store.damaged:
        fault = next(iter(store.damaged.values()))
        raise InputError(
            f"{store.folder}: {fault}. First `cotrain run` its spec, which redoes that part."
        )


def _group_parts(stores: Sequence[Survey]) -> Iterator[_Group]:
    """Yield groups of parts. All the parts that share a fit or a partition are in one group.

    Groups of partitions come first, so that a merge never leaves predictions without their rows.
    """
    from scipy.cluster.hierarchy import DisjointSet

    parts = [_OldPart(store, name) for store in stores for name in store.whole]
    sharing_ids = DisjointSet(range(len(parts)))  # Parts go by their index in `parts`.
    first_holder: dict[str, int] = {}
    corpus_ids, sizes = [], []
    for index, (store, name) in enumerate(parts):
        held_ids = store.ids_in_part(name)
        for held_id in held_ids:
            sharing_ids.merge(first_holder.setdefault(held_id, index), index)
        if store.whole[name].holds_partitions:
            rows, n_iterations = store.read_part("partitions", name, ["corpus_id"]), 0
        else:
            rows = store.read_part("runs", name, ["corpus_id", "iterations"])
            n_iterations = len(held_ids) * (1 + (pc.mean(rows["iterations"]).as_py() or 0))
        corpus_ids.append(rows["corpus_id"][0].as_py() if len(rows) else None)
        sizes.append(n_iterations + store.count_list_items(name) / LIST_ITEMS_PER_ITERATION)

    groups_by_kind: dict[tuple[str | None, bool], list[list[int]]] = defaultdict(lambda: [[]])
    for inseparable in sorted(map(sorted, sharing_ids.subsets())):
        corpus_id = next((corpus_ids[index] for index in inseparable if corpus_ids[index]), None)
        store, name = parts[inseparable[0]]
        groups = groups_by_kind[corpus_id, store.whole[name].holds_partitions]
        if sum(sizes[index] for index in groups[-1]) > MAX_ITERATIONS_PER_PART:
            groups.append([])
        groups[-1] += inseparable
    for corpus_id, holds_partitions in sorted(groups_by_kind, key=lambda kind: not kind[1]):
        for group in groups_by_kind[corpus_id, holds_partitions]:
            yield _Group(corpus_id, holds_partitions, [parts[index] for index in group])


def _combine(
    group: _Group,
    target: Survey,
    edit_runs: Callable[[pa.Table], pa.Table] = lambda runs: runs,
) -> StorePart:
    """Return one part with the rows of a group, which replaces the group's parts in `target`.

    `edit_runs` may change or remove runs. The other tables keep the rows of the runs that remain.
    """
    if group.holds_partitions:
        return encode_partitions(_read_group(group, "partitions", target), group.names_in(target))
    runs = edit_runs(_read_group(group, "runs", target))
    tables = {"runs": runs}
    for table in DETAIL_TABLES:
        id_column = schema.KEYS[table][0]
        rows = _read_group(group, table, target)
        tables[table] = rows.filter(pc.is_in(rows[id_column], runs[id_column].combine_chunks()))
    fits = dict.fromkeys(runs["fit_id"].to_pylist(), StoredFit())
    for store, name in group.parts:
        for fit_id, stored in store.fits_in_part(name).items():
            if fit_id in fits:
                fits[fit_id] = fits[fit_id].union(stored)
    return encode_results(tables, fits, builds_on=(), replaces=group.names_in(target))


def _read_group(group: _Group, table: str, target: Survey) -> pa.Table:
    """Return a group's rows in one table, each once, and with the class names that `target` has."""
    target_classes = target.state.class_names(group.corpus_id)
    pieces = []
    for store, name in group.parts:
        rows = store.read_part(table, name).cast(schema.TABLES[table])
        classes = store.state.class_names(group.corpus_id)
        if table in CLASS_NAME_COLUMNS and classes and target_classes not in ((), classes):
            rows = rename_classes(rows, CLASS_NAME_COLUMNS[table], classes, target_classes)
        pieces.append(rows)
    return concat_unique(pieces, table)


def _read_errors(stores: Sequence[Survey]) -> pa.Table:
    pieces = [rows.cast(schema.ERRORS) for store in stores for rows in store.read_table("errors")]
    return concat_unique([schema.ERRORS.empty_table(), *pieces], "errors")


def _merge_datasets(stores: Sequence[Survey]) -> dict[str, Any]:
    """Return the facts of each corpus, under the name that it has in the first store that holds it."""
    datasets: dict[str, Any] = {}
    corpus_ids = set()
    for store in stores:
        for name, facts in store.state.datasets.items():
            if facts["corpus_id"] in corpus_ids:
                continue
            if name in datasets:
                raise InputError(
                    f'{store.folder} holds other data under the name "{name}" than a store before it. '
                    "Keep them apart: `cotrain report` reads several stores."
                )
            datasets[name] = facts
            corpus_ids.add(facts["corpus_id"])
    return datasets


def _rename_datasets(rows: pa.Table, datasets: Mapping[str, Any]) -> pa.Table:
    """Return the rows with the name and the origin that their corpus has in `datasets`."""
    name_by_id = {facts["corpus_id"]: name for name, facts in datasets.items()}
    names = [name_by_id[corpus_id] for corpus_id in rows["corpus_id"].to_pylist()]
    origins = [datasets[name]["origin"] for name in names]
    for column, cells in (("dataset", names), ("origin", origins)):
        position = rows.column_names.index(column)
        rows = rows.set_column(position, column, pa.array(cells, schema.TEXT))
    return rows


def _copy_specs_and_provenance(source: Folder, out: Folder) -> None:
    """Copy the files that `out` lacks. The path to a spec's folder is made relative to `out`."""
    for subfolder in ("specs", "provenance"):
        for name in set(source.names(subfolder)) - set(out.names(subfolder)):
            path = f"{subfolder}/{name}"
            record = source.read_json(path) if subfolder == "provenance" else {}
            if "spec" in record and source.is_local and out.is_local:
                from_source = record.get("spec_folder", DEFAULT_SPEC_FOLDER)
                spec_folder = os.path.realpath(source.path(from_source))
                from_out = os.path.relpath(spec_folder, os.path.realpath(out.root))
                out.write_json(path, record | {"spec_folder": from_out})
            elif not DRAFT_NAME.fullmatch(name):
                out.write(path, source.read(path) or b"")
