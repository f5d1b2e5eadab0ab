"""Sets several files, or the parts of one, below each other."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import identity, tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.official_splits import part_in
from cotrain_corpus.tables.column_roles import holds_text
from cotrain_corpus.tables.label_column import likeliest_labels
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.table import Table

FILE = "file name"  # a column that offers each file's name as its rows' class
MOST_KINDS = 3  # of headers that are tried as the one for all


def stacked(tables: Mapping[str, Table]) -> Table:
    """In the columns of the one that has the labels. The others are blank in those that they lack."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    main, matched = _main(tables)
    columns: list[list[Any]] = [[] for _ in range(main.n_own)]
    notes = [note.about(name) for name, table in tables.items() for note in table.notes]
    lacking: dict[str, str] = {}
    files = []
    for name, table in tables.items():
        theirs = matched[name]
        if extra := [
            own for n, own in enumerate(table.names[: table.n_own]) if n not in theirs.values()
        ]:
            notes.append(
                Note("extra-columns", f"{name} also has {', '.join(extra[:8])}, which is not used.")
            )
        for place, column in enumerate(columns):
            column.extend(
                table.columns[theirs[place]] if place in theirs else [None] * len(table.places)
            )
        if missing := [
            own for place, own in enumerate(main.names[: main.n_own]) if place not in theirs
        ]:
            lacking |= dict.fromkeys(missing, name)
            notes.append(
                Note(
                    "missing-columns",
                    f"{name} lacks {', '.join(missing[:8])}: its {len(table.places):,} rows are blank there.",
                )
            )
        files += [name] * len(table.places)
    # A key goes into a spec, and so must hold for every file.
    settled = {
        key: value
        for key, value in main.settled.items()
        if key in ("label", "text") or all(own.settled.get(key) == value for own in tables.values())
    }
    parts = {name: part_in(name) for name in tables}
    whole = Table(
        main.names[: main.n_own],
        list(columns),
        [
            f"{name}, {own.place(row)}"
            for name, own in tables.items()
            for row in range(len(own.places))
        ],
        notes,
        settled,
        [parts[name] for name in files],
        main.saved_as if isinstance(main.saved_as, Dialect | pa.Schema) else None,
        ignored=main.ignored,
        class_names=main.class_names,
        lacking=lacking,
    )
    if any(own.class_names not in ({}, main.class_names) for own in tables.values()):
        raise InputError(
            "these files number their classes differently. Name those of one data set."
        )
    if None not in parts.values():
        return whole
    stems = {
        name: PurePosixPath(name).name.partition(".")[0] for name in tables if parts[name] is None
    }
    return whole.with_derived({FILE: [stems.get(name) for name in files]})


def _main(tables: Mapping[str, Table]) -> tuple[Table, dict[str, dict[int, int]]]:
    """The widest table that all can be matched to, and for each of them its columns by their places there."""
    kinds: dict[tuple[str, ...], str] = {}
    for name, table in tables.items():
        kinds.setdefault(tuple(table.names), name)
    refusals = []
    for main in sorted(kinds.values(), key=lambda name: -tables[name].n_own)[:MOST_KINDS]:
        try:
            return tables[main], {name: _matched(tables, name, main) for name in tables}
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _check_first_text(name: str, table: Table, main: Table) -> None:
    """Beside a file with a header, a first line of a word or two may be a header or a text."""
    first = tidy(table.columns[0][0])
    if (
        "header" in table.settled
        and "header" not in main.settled
        and len(first) < 20
        and len(first.split()) <= 2
    ):
        raise InputError(
            f'{name} begins with "{first}", which may be a header or a text. If it is a header, set '
            "dataset.header = true. If it is a text, put a header above it."
        )


def _matched(tables: Mapping[str, Table], name: str, main_name: str) -> dict[int, int]:
    table, main = tables[name], tables[main_name]
    names, theirs = (list(map(identity, own.names[: own.n_own])) for own in (main, table))
    if names == theirs:
        return {place: place for place in range(len(names))}
    texts = [n for n in range(len(names)) if holds_text(main.names[n], main.columns[n])]
    shared = {names.index(own): n for n, own in enumerate(theirs) if names.count(own) == 1}
    if len(theirs) == 1:
        _check_first_text(name, table, main)
    if "header" in table.settled:  # then the column that it lacks must be the label
        labels = [place for place in likeliest_labels(main, set()) if place < main.n_own]
        others = [place for place in range(len(names)) if place not in labels]
        is_alike = "header" in main.settled or len(theirs) == 1
        fits = is_alike and len(labels) == 1 and len(others) == len(theirs)
        shared = {place: n for n, place in enumerate(others)} if fits else {}
    if not shared and len(theirs) == len(texts) == 1 and holds_text(theirs[0], table.columns[0]):
        return {texts[0]: 0}
    if shared and texts and shared.keys().isdisjoint(texts):
        raise InputError(f'{name} has no column "{main.names[texts[0]]}". Name the files to read.')
    has_more = len(shared) < len(theirs)
    if not shared or (has_more and (not texts or likeliest_labels(table, set(shared.values())))):
        raise InputError(
            f"{name} ({', '.join(table.names[:8])}) and {main_name} ({', '.join(main.names[:8])}) "
            "have different columns, so they cannot be stacked. Name the files to read."
        )
    return shared
