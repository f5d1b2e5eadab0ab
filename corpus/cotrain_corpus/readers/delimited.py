"""Delimited text, such as CSV and TSV: finds the separator and the quote mark, and splits the rows.

The standard library's `csv` does the parsing. Its `Sniffer` is not used, since titles and long
texts mislead it. `header.py` then makes a table of the rows.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised
from cotrain_core.common.notes import Note
from cotrain_corpus import limits
from cotrain_corpus.dataset import TEXT_NAMES, Dataset
from cotrain_corpus.encoding import (
    BYTE_ORDER_MARK,
    decode_as_written,
    detect_encoding,
    first_lines,
    with_newlines,
)
from cotrain_corpus.readers.fences import strip_fence
from cotrain_corpus.readers.files import Files
from cotrain_corpus.readers.header import add_row_name_column
from cotrain_corpus.readers.rows import Row, filled_width
from cotrain_corpus.readers.table_builder import table_from_rows
from cotrain_corpus.tables.saved_forms import Dialect, Spelled
from cotrain_corpus.tables.table import Table

SEPARATORS = ("\t", ";", ",", "|")  # in a tie the first wins: commas are common inside fields
ANY_SEPARATOR = re.compile(f"[{''.join(SEPARATORS)}]")
NO_SEPARATOR = "\x1f"  # a control character that texts do not hold, for a file of one column
NO_QUOTE = ""
CURLY_QUOTE = "\u201c"
SAMPLE_ROWS = 300
NEARLY_ALL = 0.9
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
R_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')  # `write.table` puts spaces between quoted names
MARKDOWN_RULE = re.compile(r"\A(?P<header>\s*[^\n]*\n)[ |:]*---[-|: ]*(?=\n)")


class _BrokenQuote(InputError):
    """The text cannot be parsed with this quote mark."""


def read_delimited(data: bytes, dataset: Dataset) -> Table:
    """Return the table in a delimited file, with the `Dialect` in which to write it back."""
    csv.field_size_limit(limits.MAX_FIELD_CHARACTERS)
    encoding = dataset.encoding or detect_encoding(data)
    written_text = decode_as_written(data, encoding)
    text, fence_notes = strip_fence(with_newlines(written_text))
    separator = dataset.separator or _detect_separator(text)
    if separator == "|":
        text = MARKDOWN_RULE.sub(r"\g<header>", text, count=1)
    if dataset.quote is None and _has_backslashed_quotes(text, separator):
        text, written_text = text.replace('\\"', '""'), written_text.replace('\\"', '""')
    quote = _detect_quote(text, separator) if dataset.quote is None else dataset.quote

    rows = list(_parse(text, separator, quote))
    rows = _with_spellings(rows, written_text, separator, quote)
    table = table_from_rows(add_row_name_column(rows, dataset), dataset)

    table.notes += fence_notes
    table.outside = [*table.outside, *(note.text for note in fence_notes)]
    if not dataset.encoding and not encoding.startswith(("utf", "ascii")):
        message = f"It is not UTF-8, and is read as {encoding}. If letters come out wrong, set `encoding`."
        table.notes.append(Note("guessed-encoding", message))
    if separator != ",":
        table.inferred_keys["separator"] = separator
    if quote != '"':
        table.inferred_keys["quote"] = quote
    table.saved_as = Dialect(
        *_encoding_and_mark(data, encoding), separator, quote, _line_end(written_text)
    )
    return table


def keys_by_file(files: Files, dataset: Dataset) -> dict[str, Dataset]:
    """Return the [[dataset]] block to read each file with, by the file's name.

    A file that holds only texts shows no separator, and its header looks like one more text. The
    files beside it tell both.
    """
    if len(files) == 1:
        return dict.fromkeys(files, dataset)
    top_lines = {
        name: "".join(first_lines(data, n_bytes=1000)[:1]).lower() for name, data in files.items()
    }
    are_tsv = all(name.lower().endswith(".tsv") for name in files)
    if are_tsv and not dataset.separator and any("\t" in line for line in top_lines.values()):
        dataset = dataset.model_copy(update={"separator": "\t"})
    datasets = dict.fromkeys(files, dataset)
    if dataset.columns or dataset.header not in (None, True):
        return datasets

    name_counts = Counter(
        cell.strip('" ') for line in top_lines.values() for cell in ANY_SEPARATOR.split(line)
    )
    one_column = dataset.model_copy(update={"separator": NO_SEPARATOR, "header": True})
    for name, line in top_lines.items():
        cell = line.strip('" ')
        if not cell or ANY_SEPARATOR.search(cell):
            continue
        if dataset.header or name_counts[cell] > 1 or _begins_with_a_short_line(files[name]):
            datasets[name] = one_column
    return datasets


def _begins_with_a_short_line(data: bytes) -> bool:
    """Return True if the first line has a word or two, and all the lines below it have more."""
    first, *below = (len(line.split()) for line in first_lines(data))
    return first <= 2 and first < min(below, default=0)


def _parse(
    text: str, separator: str, quote: str, *, strict: bool = True, skip_spaces: bool = True
) -> Iterator[Row]:
    """Yield the rows that are not blank. If `strict`, a misplaced quote mark raises _BrokenQuote."""
    reader = csv.reader(
        (line[0] for line in LINE.finditer(text)),  # lazily, since most callers stop early
        delimiter=separator,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=skip_spaces,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if filled_width(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"line {line} has a field of more than {limits.MAX_FIELD_CHARACTERS:,} characters, "
                "the limit. Is a quote mark left open?"
            ) from None
        raise _BrokenQuote(
            f"line {line} has a quote mark that is not closed at the end of its field. Mend it, or "
            """set dataset.quote to the file's own mark, as in "'", or to "" if marks are just text."""
        ) from None


def _detect_separator(text: str) -> str:
    """Return the separator that splits the most rows into the same number of fields."""
    if R_HEADER.match(text):
        return " "
    shares = {separator: _share_split_alike(text, separator) for separator in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    first_line = text[:1000].lstrip().partition("\n")[0]
    if normalised(first_line.strip('"')) in TEXT_NAMES and shares[best] < NEARLY_ALL:
        return "\t"  # the file is one column of texts, which their commas must not split
    return best if shares[best] else ","


def _share_split_alike(text: str, separator: str) -> float:
    """Return the largest share of the first rows that have the same number of fields, above one."""
    rows = list(islice(_parse(text, separator, '"', strict=False), SAMPLE_ROWS))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def _detect_quote(text: str, separator: str) -> str:
    """Return the double quote, unless the file only makes sense with single quotes or with none."""
    if _has_single_quotes(text, separator):
        return "'"
    if text.count(separator + CURLY_QUOTE) > text.count("\n") / 2 > 0:
        raise InputError(
            f"many fields begin with {CURLY_QUOTE}. Replace those marks with straight ones, or set "
            """dataset.quote = '"' if they are text."""
        )
    if '"' not in text or not _is_regular(text, separator, NO_QUOTE):
        return '"'
    # Each line is a whole row even without quote marks, so these may be just text.
    if not _parses(text, separator, '"'):
        return NO_QUOTE
    lines = {row.line for row in _parse(text, separator, NO_QUOTE)}
    if swallowed := lines - {row.line for row in _parse(text, separator, '"')}:
        raise InputError(
            f"line {min(swallowed)} may be a row, or part of a quoted field above it. Set "
            """dataset.quote = "" if quote marks are just text, or dataset.quote = '"' if not."""
        )
    return '"'


def _has_single_quotes(text: str, separator: str) -> bool:
    """Return True if single quotes give regular rows, and are more than the odd quotation."""
    field_start = f"(?:^|[\n{re.escape(separator)}]) *"
    n_quoted_fields = len(re.findall(f"{field_start}'", text))
    if not n_quoted_fields or not _is_regular(text, separator, "'"):
        return False
    are_on_most_lines = n_quoted_fields > text.count("\n") / 2
    has_doubled_mark = re.search(f"{field_start}'[^'\n]*''", text) is not None
    are_needed = not any(_is_regular(text, separator, quote) for quote in ('"', NO_QUOTE))
    return are_on_most_lines or has_doubled_mark or are_needed


def _has_backslashed_quotes(text: str, separator: str) -> bool:
    """Return True if quote marks within fields have a backslash before them, as R writes them."""
    return (
        text.startswith('"')
        and '\\"' in text
        and not _parses(text, separator, '"')
        and _parses(text.replace('\\"', '""'), separator, '"')
    )


def _parses(text: str, separator: str, quote: str) -> bool:
    """Return True if every quote mark that opens a field is closed at that field's end."""
    try:
        return bool(list(_parse(text, separator, quote)))
    except _BrokenQuote:
        return False


def _is_regular(text: str, separator: str, quote: str) -> bool:
    """Return True if the text parses, and all rows below any titles have the same width."""
    widths = (len(row.cells) for row in _parse(text, separator, quote))
    try:
        first_width = next((width for width in widths if width > 1), None)
        return first_width is not None and all(width == first_width for width in widths)
    except _BrokenQuote:
        return False


def _with_spellings(rows: list[Row], written_text: str, separator: str, quote: str) -> list[Row]:
    """Return the rows with cells that remember the leading spaces and line ends they were read without.

    `label` writes these back. It takes a second pass, since `csv` only sees a quote mark after
    spaces if it drops the spaces.
    """
    cells_by_line = dict(rows)
    with suppress(InputError):  # a quoted field after spaces may throw this pass off
        written_rows = _parse(written_text, separator, quote, strict=False, skip_spaces=False)
        for line, written_cells in written_rows:
            cells = cells_by_line.get(line, [])
            if cells != written_cells and len(cells) == len(written_cells):
                cells_by_line[line] = list(map(_spelled, cells, written_cells))
    return [Row(line, cells) for line, cells in cells_by_line.items()]


def _spelled(cell: str, written: str) -> str:
    is_the_same_text = with_newlines(written).lstrip(" ") == cell.lstrip(" ")
    return Spelled.of(cell, written) if is_the_same_text else cell


def _encoding_and_mark(data: bytes, encoding: str) -> tuple[str, bool]:
    """Return an encoding that writes no byte-order mark itself, and whether the file has one."""
    for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if data.startswith(BYTE_ORDER_MARK.encode(name)):
            return name, True
    return "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding, False


def _line_end(text: str) -> str:
    line_end = re.search("\r\n|\n|\r", text)
    return line_end[0] if line_end else Dialect.line_end
