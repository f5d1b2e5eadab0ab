"""Sets several files, or the parts of one, below each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.parts import part_in
from cotrain_sweep.data.tables.label_column import rivals
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.errors import InputError

FILE = "file name"  # a column that offers each file's name as its rows' class


def stacked(tables: Mapping[str, Table]) -> Table:
    """One of them must have all the columns. The others are blank in those that they lack."""
    widest_name, widest = max(tables.items(), key=lambda own: own[1].n_own)
    if len(tables) == 1:
        return widest
    columns: list[list[Any]] = [[] for _ in range(widest.n_own)]
    notes = [f"{name}: {note}" for name, table in tables.items() for note in table.notes]
    lacking: dict[str, str] = {}
    files = []
    for name, table in tables.items():
        if (theirs := _matched(table, widest)) is None:
            raise InputError(
                f"{name} ({', '.join(table.names[:8])}) and {widest_name} ({', '.join(widest.names[:8])}) "
                "have different columns, so they cannot be stacked. Name the files to read."
            )
        for place, column in enumerate(columns):
            column.extend(theirs.get(place) or [None] * len(table.places))
        if missing := [
            own for place, own in enumerate(widest.names[: widest.n_own]) if place not in theirs
        ]:
            lacking |= dict.fromkeys(missing, name)
            notes.append(
                f"{name} lacks {', '.join(missing[:8])}: its {len(table.places):,} rows are blank there."
            )
        files += [name] * len(table.places)
    # A key goes into a spec, and so must hold for every file.
    settled = {
        key: value
        for key, value in widest.settled.items()
        if key in ("label", "text") or all(own.settled.get(key) == value for own in tables.values())
    }
    parts = {name: part_in(name) for name in tables}
    whole = Table(
        widest.names[: widest.n_own],
        list(columns),
        [
            f"{name}, {own.place(row)}"
            for name, own in tables.items()
            for row in range(len(own.places))
        ],
        notes,
        settled,
        [parts[name] for name in files],
        widest.encoding,
        class_names=widest.class_names,
        lacking=lacking,
    )
    if any(own.class_names not in ({}, widest.class_names) for own in tables.values()):
        raise InputError(
            "these files number their classes differently. Name those of one data set."
        )
    if None not in parts.values():
        return whole
    stems = {
        name: PurePosixPath(name).name.partition(".")[0] for name in tables if parts[name] is None
    }
    return _once_each(whole) or whole.with_derived({FILE: [stems.get(name) for name in files]})


def _matched(table: Table, widest: Table) -> dict[int, Sequence[Any]] | None:
    """Its columns, by their places in the widest. Without headers, the one it lacks must be the label."""
    names, theirs = (list(map(identity, own.names[: own.n_own])) for own in (widest, table))
    columns = [list(column) for column in table.columns[: table.n_own]]
    if names == theirs:
        return dict(enumerate(columns))
    if "header" in table.settled and ("header" in widest.settled or len(columns) == 1):
        labels = [place for place in rivals(widest, set()) if place < widest.n_own]
        others = [place for place in range(len(names)) if place not in labels[:1]]
        return (
            dict(zip(others, columns, strict=True))
            if len(labels) == 1 and len(others) == len(columns)
            else None
        )
    if len(set(theirs)) < len(theirs) or any(names.count(name) != 1 for name in theirs):
        return None
    return {names.index(name): column for name, column in zip(theirs, columns, strict=True)}


def _once_each(table: Table) -> Table | None:
    """doccano exports every text once for each of its users. None if this is no such export."""
    found = [table.matches(name) for name in ("id", "text", "label")]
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
