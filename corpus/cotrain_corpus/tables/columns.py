"""Picks the labels and the views out of a table, joining other files where views lie there."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.escaping import ERROR_VALUES
from cotrain_core.common.labels import identity, tidy
from cotrain_core.common.notes import Note
from cotrain_core.common.values import shown
from cotrain_corpus import limits
from cotrain_corpus.class_names import with_aliases
from cotrain_corpus.dataset import Dataset, Embed, ViewColumns, view_columns
from cotrain_corpus.official_splits import parts_of
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.tables.annotations import with_each_text_once, with_typed_labels
from cotrain_corpus.tables.column_roles import (
    guess_part,
    guess_views,
    leaking_columns,
    repeats_labels,
)
from cotrain_corpus.tables.label_column import possible_labels, which_label
from cotrain_corpus.tables.label_exports import labels_in, read_for_labels
from cotrain_corpus.tables.leaks import LEAK, find_leaks
from cotrain_corpus.tables.numbers import holds_numbers, numbers_in
from cotrain_corpus.tables.stacking import FILE
from cotrain_corpus.tables.table import ARRAY, Table
from cotrain_corpus.tables.vectors import holds_vectors, vectors_in


def from_table(
    table: Table, dataset: Dataset, read_other: Callable[[str, Dataset], Table]
) -> RawData:
    notes, taken = list(table.notes), taken_by(dataset, table)
    if not (reference := dataset.label or table.settled.get("label")):
        if len(called_label := table.matches("label")) != 1:
            raise which_label(table, possible_labels(table, taken), in_a_spec=True)
        reference = table.reference(called_label[0])
    label = table.find(reference, "label")
    labels, class_numbers, more = labels_in(table, label, dataset.unlabelled_mark or ())
    asked, about_columns = _views_asked(table, dataset, {label, *taken}, labels)
    roles, notes = {"label": reference, **asked}, notes + more + about_columns
    views, names = {}, {}
    embeddings: dict[str, Embed | None] = {}
    for view, given in (roles.get("views") or {"text": roles["text"]}).items():
        key, wanted = "text" if "text" in roles else f"views.{view}", view_columns(given)
        own, rows = table, None
        if wanted.source:
            named = {"label": None, "text": wanted.columns or None, "views": None, "part": False}
            own = read_other(wanted.source, dataset.model_copy(update=named))
            notes += [note.about(wanted.source) for note in own.notes]
            with located(wanted.source):
                rows = _matching_rows(table, own, dataset)
        places = (
            [0] if own is not table and own.names == [ARRAY] else _places(own, wanted, dataset, key)
        )
        for place in list(places):
            name, cells = own.names[place], own.columns[place]
            if rows is not None and not wanted.columns and not wanted.first:  # all of a joined file
                is_namesake = identity(name) == identity(table.names[label])
                if is_namesake or repeats_labels(cells, labels, rows):
                    places.remove(place)
                    notes.append(
                        Note(
                            "copy-of-labels",
                            f'{wanted.source}: "{name}" repeats the labels, and is left out.',
                        )
                    )
            elif (
                place == label
                if rows is None
                else repeats_labels(cells, labels, rows, recoded=False)
            ):
                raise InputError(f'dataset.{key} takes in the label column "{name}". Leave it out.')
        for name in own.lacking.keys() & {own.names[place] for place in places}:
            raise InputError(
                f'dataset.{key}: {own.lacking[name]} has no column "{name}". Name the files to read.'
            )
        if not places:
            raise InputError(f"dataset.{key}: {wanted.source} has no column but ids and labels.")
        if any(holds_vectors(own.columns[place]) for place in places):
            if len(places) > 1 or wanted.embed:
                raise InputError(
                    f"dataset.{key} holds vectors, and must be that column alone, without `embed`."
                )
            with located(wanted.source or f"dataset.{key}"):
                values: Any = vectors_in(own, places[0])
            embeddings[view] = None
        else:
            values = _values(
                own, places, dataset, key, is_text="text" in roles or bool(wanted.embed)
            )
            embeddings |= {view: wanted.embed} if wanted.embed else {}
        if rows is not None and rows != range(len(values)):
            values = [values[row] for row in rows] if isinstance(values, list) else values[rows]
        views[view] = values
        names[view] = [own.names[place] for place in places]
    if guessed := roles.keys() - table.settled.keys() - dataset.model_fields_set:
        used = read_for_labels(table, label).union(*names.values())
        used |= {name.partition(".")[0] for name in used - set(table.names[: table.n_own])}
        unused = [name for name in table.names[: table.n_own] if name and name not in used]
        notes.append(
            Note(
                "guessed-columns",
                f"Likely columns: {', '.join(f'{key} = {shown(roles[key])}' for key in sorted(guessed))}."
                + (
                    f" Not used: {', '.join(unused[:12])}{', ...' * (len(unused) > 12)}."
                    if unused
                    else ""
                ),
            )
        )
    parts, part_key = _parts(table, dataset)
    raw = RawData(
        views,
        with_aliases(labels, dataset.aliases),
        embeddings=embeddings,
        class_numbers=class_numbers,
        column_names=names,
        notes=notes,
        table=table,
        parts=parts,
        part_key=part_key,
        settled=table.settled | roles,
    )
    return with_typed_labels(with_each_text_once(raw, table), table, dataset)


def _parts(table: Table, dataset: Dataset) -> tuple[Sequence[int | None], str | int | bool]:
    if not isinstance(dataset.part, bool):
        return parts_of(table.columns[table.find(dataset.part, "part")]), dataset.part
    if dataset.part or (place := guess_part(table)) is None:
        return table.parts, True
    return parts_of(table.columns[place]), table.reference(place)


def taken_by(dataset: Dataset, table: Table) -> set[int]:
    """The columns that the block gives another job than holding labels."""
    return {table.find(column, key) for key, column in dataset.column_references if key != "label"}


def _views_asked(
    table: Table, dataset: Dataset, taken: set[int], labels: Sequence[str | None]
) -> tuple[dict[str, Any], list[Note]]:
    """`text` or `views`: from the spec, else from the reader, else guessed. With notes."""
    is_labelled = np.array([label is not None for label in labels])
    given = {key: getattr(dataset, key) for key in ("text", "views") if getattr(dataset, key)}
    if roles := given or {
        key: table.settled[key] for key in ("text", "views") if key in table.settled
    }:
        named = {
            table.find(column, key)
            for key, column in dataset.column_references
            if key.startswith(("text", "views"))
        }
        columns = {
            p: table.columns[p] for p in sorted(named) if not holds_vectors(table.columns[p])
        }
        leaks = find_leaks(columns, is_labelled).sure
        return roles, [
            Note(
                "leaking-column",
                f'"{table.names[place]}" {LEAK}, so it flatters every estimate. Leave it out.',
                "warning",
            )
            for place in leaks
        ]
    copies = {n for n, cells in enumerate(table.columns) if repeats_labels(cells, labels)}
    unfit = {
        place for name in (*table.lacking, *table.ignored, FILE) for place in table.matches(name)
    }
    leaks = leaking_columns(table, taken | copies | unfit, is_labelled)
    notes = [
        Note("leaking-column-dropped", f'"{table.names[place]}" {LEAK}, and is left out.')
        for place in leaks
    ]
    return guess_views(table, {*taken, *copies, *unfit, *leaks}), notes


def _places(table: Table, wanted: ViewColumns, dataset: Dataset, key: str) -> list[int]:
    if wanted.columns:
        return [table.find(column, key) for column in wanted.columns]
    if wanted.first and wanted.last:
        first, last = table.find(wanted.first, key), table.find(wanted.last, key)
        if first > last:
            raise InputError(f"dataset.{key}: `first` lies after `last`. Swap them.")
        return list(range(first, last + 1))
    others = {table.find(dataset.id, "id")} if dataset.id else set()
    if isinstance(dataset.label, int):
        raise InputError(
            f"dataset.{key}: say which columns to take, as the labels may be among them."
        )
    others.update(table.matches(dataset.label or "label"))
    others.update(table.matches(dataset.part) if isinstance(dataset.part, str) else ())
    return [place for place in range(table.n_own) if place not in others]


def _values(table: Table, places: list[int], dataset: Dataset, key: str, *, is_text: bool) -> Any:
    is_number = [not is_text and holds_numbers(table.columns[place]) for place in places]
    if places and all(is_number):
        return np.column_stack([numbers_in(table, place, dataset) for place in places])
    filled = [
        p for p, n in zip(places, is_number, strict=True) if n and any(map(tidy, table.columns[p]))
    ]
    if filled or not places:
        text = [table.names[p] for p, n in zip(places, is_number, strict=True) if not n]
        raise InputError(
            f"dataset.{key} must hold either numbers or text. These columns are text: {', '.join(text[:5])}."
        )
    for place in places:
        _check_cells(table, place)
    cells = zip(*(table.columns[place] for place in places), strict=True)
    return ["\n".join(map(_text, row)) for row in cells]


def _text(cell: Any) -> str:
    if not isinstance(cell, str):
        return tidy(cell)
    return "" if cell[:1] == "#" and cell.lower() in ERROR_VALUES else cell


def _check_cells(table: Table, place: int) -> None:
    for row, cell in enumerate(table.columns[place]):
        if isinstance(cell, str) and len(cell) > limits.MAX_FIELD_CHARACTERS:
            raise InputError(
                f"{table.place(row)} has more than {limits.MAX_FIELD_CHARACTERS:,} characters in a field, the limit."
            )


def _matching_rows(table: Table, other: Table, dataset: Dataset) -> Sequence[int]:
    """For each row of `table`, that of `other`."""
    if other.names == [ARRAY] and len(other.places) != len(table.places):
        raise InputError(
            f"it has {len(other.places):,} rows, and dataset.source has {len(table.places):,}."
        )
    if dataset.id is None or other.names == [ARRAY]:
        if table.matches("id") and other.matches("id"):
            raise InputError(
                'both files have an id column. Set dataset.id = "id" to join them by it.'
            )
        if len(other.places) != len(table.places):
            raise InputError(
                f"it has {len(other.places):,} rows, and dataset.source has {len(table.places):,}. "
                "Set dataset.id to the column that joins them."
            )
        return range(len(table.places))
    ours, theirs = (_rows_by_id(own, own.find(dataset.id, "id")) for own in (table, other))
    if unmatched := sorted(ours.keys() ^ theirs.keys()):
        raise InputError(
            f'dataset.id: {len(unmatched):,} ids, such as "{unmatched[0]}", are in only one of this '
            "file and dataset.source. Add or remove those rows."
        )
    return [theirs[id_] for id_ in ours]


def _rows_by_id(table: Table, place: int) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, id_ in enumerate(map(identity, table.columns[place])):
        if rows.setdefault(id_, row) != row:
            raise InputError(
                f'dataset.id: "{id_}" is at both {table.place(rows[id_])} and {table.place(row)}. Ids must be unique.'
            )
    return rows
