"""Stacks the tables of several files, or of a data set's parts, into one.

The files need not have the same columns: `test.csv` often lacks the labels, or even a header. So one
of them is chosen as the main table, and the columns of the others are matched to its columns.
"""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, TypeAlias

import pyarrow as pa

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised, tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.official_splits import part_in_path
from cotrain_corpus.tables.column_roles import holds_text
from cotrain_corpus.tables.label_column import likeliest_labels
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.table import Table

# For each column of the main table that a file has, its index in that file
ColumnMatch: TypeAlias = dict[int, int]

FILE_NAME_COLUMN = "file name"  # a derived column, for data with a file for each class
MAX_MAIN_TABLES = 3  # how many tables with different headers are tried as the main one


def stacked(tables: Mapping[str, Table]) -> Table:
    """Return the rows of all these tables, which are given by the names of their files.

    The result has the columns of the main table. A file's rows are blank in those that it lacks.

    Raises:
        InputError: If the files' columns cannot be matched, or they number their classes differently.
    """
    if len(tables) == 1:
        return next(iter(tables.values()))
    main, matches = _choose_main_table(tables)
    if any(table.class_names not in ({}, main.class_names) for table in tables.values()):
        raise InputError(
            "these files number their classes differently. Name those of one data set."
        )

    columns: list[list[Any]] = [[] for _ in main.stored_names]
    places: list[str] = []
    parts: list[int | None] = []
    file_classes: list[str | None] = []
    lacking: dict[str, str] = {}
    notes = [note.about(file) for file, table in tables.items() for note in table.notes]
    for file, table in tables.items():
        match, part = matches[file], part_in_path(file)
        for column, cells in enumerate(columns):
            cells.extend(table.columns[match[column]] if column in match else [None] * table.n_rows)
        places += [f"{file}, {table.place(row)}" for row in range(table.n_rows)]
        parts += [part] * table.n_rows
        # A name that tells no part may tell a class, as `spam.csv` does.
        stem = PurePosixPath(file).name.partition(".")[0]
        file_classes += [stem if part is None else None] * table.n_rows

        missing = [name for column, name in enumerate(main.stored_names) if column not in match]
        lacking |= dict.fromkeys(missing, file)
        notes += _notes_on_columns(file, table, match, missing)

    whole = Table(
        main.stored_names,
        list(columns),
        places,
        notes=notes,
        inferred_keys=_shared_keys(main, list(tables.values())),
        parts=parts,
        saved_as=main.saved_as if isinstance(main.saved_as, Dialect | pa.Schema) else None,
        ignored=main.ignored,
        class_names=main.class_names,
        lacking=lacking,
    )
    if any(part_in_path(file) is None for file in tables):
        return whole.with_derived({FILE_NAME_COLUMN: file_classes})
    return whole


def _notes_on_columns(
    file: str, table: Table, match: ColumnMatch, missing: Sequence[str]
) -> list[Note]:
    notes = []
    extra = [name for column, name in enumerate(table.stored_names) if column not in match.values()]
    if extra:
        text = f"{file} also has {', '.join(extra[:8])}, which is not used."
        notes.append(Note("extra-columns", text))
    if missing:
        text = f"{file} lacks {', '.join(missing[:8])}: its {table.n_rows:,} rows are blank there."
        notes.append(Note("missing-columns", text))
    return notes


def _shared_keys(main: Table, tables: Sequence[Table]) -> dict[str, Any]:
    """Return the main table's inferred keys that hold for every file, as those of a spec must."""
    return {
        key: value
        for key, value in main.inferred_keys.items()
        if key in ("label", "text")
        or all(table.inferred_keys.get(key) == value for table in tables)
    }


def _choose_main_table(tables: Mapping[str, Table]) -> tuple[Table, dict[str, ColumnMatch]]:
    """Return the widest table that all can be matched to, and the match of each file."""
    file_by_header: dict[tuple[str, ...], str] = {}
    for file, table in tables.items():
        file_by_header.setdefault(tuple(table.names), file)
    widest_first = sorted(file_by_header.values(), key=lambda file: -tables[file].n_stored)
    errors = []
    for main_file in widest_first[:MAX_MAIN_TABLES]:
        main = tables[main_file]
        try:
            return main, {
                file: _match_columns(file, table, main_file, main) for file, table in tables.items()
            }
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _match_columns(file: str, table: Table, main_file: str, main: Table) -> ColumnMatch:
    """Return which column of `table` goes below each column of `main`, or raise InputError."""
    main_names = list(map(normalised, main.stored_names))
    names = list(map(normalised, table.stored_names))
    if names == main_names:
        return {column: column for column in range(main.n_stored)}
    if len(names) == 1:
        _check_first_line(file, table, main)

    if _lacks_header(table):
        match = _match_by_position(table, main)
    else:
        match = {
            main_names.index(name): column
            for column, name in enumerate(names)
            if main_names.count(name) == 1
        }
    text_columns = [
        column
        for column, name in enumerate(main.stored_names)
        if holds_text(name, main.columns[column])
    ]
    is_only_text = len(names) == 1 and holds_text(names[0], table.columns[0])
    if not match and is_only_text and len(text_columns) == 1:
        return {text_columns[0]: 0}
    if match and text_columns and match.keys().isdisjoint(text_columns):
        raise InputError(
            f'{file} has no column "{main.names[text_columns[0]]}". Name the files to read.'
        )
    # Unmatched columns are left out, which is safe only if they are neither features nor labels.
    would_lose_data = len(match) < len(names) and (
        not text_columns or bool(likeliest_labels(table, set(match.values())))
    )
    if not match or would_lose_data:
        raise InputError(
            f"{file} ({', '.join(table.names[:8])}) and {main_file} ({', '.join(main.names[:8])}) "
            "have different columns, so they cannot be stacked. Name the files to read."
        )
    return match


def _lacks_header(table: Table) -> bool:
    """Return True if the reader had to settle the key `header`, as for a file without one."""
    return "header" in table.inferred_keys


def _match_by_position(table: Table, main: Table) -> ColumnMatch:
    """Match a file without a header, if it has all the main table's columns but the labels."""
    labels = [column for column in likeliest_labels(main, set()) if column < main.n_stored]
    others = [column for column in range(main.n_stored) if column not in labels]
    order_is_known = _lacks_header(main) or table.n_stored == 1
    if order_is_known and len(labels) == 1 and len(others) == table.n_stored:
        return {main_column: column for column, main_column in enumerate(others)}
    return {}


def _check_first_line(file: str, table: Table, main: Table) -> None:
    """Raise InputError if the first text of a one-column file could be its header."""
    first = tidy(table.columns[0][0])
    could_be_a_name = len(first) < 20 and len(first.split()) <= 2
    if could_be_a_name and _lacks_header(table) and not _lacks_header(main):
        raise InputError(
            f'{file} begins with "{first}", which may be a header or a text. If it is a header, set '
            "dataset.header = true. If it is a text, put a header above it."
        )
