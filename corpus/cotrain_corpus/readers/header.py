"""Makes a table of the rows of a text file or a worksheet: finds the header, and what lies above."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import identity, tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import LABEL_NAMES, TEXT_NAMES, Dataset
from cotrain_corpus.readers.header_rows import HeaderRows, Row, further_header_rows
from cotrain_corpus.tables.column_roles import UNSPACED, counts_rows
from cotrain_corpus.tables.numbers import MISSING
from cotrain_corpus.tables.saved_forms import Spelled, as_written
from cotrain_corpus.tables.table import Table, is_a_number

SEARCHED_ROWS, SAMPLE_ROWS = 30, 2000
WIDEST_GAP, SPREADSHEET_COLUMNS = 100, 16_384
NUMBER = re.compile(r"[-+]?[\d.,]*\d[.,]?(e[-+]?\d+)?", re.IGNORECASE)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def width(cells: Sequence[Any]) -> int:
    """Without empty cells at the end."""
    size = len(cells)
    while size and is_blank(cells[size - 1]):
        size -= 1
    return size


def table_of(rows: list[Row], dataset: Dataset) -> Table:
    rows = [row for row in rows if width(row[1])]
    if not rows:
        raise InputError("it is empty. Check the path, or export it again.")
    check_no_stray_cell(rows)
    start, has_header = _start(rows, dataset)
    if dataset.header is None and (
        line := _row_among(rows[:start], rows[start + 1 : start + SAMPLE_ROWS])
    ):
        raise InputError(
            f"line {line} looks like a row, but lies above line {rows[start][0]}, where the table seems to "
            "begin. Set dataset.header to the header's line, or to false."
        )
    notes = [
        Note("title-row", f'Line {line} is taken for a title: "{tidy(cells[0])[:60]}".')
        for line, cells in rows[:start]
    ]
    body, outside = rows[start + has_header :], rows[:start]
    roles = HeaderRows()
    if has_header:
        roles = further_header_rows(rows[start], body, dataset)
        outside, body = outside + body[: roles.n_rows], body[roles.n_rows :]
        notes += [
            Note("extra-header-row", f"Line {line} is taken for a part of the header.")
            for line, _ in outside[start:]
        ]
        header = rows[start][1]
        used = max(min(width(cells), len(header)) for _, cells in rows[start:])
        names = [
            Spelled.of(tidy(cell), as_written(cell)) if isinstance(cell, str) else tidy(cell)
            for cell in header[:used]
        ]
        if dataset.header is None and body and not _is_telling(header, body[0][1], dataset):
            notes.append(
                Note(
                    "guessed-header",
                    f"Line {rows[start][0]} is taken for the header. If it is data, set header = false.",
                )
            )
        repeats = [line for line, cells in body if cells == header]
        if repeats:
            notes.append(
                Note(
                    "repeated-header",
                    f"The header comes again, and is passed over, at line {repeats[0]}.",
                )
            )
            body = [row for row in body if row[1] != header]
    else:
        names = [f"column {n}" for n in range(1, _usual_width(body) + 1)]
        if dataset.header is None and not dataset.columns:
            notes.append(
                Note(
                    "guessed-no-header",
                    f"Line {body[0][0]} is taken for data. If it is a header, set header = true.",
                )
            )
    if dataset.columns:
        if len(dataset.columns) != len(names) and (
            has_header or len(dataset.columns) > len(body[0][1])
        ):
            raise InputError(
                f"dataset.columns has {len(dataset.columns)} names for {len(names)} columns."
            )
        names = list(dataset.columns)
    if not body:
        raise InputError("it has a header, but no rows.")
    for line, cells in body:
        if len(cells) > len(names) and width(cells) > len(names):
            raise InputError(
                f"line {line} has {width(cells)} fields, but there are {len(names)} columns. Put "
                "that field in quotes, or set dataset.separator, dataset.quote or dataset.header."
            )
    if short := [line for line, cells in body if len(cells) < len(names)]:
        notes.append(
            Note(
                "short-rows",
                f"{len(short):,} rows, the first at line {short[0]}, have too few fields; the rest count "
                "as blank. Is a line break in a field without quotes?",
            )
        )
    columns: list[Sequence[Any]] = list(zip_longest(*(cells[: len(names)] for _, cells in body)))
    columns += [[None] * len(body)] * (len(names) - len(columns))
    settled: dict[str, Any] = {} if has_header else {"header": False}
    return Table(
        names,
        columns,
        [line for line, _ in body],
        notes,
        settled | ({} if roles.label is None else {"label": names[roles.label]}),
        outside=[tidy(cell) for _, cells in outside for cell in cells if not is_blank(cell)],
        header_line=rows[start][0] if has_header else None,
        ignored=[name for place, name in enumerate(names) if place in roles.ignored],
    )


def check_no_stray_cell(rows: Sequence[Row]) -> None:
    """Refuse a cell far to the right of the table, which would give it thousands of columns."""
    wide = [row for row in rows if len(row[1]) > WIDEST_GAP]
    if not wide:
        return
    last = max(wide, key=lambda row: width(row[1]))
    end = width(last[1]) - 1
    gap = slice(max(end - WIDEST_GAP, 0), end)
    if end > WIDEST_GAP and not any(width(cells[gap]) for _, cells in wide):
        from openpyxl.utils import get_column_letter

        column = get_column_letter(end + 1) if end < SPREADSHEET_COLUMNS else f"{end + 1} of line "
        raise InputError(
            f'the cell {column}{last[0]} holds "{tidy(last[1][end])[:40]}", with more than '
            f"{WIDEST_GAP} empty columns before it. Delete it, or move it next to the table."
        )


def with_row_names(rows: list[Row], dataset: Dataset) -> list[Row]:
    """R leaves the column of row names out of the header. Give that column an empty name."""
    if dataset.header is False or dataset.columns or len(rows) < 3:
        return rows
    n_fields = len(rows[-1][1])
    start = max((n for n, (_, cells) in enumerate(rows) if len(cells) != n_fields), default=0)
    (line, header), body = rows[start], rows[start + 1 :]
    has_row_names = (
        len(header) == n_fields - 1
        and start < SEARCHED_ROWS
        and 1 < width(header) == max(width(cells) for _, cells in body) - 1
        and len({cells[0] for _, cells in body}) == len(body) > 1
        and not any(_is_long(cells[0]) for _, cells in body[:SEARCHED_ROWS])
    )
    completed = ["", *header]
    if not has_row_names or not _is_header(completed, body[:SAMPLE_ROWS]):
        return rows
    below = body[0][1]
    is_a_title = (
        any(map(_is_long, header)) and not counts_rows([cells[0] for _, cells in body])
    ) or (_is_telling(below, body[1][1], dataset) and not any(map(NUMBER.fullmatch, below)))
    return rows if is_a_title else [*rows[:start], (line, completed), *body]


def _is_telling(header: Sequence[Any], first: Sequence[Any], dataset: Dataset) -> bool:
    """Whether it cannot be a row. One whose class comes only once may look like a header."""
    given = {identity(own) for own in dataset.column_names if not is_a_number(identity(own))}
    names = list(map(identity, header))
    names_numbers = any(
        NUMBER.fullmatch(identity(cell)) and not NUMBER.fullmatch(name)
        for name, cell in zip(names, first, strict=False)
    )
    is_known = not {*LABEL_NAMES, *TEXT_NAMES, *given}.isdisjoint(names)
    return is_known or (names_numbers and not any(map(_is_long, names)))


def _row_among(titles: list[Row], body: list[Row]) -> int | None:
    """A title does not fill a row with a class, or another value that comes again below it."""
    for line, cells in titles:
        is_full = (
            body and len(cells) >= len(body[0][1]) and sum(not is_blank(own) for own in cells) > 1
        )
        if is_full and any(_recurs(place, cells, body) for place in range(len(cells))):
            return line
    return None


def _recurs(place: int, cells: Sequence[Any], below: list[Row]) -> bool:
    name = identity(cells[place])
    return bool(name) and any(
        place < len(row) and identity(row[place]) == name and row != cells for _, row in below
    )


def _usual_width(rows: list[Row]) -> int:
    """The full width, even if the last column (a label, say) is mostly empty."""
    fields = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    return max(min(width(cells), fields) for _, cells in rows)


def _start(rows: list[Row], dataset: Dataset) -> tuple[int, bool]:
    """The first row that belongs to the table, and whether it is a header."""
    if dataset.header is False:
        return 0, False
    if dataset.header is not None and dataset.header is not True:
        for start, (line, _) in enumerate(rows):
            if line == dataset.header:
                return start, True
        raise InputError(f"dataset.header = {dataset.header}, but that line is empty or missing.")
    n_columns = max(len(cells) for _, cells in rows[:SEARCHED_ROWS])
    given = [identity(own) for own in dataset.columns or dataset.column_names]
    named = {own for own in given if not (is_a_number(own) and 0 < abs(int(own)) <= n_columns)}
    if [identity(own) for own in rows[0][1] if not is_blank(own)] == list(
        map(str, range(n_columns))
    ) and given:
        return 0, True  # pandas numbers columns that have no names
    for wanted in filter(
        None, (named, named - {identity(dataset.label)})
    ):  # a file may lack the labels
        for start, (_, cells) in enumerate(rows[:SEARCHED_ROWS]):
            below, names = rows[start + 1 : start + SAMPLE_ROWS], list(map(identity, cells))
            is_a_value = wanted <= set(names) and all(
                _recurs(names.index(own), cells, below) for own in wanted
            )
            if wanted <= set(names) and (not is_a_value or _is_header(cells, below)):
                return start, True
    if n_columns == 1:
        return 0, bool(dataset.header) or identity(rows[0][1][0]) in TEXT_NAMES
    if dataset.columns and dataset.header is None:
        return 0, False
    usual = Counter(width(cells) for _, cells in rows[:SAMPLE_ROWS]).most_common(1)[0][0]
    filled = [
        start
        for start, (_, cells) in enumerate(rows[:SEARCHED_ROWS])
        if width(cells) >= usual and sum(not is_blank(cell) for cell in cells) > max(usual / 2, 1)
    ]
    # A title can fill a row too, so a row that names a label column goes first.
    naming = [start for start in filled if set(map(identity, rows[start][1])) & set(LABEL_NAMES)]
    for start in naming[:1] + filled[:1]:
        below = rows[start + 1 : start + SAMPLE_ROWS]
        if _is_header(rows[start][1], below) or (dataset.header and start == filled[0]):
            return start, True
    if filled and all(len(above) < usual for _, above in rows[: filled[0]]):
        # Where short rows come again, they are those without a label.
        return (
            0 if any(len(cells) < usual for _, cells in rows[filled[0] :]) else filled[0]
        ), False
    if filled and all(
        _is_padded_title(above, rows[filled[0] : SAMPLE_ROWS]) for _, above in rows[: filled[0]]
    ):
        return filled[0], False
    return 0, bool(dataset.header)


def _is_padded_title(cells: Sequence[Any], below: list[Row]) -> bool:
    """Alone in its row and no class of the column below it; or Excel's hint at the separator."""
    column = {identity(row[0]) for _, row in below}
    name = identity(cells[0])
    is_no_class = name not in column and len(column) <= len(below) / 10
    return width(cells) == 1 and (name == "sep=" or is_no_class)


def _is_long(text: str) -> bool:
    return len(text.split()) + len(UNSPACED.findall(text)) / 3 > 4


def _is_header(cells: Sequence[Any], below: list[Row]) -> bool:
    looks_like_data = is_no_class = has_a_text = False
    for place, name in enumerate(map(identity, cells)):
        column = {identity(row[place]) for _, row in below if place < len(row) and row != cells} - {
            ""
        }
        is_number = bool(NUMBER.fullmatch(name))
        all_numbers = bool(column) and all(map(NUMBER.fullmatch, column))
        is_a_name = name in LABEL_NAMES + TEXT_NAMES or (
            all_numbers and not is_number and name not in MISSING
        )
        is_new = bool(name) and name not in column
        if is_new and is_a_name:
            return True
        is_no_class |= is_new and not is_number and 1 < len(column) <= len(below) / 10
        is_long = _is_long(name)
        # A survey has its questions for a header.
        asks = name.endswith(("?", ":")) and 2 * sum(own[-1] == name[-1] for own in column) < len(
            column
        )
        has_a_text |= is_long and not asks and len(column) > len(below) / 10
        looks_like_data |= name in column or is_number or is_long
    return (is_no_class and not has_a_text) or not looks_like_data
