"""CSV, TSV and the like."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from cotrain_sweep.data import limits
from cotrain_sweep.data.readers.header import Row, table_of, width
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.decoding import detect_encoding, open_text
from cotrain_sweep.errors import InputError
from cotrain_sweep.spec.dataset import Dataset
from cotrain_sweep.spreadsheet import as_it_was

SEPARATORS = ("\t", ";", ",", "|")  # in a tie the first wins: commas are common inside fields
SAMPLE_LINES = 300


def read_delimited(data: bytes, dataset: Dataset) -> Table:
    csv.field_size_limit(limits.MAX_FIELD_CHARACTERS)
    encoding = dataset.encoding or detect_encoding(data)
    separator = dataset.separator or _likely_separator(data, encoding)
    quote = dataset.quote
    if quote is None:
        quote = _likely_quote(data, encoding, separator)
    table = table_of(list(_rows(data, encoding, separator, quote)), dataset)
    if not dataset.encoding and not encoding.lower().startswith(("utf", "ascii")):
        table.notes.append(
            f"It is not UTF-8, and is read as {encoding}. If letters come out wrong, set `encoding`."
        )
    table.encoding = encoding.lower()
    table.settled |= {"separator": separator} if separator != "," else {}
    table.settled |= {"quote": quote} if quote != '"' else {}
    return table


def _rows(
    data: bytes, encoding: str, separator: str, quote: str, *, strict: bool = True
) -> Iterator[Row]:
    reader = csv.reader(
        open_text(data, encoding),
        delimiter=separator,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if width(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"line {line} has a field of more than {limits.MAX_FIELD_CHARACTERS:,} characters, "
                "the limit. Is a quote mark left open?"
            ) from None
        raise _BrokenQuote(
            f"line {line} has a quote mark that is not closed at the end of its field. Mend it, or "
            'set dataset.quote = "" if quote marks are just text.'
        ) from None


class _BrokenQuote(InputError):
    pass


def _likely_separator(data: bytes, encoding: str) -> str:
    def regularity(separator: str) -> float:
        rows = islice(_rows(data, encoding, separator, '"', strict=False), SAMPLE_LINES)
        widths = [len(cells) for _, cells in rows]
        split = Counter(n for n in widths if n > 1)
        return max(split.values(), default=0) / max(len(widths), 1)

    scores = {separator: regularity(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _likely_quote(data: bytes, encoding: str, separator: str) -> str:
    """A double quote, unless the file only makes sense with quote marks as plain text."""
    sample = [cells for _, cells in islice(_rows(data, encoding, separator, ""), SAMPLE_LINES)]
    # A ' that only keeps a spreadsheet from running a cell is never closed.
    sample = [[c if c.endswith("'") else as_it_was(c) for c in cells] for cells in sample]
    for mark in "'\u201c":
        if sum(any(cell.startswith(mark) for cell in cells) for cells in sample) > len(sample) / 2:
            raise InputError(
                f'many fields begin with {mark}. Set dataset.quote = "{mark}" if that is their '
                """quote mark, or dataset.quote = '"' if it is text."""
            )
    if b'"' not in data:
        return '"'
    lines, widths = [], set[int]()
    for line, cells in _rows(data, encoding, separator, ""):
        lines.append(line)
        if widths or len(cells) > 1:  # a title has one field
            widths.add(len(cells))
        if len(widths) > 1:
            break
    if len(widths) != 1:
        return '"'
    try:
        starts = [line for line, _ in _rows(data, encoding, separator, '"')]
    except _BrokenQuote:
        return ""
    if swallowed := sorted(set(lines) - set(starts)):
        raise InputError(
            f"line {swallowed[0]} may be a row, or part of a quoted field above it. Set "
            """dataset.quote = "" if quote marks are just text, or dataset.quote = '"' if not."""
        )
    return '"'
