"""Makes a `Table` of the rows of a delimited file, a worksheet or a JSON array of arrays."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.readers.header import find_start, is_surely_a_header
from cotrain_corpus.readers.header_rows import find_extra_header_rows
from cotrain_corpus.readers.rows import Row, check_no_stray_cell, filled_width, is_blank
from cotrain_corpus.tables.saved_forms import Spelled, as_written
from cotrain_corpus.tables.table import Table


def table_from_rows(rows: list[Row], dataset: Dataset) -> Table:
    """Return the table in these rows, with a note for each guess and each line that is passed over."""
    rows = [row for row in rows if filled_width(row.cells)]
    if not rows:
        raise InputError("it is empty. Check the path, or export it again.")
    check_no_stray_cell(rows)
    n_titles, has_header = find_start(rows, dataset)
    titles, rows = rows[:n_titles], rows[n_titles:]
    table = _with_header(rows, dataset) if has_header else _without_header(rows, dataset)
    title_notes = [
        Note("title-row", f'Line {line} is taken for a title: "{tidy(cells[0])[:60]}".')
        for line, cells in titles
    ]
    table.notes = [*title_notes, *table.notes]
    table.outside = [*_texts(titles), *table.outside]
    return table


def _with_header(rows: list[Row], dataset: Dataset) -> Table:
    header, *body = rows
    extra = find_extra_header_rows(header, body, dataset)
    extra_rows, body = body[: extra.n_rows], body[extra.n_rows :]
    notes = [
        Note("extra-header-row", f"Line {row.line} is taken for a part of the header.")
        for row in extra_rows
    ]
    if dataset.header is None and body and not is_surely_a_header(header, body[0], dataset):
        message = f"Line {header.line} is taken for the header. If it is data, set header = false."
        notes.append(Note("guessed-header", message))
    if repeat := next((row for row in body if row.cells == header.cells), None):
        message = f"The header comes again, and is passed over, at line {repeat.line}."
        notes.append(Note("repeated-header", message))
        body = [row for row in body if row.cells != header.cells]

    n_columns = _n_filled_columns(rows, at_most=len(header.cells))
    if dataset.columns and len(dataset.columns) != n_columns:
        raise _wrong_number_of_names(dataset.columns, n_columns)
    names = dataset.columns or [_column_name(cell) for cell in header.cells[:n_columns]]

    table = _fill_columns(names, body, notes)
    table.header_line = header.line
    table.outside = _texts(extra_rows)
    table.ignored = [name for column, name in enumerate(names) if column in extra.ignored_columns]
    if extra.label_column is not None:
        table.inferred_keys["label"] = names[extra.label_column]
    return table


def _without_header(rows: list[Row], dataset: Dataset) -> Table:
    # Blank fields count here, since the last column may be the labels, and mostly empty.
    usual_n_fields = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    n_columns = _n_filled_columns(rows, at_most=usual_n_fields)
    if dataset.columns and len(dataset.columns) > max(n_columns, len(rows[0].cells)):
        raise _wrong_number_of_names(dataset.columns, n_columns)
    names = dataset.columns or [f"column {number}" for number in range(1, n_columns + 1)]
    notes = []
    if dataset.header is None and not dataset.columns:
        message = f"Line {rows[0].line} is taken for data. If it is a header, set header = true."
        notes.append(Note("guessed-no-header", message))

    table = _fill_columns(names, rows, notes)
    table.inferred_keys["header"] = False
    return table


def _fill_columns(names: list[str], body: list[Row], notes: list[Note]) -> Table:
    """Return the table of these rows. Short rows are padded with None, and long ones are refused."""
    if not body:
        raise InputError("it has a header, but no rows.")
    n_columns = len(names)
    for line, cells in body:
        if len(cells) > n_columns and filled_width(cells) > n_columns:
            raise InputError(
                f"line {line} has {filled_width(cells)} fields, but there are {n_columns} columns. Put "
                "that field in quotes, or set dataset.separator, dataset.quote or dataset.header."
            )
    if short_lines := [line for line, cells in body if len(cells) < n_columns]:
        message = (
            f"{len(short_lines):,} rows, the first at line {short_lines[0]}, have too few fields; the "
            "rest count as blank. Is a line break in a field without quotes?"
        )
        notes = [*notes, Note("short-rows", message)]
    columns: list[Sequence[Any]] = list(zip_longest(*(row.cells[:n_columns] for row in body)))
    columns += [[None] * len(body) for _ in range(n_columns - len(columns))]
    return Table(list(names), columns, [row.line for row in body], notes)


def _n_filled_columns(rows: list[Row], at_most: int) -> int:
    """Return the number of columns, without those at the end that are blank in every row."""
    return min(max(filled_width(row.cells) for row in rows), at_most)


def _column_name(cell: Any) -> str:
    return Spelled.of(tidy(cell), as_written(cell)) if isinstance(cell, str) else tidy(cell)


def _wrong_number_of_names(names: list[str], n_columns: int) -> InputError:
    return InputError(f"dataset.columns has {len(names)} names for {n_columns} columns.")


def _texts(rows: list[Row]) -> list[str]:
    return [tidy(cell) for row in rows for cell in row.cells if not is_blank(cell)]
