"""JSON: a row on each line, or one document that holds the rows."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.labels import identity
from cotrain_corpus.dataset import LABEL_NAMES, TEXT_NAMES, Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import part_in
from cotrain_corpus.readers.fences import unfenced
from cotrain_corpus.readers.frames import numbered
from cotrain_corpus.readers.header import table_of
from cotrain_corpus.tables.saved_forms import JsonRows
from cotrain_corpus.tables.stacking import stacked
from cotrain_corpus.tables.table import Table


def read_json(data: bytes, dataset: Dataset) -> Table:
    text, notes = unfenced(decode(data, dataset.encoding))
    values, start, decoder = {}, 0, json.JSONDecoder(strict=False)
    line, counted_to, texts = 1, 0, []
    while (start := json.decoder.WHITESPACE.match(text, start).end()) < len(text):  # type: ignore[attr-defined]
        line, counted_to = line + text.count("\n", counted_to, start), start
        if line in values:
            raise InputError(f"line {line} holds more than one row. Put each on a line of its own.")
        try:
            values[line], start = decoder.raw_decode(text, start)
            texts.append(text[counted_to:start])
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno} is not valid JSON ({error.msg}). Mend it."
            ) from None
    if len(values) == 1 and not _is_one_row(*values.values()):
        table = _of_document(values[line], dataset)
    else:
        table = _of_rows(list(values.values()), list(values), dataset)
        if all(isinstance(row, dict) for row in values.values()):
            table.saved_as = JsonRows(texts)
    table.notes += notes
    table.outside = [*table.outside, *(note.text for note in notes)]
    return table


def _is_one_row(value: Any) -> bool:
    return isinstance(value, dict) and any(
        identity(key) in TEXT_NAMES[:1] + LABEL_NAMES and isinstance(own, str)
        for key, own in value.items()
    )


def _of_document(document: Any, dataset: Dataset) -> Table:
    if isinstance(document, list):
        return _of_rows(document, numbered(len(document)), dataset)
    if not isinstance(document, dict):
        raise InputError(
            "it holds no rows. Expected an array of objects, or an object on each line."
        )
    if {"columns", "data"} <= document.keys():  # pandas' orient="split"
        return Table.of_frame(
            pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
        )
    arrays = {key: own for key, own in document.items() if isinstance(own, list)}
    with_rows = {key: own for key, own in arrays.items() if own and isinstance(own[0], dict | list)}
    if with_rows and not any(identity(key) in TEXT_NAMES for key in arrays):
        parts = {key: own for key, own in arrays.items() if own and part_in(key) is not None}
        return _of_arrays(with_rows | parts, dataset)
    is_by_column = any(
        identity(key).removesuffix("s") in TEXT_NAMES + LABEL_NAMES for key in document
    )
    if (
        arrays
        and not is_by_column
        and not dataset.column_names[1:]
        and all(part_in(key) is None for key in arrays)
    ):
        rows = [{"label": key, "text": text} for key, texts in arrays.items() for text in texts]
        return _of_rows(rows, numbered(len(rows)), dataset)
    if len(set(map(len, arrays.values()))) > 1:
        raise InputError(
            f"the arrays {', '.join(list(arrays)[:8])} differ in length, so they are no columns."
        )
    if not arrays and not all(isinstance(own, dict) for own in document.values()):
        raise InputError(
            "it holds no rows. Expected an array of objects, or an object on each line."
        )
    is_by_column = (
        is_by_column or bool(arrays) or not document.keys().isdisjoint(dataset.column_names)
    )
    frame = pd.DataFrame.from_dict(
        arrays or document, "columns" if is_by_column else "index", dtype=object
    )
    return Table.of_frame(frame)


def _of_arrays(arrays: Mapping[str, list[Any]], dataset: Dataset) -> Table:
    """Under the names of parts; or the one array, beside facts about it."""
    if len(arrays) > 1 and all(part_in(key) is None for key in arrays):
        raise InputError(
            f"{', '.join(list(arrays)[:8])} all hold rows, and are no parts such as train. Keep one."
        )
    tables = {}
    for key, rows in arrays.items():
        with located(key):
            tables[key] = _of_rows(rows, numbered(len(rows)), dataset)
    return stacked(tables)


def _of_rows(rows: list[Any], places: list[Any], dataset: Dataset) -> Table:
    if not rows:
        raise InputError("it is empty. Check the path, or export it again.")
    if all(isinstance(row, list) for row in rows):
        has_header = dataset.header or (
            dataset.header is None and set(map(identity, rows[0])) & set(TEXT_NAMES)
        )
        return table_of(
            list(enumerate(rows, 1)), dataset.model_copy(update={"header": bool(has_header)})
        )
    if all(isinstance(row, str) for row in rows):
        return Table(["text"], [rows], places)
    names: dict[str, str] = {}  # each key's first spelling stands for all
    for row, place in zip(rows, places, strict=True):
        if not isinstance(row, dict):
            raise InputError(
                f"{place if isinstance(place, str) else f'line {place}'} is no JSON object, as others are."
            )
    spelling = {
        key: names.setdefault(identity(key), key)
        for key in dict.fromkeys(key for row in rows for key in row)
    }
    records = [{spelling[key]: value for key, value in row.items()} for row in rows]
    if sum(map(len, records)) < sum(map(len, rows)):  # a row has two spellings, so they differ
        records = rows
    return Table.of_frame(pd.DataFrame(records, dtype=object), places)
