"""JSON: a row on each line, or one document that holds all the rows."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.labels import normalised
from cotrain_corpus.dataset import LABEL_NAMES, TEXT_NAMES, Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import part_in_path
from cotrain_corpus.readers.fences import strip_fence
from cotrain_corpus.readers.frames import row_places
from cotrain_corpus.readers.rows import Row
from cotrain_corpus.readers.table_builder import table_from_rows
from cotrain_corpus.tables.saved_forms import JsonRows
from cotrain_corpus.tables.stacking import stacked
from cotrain_corpus.tables.table import Table

VALUE_START = re.compile(r"[^ \t\n\r]")
NO_ROWS = "it holds no rows. Expected an array of objects, or an object on each line."


class _TopValue(NamedTuple):
    """A JSON value that is within no other, the line on which it begins, and its text."""

    value: Any
    line: int
    text: str


def read_json(data: bytes, dataset: Dataset) -> Table:
    """Return the table in a file of JSON or JSON Lines."""
    text, fence_notes = strip_fence(decode(data, dataset.encoding))
    top_values = list(_parse(text))
    values = [top.value for top in top_values]
    if len(values) == 1 and not _is_one_row(values[0]):
        table = _read_document(values[0], dataset)
    else:
        table = _read_rows(values, dataset, lines=[top.line for top in top_values])
        if all(isinstance(value, dict) for value in values):
            table.saved_as = JsonRows([top.text for top in top_values])
    table.notes += fence_notes
    table.outside = [*table.outside, *(note.text for note in fence_notes)]
    return table


def _parse(text: str) -> Iterator[_TopValue]:
    """Yield the values that follow each other in the text. Each may take several lines."""
    decoder = json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while next_value := VALUE_START.search(text, end):
        n_lines_on = text.count("\n", start, next_value.start())
        if end and not n_lines_on:
            raise InputError(f"line {line} holds more than one row. Put each on a line of its own.")
        line, start = line + n_lines_on, next_value.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno} is not valid JSON ({error.msg}). Mend it."
            ) from None
        yield _TopValue(value, line, text[start:end])


def _is_one_row(value: Any) -> bool:
    """Return True for an object that has a string under "text" or a label's usual name."""
    return isinstance(value, dict) and any(
        normalised(key) in ("text", *LABEL_NAMES) and isinstance(cell, str)
        for key, cell in value.items()
    )


def _read_document(document: Any, dataset: Dataset) -> Table:
    """Return the table in a file that is one JSON value, in the first of its shapes that fits."""
    if isinstance(document, list):
        return _read_rows(document, dataset)
    if not isinstance(document, dict):
        raise InputError(NO_ROWS)
    if {"columns", "data"} <= document.keys():  # pandas' orient="split"
        frame = pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
        return Table.from_frame(frame)
    arrays = {key: value for key, value in document.items() if isinstance(value, list)}
    has_column_keys = any(
        normalised(key).removesuffix("s") in TEXT_NAMES + LABEL_NAMES for key in document
    )

    if not arrays:  # {"text": {"0": ...}} or {"0": {"text": ...}}, as pandas writes them
        if not all(isinstance(value, dict) for value in document.values()):
            raise InputError(NO_ROWS)
        is_by_column = has_column_keys or not document.keys().isdisjoint(dataset.column_names)
        orient = "columns" if is_by_column else "index"
        return Table.from_frame(pd.DataFrame.from_dict(document, orient, dtype=object))

    if row_arrays := _arrays_of_rows(arrays):  # {"train": [{...}], "test": [{...}]}
        return _stack_arrays(row_arrays, dataset)

    has_part_keys = any(part_in_path(key) is not None for key in arrays)
    if not has_column_keys and not has_part_keys and len(dataset.column_names) < 2:
        # {"spam": ["a text", ...], "ham": [...]}
        rows = [{"label": key, "text": text} for key, texts in arrays.items() for text in texts]
        return _read_rows(rows, dataset)

    # {"text": [...], "label": [...]}
    if len({len(array) for array in arrays.values()}) > 1:
        raise InputError(
            f"the arrays {', '.join(list(arrays)[:8])} differ in length, so they are no columns."
        )
    return Table.from_frame(pd.DataFrame(arrays, dtype=object))


def _arrays_of_rows(arrays: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Return the arrays of objects or arrays, and beside those any official parts of bare texts."""
    if any(normalised(key) in TEXT_NAMES for key in arrays):
        return {}  # the arrays are columns, whatever their cells
    filled = {key: array for key, array in arrays.items() if array}
    nested = {key: array for key, array in filled.items() if isinstance(array[0], dict | list)}
    parts = {key: array for key, array in filled.items() if part_in_path(key) is not None}
    return nested | parts if nested else {}


def _stack_arrays(arrays: Mapping[str, list[Any]], dataset: Dataset) -> Table:
    if len(arrays) > 1 and all(part_in_path(key) is None for key in arrays):
        raise InputError(
            f"{', '.join(list(arrays)[:8])} all hold rows, and are no parts such as train. Keep one."
        )
    tables = {}
    for key, rows in arrays.items():
        with located(key):
            tables[key] = _read_rows(rows, dataset)
    return stacked(tables)


def _read_rows(rows: list[Any], dataset: Dataset, lines: Sequence[int] = ()) -> Table:
    """Return the table of rows that are all arrays, all texts or all objects, on any given `lines`."""
    if not rows:
        raise InputError("it is empty. Check the path, or export it again.")
    if all(isinstance(row, list) for row in rows):
        return _read_arrays(rows, dataset)
    places = lines or row_places(len(rows))
    if all(isinstance(row, str) for row in rows):
        return Table(["text"], [rows], places)
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            place = f"line {lines[index]}" if lines else places[index]
            raise InputError(f"{place} is no JSON object, as others are.")
    return Table.from_frame(pd.DataFrame(_with_keys_spelled_alike(rows), dtype=object), places)


def _read_arrays(rows: list[list[Any]], dataset: Dataset) -> Table:
    """The first array is a header if it has a text column's usual name, or the spec says so."""
    if dataset.header is None:
        has_header = any(normalised(cell) in TEXT_NAMES for cell in rows[0])
    else:
        has_header = bool(dataset.header)
    numbered = [Row(number, cells) for number, cells in enumerate(rows, 1)]
    return table_from_rows(numbered, dataset.model_copy(update={"header": has_header}))


def _with_keys_spelled_alike(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows with each key as it is first spelled, so that "Text" and "text" are one column.

    If any row has both spellings, they are different columns, and the rows stay as they are.
    """
    first_spellings: dict[str, str] = {}
    keys = dict.fromkeys(key for row in rows for key in row)
    spelling = {key: first_spellings.setdefault(normalised(key), key) for key in keys}
    respelled = [{spelling[key]: value for key, value in row.items()} for row in rows]
    return respelled if sum(map(len, respelled)) == sum(map(len, rows)) else rows
