"""Merges, thins out, compacts and verifies stores.

The first three write a new part for each group of old ones. It holds all the rows of its fits and names
the parts that it replaces, so a kill leaves each fit either as it was or as it shall be.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from cotrain_core.common.errors import InputError, StoreError, suggestion
from cotrain_sweep.store import schema
from cotrain_sweep.store.folder import DRAFT, Folder
from cotrain_sweep.store.lock import locked
from cotrain_sweep.store.parts import DETAIL_TABLES, Part, results_part
from cotrain_sweep.store.stored_fits import StoredFit
from cotrain_sweep.store.survey import Survey, first_of_each, survey
from cotrain_sweep.store.writer import Writer

Note: TypeAlias = Callable[[str], None]
MOST_ITERATIONS = 300_000  # in a new part, unless its fits cannot be parted


class _Piece(NamedTuple):
    store: Survey
    name: str


@contextmanager
def _writing(
    folder: Folder, note: Note, datasets: Callable[[Survey], Any] = lambda _: {}
) -> Iterator[Writer]:
    with locked(folder, note) as check_lock:
        try:
            found = survey(folder)
            _refuse_damaged(found)
            writer = Writer(found, check_lock, note)
            writer.tidy(datasets(found))
            writer.save_manifest()
            yield writer
            writer.save_manifest()
        except OSError as error:
            raise StoreError(
                f"{folder} failed: {error}. Nothing is lost. Put that right, and try again."
            ) from None


def _refuse_damaged(found: Survey) -> None:
    for fault in found.damaged.values():
        raise InputError(
            f"{found.folder}: {fault}. First `cotrain run` its spec, which redoes that part."
        )


def _groups(stores: Sequence[Survey]) -> Iterator[list[_Piece]]:
    """Parts of one corpus, such that all that share a fit are in one group."""
    from scipy.cluster.hierarchy import DisjointSet

    pieces = [_Piece(store, name) for store in stores for name in store.whole]
    joined, holder = DisjointSet(range(len(pieces))), dict[str, int]()
    corpora, sizes = dict[int, str](), []
    for number, (store, name) in enumerate(pieces):
        runs = store.read_part("runs", name, ["corpus_id", "iterations"])
        corpora |= {number: runs["corpus_id"][0].as_py()} if len(runs) else {}
        held = store.holdings(name)
        sizes.append(len(held) * (1 + (pc.mean(runs["iterations"]).as_py() or 0)))
        for fit_id in held:
            joined.merge(holder.setdefault(fit_id, number), number)
    by_corpus: dict[str | None, list[list[int]]] = defaultdict(lambda: [[]])
    for members in sorted(map(sorted, joined.subsets())):
        groups = by_corpus[next((corpora[own] for own in members if own in corpora), None)]
        if sum(sizes[own] for own in groups[-1]) > MOST_ITERATIONS:
            groups.append([])
        groups[-1] += members
    for groups in by_corpus.values():
        yield from ([pieces[own] for own in group] for group in groups)


def _rows(group: Sequence[_Piece], table: str) -> pa.Table:
    tables = [store.read_part(table, name) for store, name in group]
    return first_of_each([own.cast(schema.TABLES[table]) for own in tables], table)


def _packed(
    group: Sequence[_Piece], into: Survey, edit: Callable[[pa.Table], pa.Table] = lambda rows: rows
) -> Part:
    """With the runs that `edit` leaves, as it leaves them."""
    tables = {"runs": (runs := edit(_rows(group, "runs")))}
    for table in DETAIL_TABLES:
        key = schema.KEYS[table][0]
        rows = _rows(group, table)
        tables[table] = rows.filter(pc.is_in(rows[key], runs[key].combine_chunks()))
    held = dict.fromkeys(runs["fit_id"].to_pylist(), StoredFit())
    for store, name in group:
        for fit_id, own in store.holdings(name).items():
            if fit_id in held:
                held[fit_id] = held[fit_id].with_those_of(own)
    return results_part(tables, held, (), [name for store, name in group if store is into])


def _errors(stores: Sequence[Survey]) -> pa.Table:
    tables = [own.cast(schema.ERRORS) for store in stores for own in store.tables("errors")]
    return first_of_each([schema.ERRORS.empty_table(), *tables], "errors")


def compact(folder: Folder, note: Note) -> None:
    with _writing(folder.require_results(), note) as writer:
        for group in _groups([writer.found]):
            if len(group) > 1:
                writer.replace(_packed(group, writer.found))
        writer.replace_errors(_errors([survey(folder)]))


def merge(sources: Sequence[Folder], out: Folder, note: Note) -> None:
    """The sources are only read, unless one is `out`."""
    others = [survey(own.require_results()) for own in sources if own.root != out.root]
    for store in others:
        _refuse_damaged(store)
    datasets = _datasets_of([survey(out), *others])  # refuses a clash before `out` is made
    with _writing(out, note, lambda found: _datasets_of([found, *others])) as writer:
        by_id = {facts["corpus_id"]: (name, facts["origin"]) for name, facts in datasets.items()}

        def renamed(rows: pa.Table) -> pa.Table:
            cells = [by_id[own] for own in rows["corpus_id"].to_pylist()]
            for place, column in enumerate(("dataset", "origin")):
                values = pa.array([own[place] for own in cells], schema.TEXT)
                rows = rows.set_column(rows.column_names.index(column), column, values)
            return rows

        for store in others:
            _copy_records(store.folder, out)
        names = {name for store in others for name in store.about["datasets"]}
        writer.settle(sorted(names - datasets.keys()))
        for group in _groups([writer.found, *others]):
            if any(store is not writer.found for store, _ in group):
                writer.replace(_packed(group, writer.found, renamed))
        writer.replace_errors(renamed(_errors([survey(out), *others])))


def _copy_records(source: Folder, out: Folder) -> None:
    """Its specs, and its provenance with the way to their folders as it is from `out`."""
    for subfolder in ("specs", "provenance"):
        for name in set(source.names(subfolder)) - set(out.names(subfolder)):
            path = f"{subfolder}/{name}"
            attempt = source.read_json(path) if subfolder == "provenance" else {}
            if "spec" in attempt and source.is_local and out.is_local:
                home = os.path.realpath(source.path(attempt.get("spec_folder", "..")))
                way = os.path.relpath(home, os.path.realpath(out.root))
                out.write_json(path, attempt | {"spec_folder": way})
            elif not DRAFT.fullmatch(name):
                out.write(path, source.read(path) or b"")


def _datasets_of(stores: Sequence[Survey]) -> dict[str, Any]:
    """Each corpus under the first name that it has."""
    datasets: dict[str, Any] = {}
    for store in stores:
        for name, facts in store.about["datasets"].items():
            if facts["corpus_id"] in {own["corpus_id"] for own in datasets.values()}:
                continue
            if datasets.setdefault(name, facts) is not facts:
                raise InputError(
                    f'{store.folder} holds other data under the name "{name}" than a store before it. '
                    "Keep them apart: `cotrain report` reads several stores."
                )
    return datasets


def chosen(found: Survey, wanted: Mapping[str, Sequence[str]]) -> tuple[pc.Expression, pa.Table]:
    """The runs that have one of the values `wanted` in each of its columns, and how to tell them."""
    columns = ["dataset", "algorithm"]
    empty = schema.RUNS.empty_table().select(columns)
    runs = pa.concat_tables([empty, *found.tables("runs", columns)])
    tried = pa.concat_tables([runs, *found.tables("errors", columns)])
    is_chosen = pc.scalar(True)
    for column, values in wanted.items():
        there = {
            *tried[column].unique().to_pylist(),
            *(found.about["datasets"] if column == "dataset" else ()),
        }
        by_case = {own.casefold(): own for own in there}
        values = [
            own if own in there else by_case.get(own.strip().casefold(), own) for own in values
        ]
        for value in set(values) - there:
            raise InputError(
                f'--{column}: {found.folder} has no "{value}". {suggestion(value, sorted(there))}'
            )
        is_chosen &= pc.field(column).isin(values) if values else pc.scalar(True)
    return is_chosen, runs.filter(is_chosen)


def drop(folder: Folder, wanted: Mapping[str, Sequence[str]], note: Note) -> None:
    with _writing(folder.require_results(), note) as writer:
        found = writer.found
        is_chosen, _ = chosen(before := survey(folder), wanted)
        for group in _groups([found]):
            if any(len(found.read_part("runs", name).filter(is_chosen)) for _, name in group):
                writer.replace(_packed(group, found, lambda runs: runs.filter(~is_chosen)))
        writer.replace_errors(errors := _errors([before]).filter(~is_chosen))
        left = [errors, *survey(folder).tables("runs", ["dataset"])]
        names = {name for rows in left for name in rows["dataset"].unique().to_pylist()}
        writer.settle(sorted(before.about["datasets"].keys() - names))


def faults(found: Survey) -> list[str]:
    """Of a survey that has hashed all."""
    known = {
        *found.whole,
        *found.damaged,
        *(n for seal in found.whole.values() for n in seal.replaces),
    }
    gone = found.manifest.get("parts", {}).keys() - known
    return [*found.damaged.values(), *(f"runs/{name} is missing" for name in sorted(gone))]
