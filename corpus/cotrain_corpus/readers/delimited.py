"""CSV, TSV and the like."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import identity
from cotrain_core.common.notes import Note
from cotrain_corpus import limits
from cotrain_corpus.dataset import TEXT_NAMES, Dataset
from cotrain_corpus.encoding import decode, detect_encoding
from cotrain_corpus.readers.fences import unfenced
from cotrain_corpus.readers.header import table_of, width, with_row_names
from cotrain_corpus.readers.header_rows import Row
from cotrain_corpus.tables.saved_forms import Dialect, Spelled
from cotrain_corpus.tables.table import Table

SEPARATORS = ("\t", ";", ",", "|")  # in a tie the first wins: commas are common inside fields
SAMPLE_LINES, SAMPLE_CHARACTERS = 300, 100_000
LINE = re.compile(r"[^\n]*\n|[^\n]+")
NAMES_AS_R_WRITES = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')  # by `write.table`
MARKDOWN_RULE = re.compile(r"\A(\s*[^\n]*\n)[ |:]*---[-|: ]*(?=\n)")  # below the header


def read_delimited(data: bytes, dataset: Dataset) -> Table:
    csv.field_size_limit(limits.MAX_FIELD_CHARACTERS)
    encoding = dataset.encoding or detect_encoding(data)
    text, notes = unfenced(decode(data, encoding))
    separator = dataset.separator or _likely_separator(text)
    text = MARKDOWN_RULE.sub(r"\1", text, count=1) if separator == "|" else text
    whole = data.decode(encoding).removeprefix("\ufeff")
    if dataset.quote is None and _escapes_quotes(text, separator):
        text, whole = text.replace('\\"', '""'), whole.replace('\\"', '""')
    quote = _likely_quote(text, separator) if dataset.quote is None else dataset.quote
    rows = _with_spellings(list(_rows(text, separator, quote)), whole, separator, quote)
    table = table_of(with_row_names(rows, dataset), dataset)
    table.notes += notes
    table.outside = [*table.outside, *(note.text for note in notes)]
    if not dataset.encoding and not encoding.lower().startswith(("utf", "ascii")):
        table.notes.append(
            Note(
                "guessed-encoding",
                f"It is not UTF-8, and is read as {encoding}. If letters come out wrong, set `encoding`.",
            )
        )
    line_end = re.search("\r\n|\n|\r", whole)
    table.saved_as = Dialect(
        *_exact_encoding(data, encoding), separator, quote, line_end[0] if line_end else "\r\n"
    )
    table.settled |= {"separator": separator} if separator != "," else {}
    table.settled |= {"quote": quote} if quote != '"' else {}
    return table


def _exact_encoding(data: bytes, encoding: str) -> tuple[str, bool]:
    """Return an encoding that writes no byte-order mark itself, and whether the file has one."""
    for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if data.startswith("\ufeff".encode(name)):
            return name, True
    return {"ascii": "utf-8", "utf-8-sig": "utf-8"}.get(encoding, encoding), False


def _with_spellings(rows: list[Row], text: str, separator: str, quote: str) -> list[Row]:
    """Cells are read without leading spaces, and with one kind of line end. Keep what the file has."""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
    )
    places, line = {line: place for place, (line, _) in enumerate(rows)}, 1
    with suppress(csv.Error):  # as where quoted fields have spaces before them
        for written in reader:
            cells = rows[places[line]][1] if line in places else written
            if written != cells and len(written) == len(cells):
                rows[places[line]] = line, list(map(_spelled, cells, written))
            line = reader.line_num + 1
    return rows


def _spelled(cell: str, written: str) -> str:
    is_the_same = re.sub("\r\n?", "\n", written).lstrip(" ") == cell.lstrip(" ")
    return Spelled.of(cell, written) if is_the_same else cell


def _rows(text: str, separator: str, quote: str, *, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        (line[0] for line in LINE.finditer(text)),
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
            """set dataset.quote to the file's own mark, as in "'", or to "" if marks are just text."""
        ) from None


class _BrokenQuote(InputError):
    pass


def _likely_separator(text: str) -> str:
    """The one that splits most rows alike. CleverCSV's choice is thrown by titles and long texts."""

    def regularity(separator: str) -> float:
        widths = [
            len(cells)
            for _, cells in islice(_rows(text, separator, '"', strict=False), SAMPLE_LINES)
        ]
        return max(Counter(n for n in widths if n > 1).values(), default=0) / max(len(widths), 1)

    scores = {separator: regularity(separator) for separator in SEPARATORS}
    if NAMES_AS_R_WRITES.match(text):
        return " "
    first = text[:1000].lstrip().partition("\n")[0].strip('"')
    if identity(first) in TEXT_NAMES and max(scores.values()) < 0.9:  # a header of one column
        return "\t"
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _escapes_quotes(text: str, separator: str) -> bool:
    """Return True if a quote mark in a field has a backslash before it, as R writes by default."""

    def is_whole(candidate: str) -> bool:
        with suppress(_BrokenQuote):
            return bool(list(_rows(candidate, separator, '"')))
        return False

    return (
        text.startswith('"')
        and '\\"' in text
        and not is_whole(text)
        and is_whole(text.replace('\\"', '""'))
    )


def _has_single_quotes(text: str, separator: str) -> bool:
    if not (first := re.search(f"[\n{re.escape(separator)}]'", text)):
        return False
    import clevercsv

    start = max(first.start() - 2000, 0)
    sample = text[
        text.rfind("\n", 0, start) + 1 : text.find("\n", start + SAMPLE_CHARACTERS) + 1 or None
    ]
    found = clevercsv.Sniffer().sniff(sample[: 4 * SAMPLE_CHARACTERS], delimiters=[separator])
    return bool(found and found.quotechar == "'")


def _likely_quote(text: str, separator: str) -> str:
    """A double quote, unless the file only makes sense with another mark, or with none."""

    def regular_rows(quote: str) -> list[int]:
        """Their first lines, if all but a title have as many fields."""
        lines, widths = [], set[int]()
        try:
            for line, cells in _rows(text, separator, quote):
                lines.append(line)
                widths |= {len(cells)} if widths or len(cells) > 1 else set()
                if len(widths) > 1:
                    break
        except _BrokenQuote:
            return []
        return lines if len(widths) == 1 else []

    if _has_single_quotes(text, separator) and regular_rows("'"):
        return "'"
    if 2 * text.count(f"{separator}\u201c") > text.count("\n") > 0:
        raise InputError(
            "many fields begin with \u201c. Replace those marks with straight ones, or set "
            """dataset.quote = '"' if they are text."""
        )
    if '"' not in text or not (lines := regular_rows("")):
        return '"'
    try:
        starts = [line for line, _ in _rows(text, separator, '"')]
    except _BrokenQuote:
        return ""
    if swallowed := sorted(set(lines) - set(starts)):
        raise InputError(
            f"line {swallowed[0]} may be a row, or part of a quoted field above it. Set "
            """dataset.quote = "" if quote marks are just text, or dataset.quote = '"' if not."""
        )
    return '"'
