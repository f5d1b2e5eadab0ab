"""Finds where a table starts among a file's rows, and whether it starts with a header.

The key `header` settles both. Without it, the header is the row that has the columns which the spec
names. Failing that, the table starts at its first full row, and `_looks_like_a_header` judges that
row by the cells below it. Any rows above the start are titles.
"""

import re
from collections import Counter
from typing import NamedTuple

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised
from cotrain_corpus.dataset import LABEL_NAMES, TEXT_NAMES, Dataset
from cotrain_corpus.readers.rows import Row, filled_width, is_blank
from cotrain_corpus.tables.column_roles import UNSPACED, holds_row_numbers
from cotrain_corpus.tables.numbers import MISSING_VALUES
from cotrain_corpus.tables.table import is_whole_number

SEARCHED_ROWS = 30  # the header is among the first so many rows
SAMPLE_ROWS = 2000  # a row is compared with so many below it
ROWS_PER_CLASS = 10  # a column whose values come this often, on average, holds classes
MOST_WORDS_IN_A_NAME = 4
CHARACTERS_PER_WORD = 3  # in a script without spaces
USUAL_NAMES = frozenset(LABEL_NAMES + TEXT_NAMES)
NUMBER = re.compile(r"[-+]?[\d.,]*\d[.,]?(e[-+]?\d+)?", re.IGNORECASE)


class Start(NamedTuple):
    """Where a table starts: the number of rows above it, and whether its first row is a header."""

    n_titles: int
    has_header: bool


class _Heading(NamedTuple):
    """A cell of a possible header, and the column below it. All are spelled as `normalised` gives."""

    name: str
    values: set[str]  # those that are not blank
    n_rows: int

    @property
    def is_new(self) -> bool:
        return bool(self.name) and self.name not in self.values

    @property
    def is_above_few_values(self) -> bool:
        return len(self.values) <= self.n_rows / ROWS_PER_CLASS

    @property
    def is_word_above_numbers(self) -> bool:
        is_word = not _is_number(self.name) and self.name not in MISSING_VALUES
        return is_word and bool(self.values) and all(map(_is_number, self.values))

    @property
    def is_word_above_classes(self) -> bool:
        is_new_word = self.is_new and not _is_number(self.name)
        return is_new_word and len(self.values) > 1 and self.is_above_few_values

    @property
    def is_text_above_texts(self) -> bool:
        """Return True for a long text above varied ones, unless it is a survey's question."""
        n_ending_alike = sum(value[-1:] == self.name[-1:] for value in self.values)
        is_question = self.name.endswith(("?", ":")) and n_ending_alike < len(self.values) / 2
        return _is_long(self.name) and not is_question and not self.is_above_few_values

    @property
    def could_be_a_value(self) -> bool:
        return self.name in self.values or _is_number(self.name) or _is_long(self.name)


def find_start(rows: list[Row], dataset: Dataset) -> Start:
    """Return where the table starts among `rows`, none of which is blank."""
    if dataset.header is False:
        return Start(0, has_header=False)
    if dataset.header is not None and dataset.header is not True:
        return Start(_index_of_line(rows, dataset.header), has_header=True)
    start = _guess_start(rows, dataset)
    if dataset.header is None:
        _check_titles_are_no_data(rows, start.n_titles)
    return start


def is_surely_a_header(row: Row, next_row: Row, dataset: Dataset) -> bool:
    """Return True if the row has a usual name or one from the spec, or short words above numbers.

    Any other header could also be a row whose class comes only once.
    """
    names = [normalised(cell) for cell in row.cells]
    spec_names = {
        name for name in map(normalised, dataset.column_names) if not is_whole_number(name)
    }
    if (USUAL_NAMES | spec_names).intersection(names):
        return True
    has_word_above_number = any(
        _is_number(normalised(cell)) and not _is_number(name)
        for name, cell in zip(names, next_row.cells, strict=False)
    )
    return has_word_above_number and not any(map(_is_long, names))


def add_row_name_column(rows: list[Row], dataset: Dataset) -> list[Row]:
    """Return the rows with an empty name added to the header, if R left out that of its row names.

    Such a header is one field short of every row below it, and these begin with distinct names.
    """
    if dataset.header is False or dataset.columns or not rows:
        return rows
    n_fields = len(rows[-1].cells)
    odd_rows = [index for index, row in enumerate(rows) if len(row.cells) != n_fields]
    if not odd_rows or odd_rows[-1] >= SEARCHED_ROWS:
        return rows
    titles, header, body = rows[: odd_rows[-1]], rows[odd_rows[-1]], rows[odd_rows[-1] + 1 :]
    completed = Row(header.line, ["", *header.cells])
    if (
        _is_one_field_short(header, body)
        and _begin_with_row_names(body)
        and _looks_like_a_header(completed, body[:SAMPLE_ROWS])
        and not _is_a_title_with_separators(header, body, dataset)
    ):
        return [*titles, completed, *body]
    return rows


def _is_one_field_short(header: Row, body: list[Row]) -> bool:
    n_names = filled_width(header.cells)
    return (
        n_names > 1
        and len(header.cells) + 1 == len(body[0].cells)
        and n_names + 1 == max(filled_width(row.cells) for row in body)
    )


def _begin_with_row_names(body: list[Row]) -> bool:
    names = [row.cells[0] for row in body]
    return len(set(names)) == len(names) > 1 and not any(map(_is_long, names[:SEARCHED_ROWS]))


def _is_a_title_with_separators(row: Row, below: list[Row], dataset: Dataset) -> bool:
    """Return True if the real header follows the row, or it is prose above rows without numbers."""
    has_numbers = any(map(_is_number, below[0].cells))
    if not has_numbers and is_surely_a_header(below[0], below[1], dataset):
        return True
    return any(map(_is_long, row.cells)) and not holds_row_numbers([cells[0] for _, cells in below])


def _index_of_line(rows: list[Row], line: int) -> int:
    for index, row in enumerate(rows):
        if row.line == line:
            return index
    raise InputError(f"dataset.header = {line}, but that line is empty or missing.")


def _guess_start(rows: list[Row], dataset: Dataset) -> Start:
    must_have_header = dataset.header is True
    n_columns = max(len(row.cells) for row in rows[:SEARCHED_ROWS])
    if (index := _find_named_columns(rows, dataset, n_columns)) is not None:
        return Start(index, has_header=True)
    if n_columns == 1:
        return Start(0, has_header=must_have_header or normalised(rows[0].cells[0]) in TEXT_NAMES)
    if dataset.columns and not must_have_header:
        return Start(0, has_header=False)

    usual_width = Counter(filled_width(row.cells) for row in rows[:SAMPLE_ROWS]).most_common(1)[0][
        0
    ]
    full_rows = [
        index for index, row in enumerate(rows[:SEARCHED_ROWS]) if _is_full(row, usual_width)
    ]
    if not full_rows:
        return Start(0, has_header=must_have_header)
    # A title can fill a row too, so a row that has a label column's name goes first.
    naming_a_label = [index for index in full_rows if _spellings(rows[index]) & set(LABEL_NAMES)]
    first_full = full_rows[0]
    for index in (*naming_a_label[:1], first_full):
        is_forced = must_have_header and index == first_full
        if is_forced or _looks_like_a_header(rows[index], _sample_below(rows, index)):
            return Start(index, has_header=True)
    has_titles = _are_titles(rows[:first_full], rows[first_full:], usual_width)
    return Start(first_full if has_titles else 0, has_header=False)


def _find_named_columns(rows: list[Row], dataset: Dataset, n_columns: int) -> int | None:
    """Return the index of the row that has the names which the spec gives to columns, if any."""
    references = [normalised(name) for name in dataset.columns or dataset.column_names]
    first_row = [normalised(cell) for cell in rows[0].cells if not is_blank(cell)]
    if references and first_row == [str(number) for number in range(n_columns)]:
        return 0  # pandas numbers the columns that have no names
    names = {
        reference
        for reference in references
        if not (is_whole_number(reference) and 0 < abs(int(reference)) <= n_columns)
    }
    # A file of unlabelled rows may lack the label column.
    for wanted in (names, names - {normalised(dataset.label)}):
        for index, row in enumerate(rows[:SEARCHED_ROWS]):
            if wanted and _has_names(row, wanted, _sample_below(rows, index)):
                return index
    return None


def _has_names(row: Row, names: set[str], below: list[Row]) -> bool:
    """Return True if the row has all the names, and not just as values that others have too."""
    cells = [normalised(cell) for cell in row.cells]
    if not names.issubset(cells):
        return False
    are_values = all(_recurs(row, cells.index(name), below) for name in names)
    return not are_values or _looks_like_a_header(row, below)


def _looks_like_a_header(row: Row, below: list[Row]) -> bool:
    """Return True if the row's cells look like names for the columns below. The first sign decides."""
    headings = [
        _Heading(normalised(cell), set(_column_below(row, column, below)) - {""}, len(below))
        for column, cell in enumerate(row.cells)
    ]
    if any(heading.is_new and heading.name in USUAL_NAMES for heading in headings):
        return True
    if any(heading.is_word_above_numbers for heading in headings):
        return True
    if any(heading.is_text_above_texts for heading in headings):
        return False
    if any(heading.is_word_above_classes for heading in headings):
        return True
    return not any(heading.could_be_a_value for heading in headings)


def _are_titles(top_rows: list[Row], body: list[Row], usual_width: int) -> bool:
    """Return True if the partly filled rows on top of a file without a header are no data."""
    if all(len(row.cells) < usual_width for row in top_rows):
        # If short rows come further down too, they are the rows without a label.
        return all(len(row.cells) >= usual_width for row in body)
    return all(_is_padded_title(row, body[:SAMPLE_ROWS]) for row in top_rows)


def _is_padded_title(row: Row, body: list[Row]) -> bool:
    """Return True for a lone first cell that is no class of its column, or is Excel's `sep=`."""
    heading = _Heading(
        normalised(row.cells[0]), {normalised(cells[0]) for _, cells in body}, len(body)
    )
    is_no_class = heading.is_new and heading.is_above_few_values
    return filled_width(row.cells) == 1 and (is_no_class or heading.name == "sep=")


def _check_titles_are_no_data(rows: list[Row], n_titles: int) -> None:
    """Raise InputError if a supposed title fills a row, and shares a value with a row below it."""
    body = _sample_below(rows, n_titles)
    for title in rows[:n_titles]:
        is_full = bool(body) and len(title.cells) >= len(body[0].cells) and _n_filled(title) > 1
        if is_full and any(_recurs(title, column, body) for column in range(len(title.cells))):
            raise InputError(
                f"line {title.line} looks like a row, but lies above line {rows[n_titles].line}, where "
                "the table seems to begin. Set dataset.header to the header's line, or to false."
            )


def _is_full(row: Row, usual_width: int) -> bool:
    """Return True if the row reaches the usual width, and two or more and most of its cells are filled."""
    return filled_width(row.cells) >= usual_width and _n_filled(row) > max(usual_width / 2, 1)


def _n_filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _spellings(row: Row) -> set[str]:
    return {normalised(cell) for cell in row.cells}


def _sample_below(rows: list[Row], index: int) -> list[Row]:
    return rows[index + 1 : index + SAMPLE_ROWS]


def _column_below(row: Row, column: int, below: list[Row]) -> list[str]:
    """Return the cells below one of the row's, but for those in repeats of the whole row."""
    return [
        normalised(cells[column])
        for _, cells in below
        if column < len(cells) and cells != row.cells
    ]


def _recurs(row: Row, column: int, below: list[Row]) -> bool:
    value = normalised(row.cells[column])
    return bool(value) and value in _column_below(row, column, below)


def _is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def _is_long(text: str) -> bool:
    """Return True if the text has too many words for a column's name."""
    n_words = len(text.split()) + len(UNSPACED.findall(text)) / CHARACTERS_PER_WORD
    return n_words > MOST_WORDS_IN_A_NAME
