"""Sets several files, or the parts of one, below each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.parts import part_in
from cotrain_sweep.data.tables.guessing import holds_text
from cotrain_sweep.data.tables.label_column import rivals
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.errors import InputError

FILE = "file name"  # a column that offers each file's name as its rows' class
MOST_KINDS = 3  # of headers that are tried as the one for all


def stacked(tables: Mapping[str, Table]) -> Table:
    """In the columns of the one that has the labels. The others are blank in those that they lack."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    main, matched = _main(tables)
    columns: list[list[Any]] = [[] for _ in range(main.n_own)]
    notes = [f"{name}: {note}" for name, table in tables.items() for note in table.notes]
    lacking: dict[str, str] = {}
    files = []
    for name, table in tables.items():
        theirs = matched[name]
        if extra := [
            own for n, own in enumerate(table.names[: table.n_own]) if n not in theirs.values()
        ]:
            notes.append(f"{name} also has {', '.join(extra[:8])}, which is not used.")
        for place, column in enumerate(columns):
            column.extend(
                table.columns[theirs[place]] if place in theirs else [None] * len(table.places)
            )
        if missing := [
            own for place, own in enumerate(main.names[: main.n_own]) if place not in theirs
        ]:
            lacking |= dict.fromkeys(missing, name)
            notes.append(
                f"{name} lacks {', '.join(missing[:8])}: its {len(table.places):,} rows are blank there."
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
        main.encoding,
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
    return _once_each(whole) or whole.with_derived({FILE: [stems.get(name) for name in files]})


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


def _matched(tables: Mapping[str, Table], name: str, main_name: str) -> dict[int, int]:
    table, main = tables[name], tables[main_name]
    names, theirs = (list(map(identity, own.names[: own.n_own])) for own in (main, table))
    if names == theirs:
        return {place: place for place in range(len(names))}
    texts = [n for n in range(len(names)) if holds_text(main.names[n], main.columns[n])]
    shared = {names.index(own): n for n, own in enumerate(theirs) if names.count(own) == 1}
    if "header" in table.settled:  # then the column that it lacks must be the label
        labels = [place for place in rivals(main, set()) if place < main.n_own]
        others = [place for place in range(len(names)) if place not in labels]
        is_alike = "header" in main.settled or len(theirs) == 1
        fits = is_alike and len(labels) == 1 and len(others) == len(theirs)
        shared = {place: n for n, place in enumerate(others)} if fits else {}
    if not shared and len(theirs) == len(texts) == 1 and holds_text(theirs[0], table.columns[0]):
        return {texts[0]: 0}
    if shared and texts and shared.keys().isdisjoint(texts):
        raise InputError(f'{name} has no column "{main.names[texts[0]]}". Name the files to read.')
    has_more = len(shared) < len(theirs)
    if not shared or (has_more and (not texts or rivals(table, set(shared.values())))):
        raise InputError(
            f"{name} ({', '.join(table.names[:8])}) and {main_name} ({', '.join(main.names[:8])}) "
            "have different columns, so they cannot be stacked. Name the files to read."
        )
    return shared


def _once_each(table: Table) -> Table | None:
    """doccano exports every text once for each of its users. None if this is no such export."""
    found = [
        table.matches("id"),
        table.matches("text") or table.matches("data"),
        table.matches("label"),
    ]
    if not all(found):
        return None
    ids, texts, labels = (table.columns[places[0]] for places in found)
    copies = defaultdict(list)
    for row, id_ in enumerate(map(identity, ids)):
        copies[id_].append(row)
    if len(copies) == len(ids) or any(
        texts[row] != texts[own[0]] for own in copies.values() for row in own
    ):
        return None
    given = [
        [row for row in own if identity(labels[row]) not in ("", "[]")] for own in copies.values()
    ]
    differ = [len({identity(labels[row]) for row in own}) > 1 for own in given]
    kept = [(own or rows)[0] for own, rows in zip(given, copies.values(), strict=True)]
    columns: list[Sequence[Any]] = [[column[row] for row in kept] for column in table.columns]
    columns[found[2][0]] = [
        None if own else labels[row] for row, own in zip(kept, differ, strict=True)
    ]
    notes = [
        *table.notes,
        f"The files repeat ids with their texts, so {len(ids):,} rows count as {len(kept):,}.",
    ]
    if any(differ):
        where = table.place(kept[differ.index(True)])
        notes.append(
            f"Warning: {sum(differ):,} rows have several labels and are unlabelled, the first at {where}."
        )
    return replace(
        table, columns=columns, places=[table.places[row] for row in kept], notes=notes, parts=()
    )
