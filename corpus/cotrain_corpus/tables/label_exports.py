"""Reads the labels of a table, also from nested fields and from the exports of labelling tools.

`with_nested_fields` first gives every nested field a plain column, and derives a column `label` from
the structures that Label Studio, Argilla, Prodigy and spaCy write. `read_labels` then reads one column.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, TypeAlias

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import NotOneClass, normalised, unify
from cotrain_core.common.notes import Note
from cotrain_corpus.tables.numbers import evenly_spaced
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.table import Table

Columns: TypeAlias = dict[str, list[Any]]  # the cells of derived columns, by name

MAX_FIELDS = 200  # a dict with more is data, such as counts of words
RECORD_START = re.compile(r"""\[?\{['"]""")
# A list or a dict as text. "[1, 5]" does not count, since it may be the name of a range.
LIST_OR_DICT = re.compile(r"""\[(\d*|[\['"].*)\]|\{(['"].*)?\}""")
ARGILLA_UNSUBMITTED = ("discarded", "draft")
PRODIGY_ANSWERS = {"accept", "reject", "ignore", ""}
SPACY_THRESHOLD = 0.5
# The columns from which the tools' labels are derived
TOOL_COLUMNS = {"accept", "annotations", "cats", "completions", "responses"}


@dataclass(frozen=True)
class Labels:
    """The labels in one column of a table.

    Attributes:
        column: The index of that column.
        by_row: Each row's class, or None if it is unlabelled.
        class_numbers: The number of each class, where the file stores numbers and names them.
        notes: What the user should know of how they were read.
    """

    column: int
    by_row: list[str | None]
    class_numbers: dict[str, str]
    notes: list[Note]


def read_labels(table: Table, column: int, marks: Sequence[Any]) -> Labels:
    """Return the labels in a column. A cell that equals one of `marks` is unlabelled.

    Raises:
        InputError: If a cell holds several labels, or a structure.
    """
    name = table.names[column]
    cells, notes = _without_void_answers(table, name, list(map(_unwrap, table.columns[column])))
    try:
        labels = unify(cells, marks)
    except NotOneClass as error:
        raise InputError(error.message(table.place(error.row), name)) from None

    # Hugging Face stores a class as its number, and -1 for no label.
    class_names = unify(table.class_names.get(name, ()))
    if not class_names:
        return Labels(column, labels, {}, notes)
    class_by_number = {str(n): class_name for n, class_name in enumerate(class_names) if class_name}
    class_numbers = {class_name: number for number, class_name in class_by_number.items()}
    if len(class_numbers) < len(class_names):  # the names do not tell all classes apart
        return Labels(column, unify(labels, [-1]), {}, notes)
    named = [class_by_number.get(label or "", label) for label in labels]
    return Labels(column, unify(named, [-1, *marks]), class_numbers, notes)


def _unwrap(cell: Any) -> Any:
    """Return a cell's label or list of labels, also from the text that a CSV file makes of those."""
    if isinstance(cell, str) and LIST_OR_DICT.fullmatch(cell):
        cell = _parse_literal(cell)
    return cell["choices"] if _has_field(cell, "choices") else cell


def _parse_literal(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(text)  # as pandas writes lists and dicts
    return text


def columns_behind_labels(table: Table, column: int) -> set[str]:
    """Return the names of the columns that the labels in this column come from."""
    names = {table.names[column]}
    if _prodigy_answers(table):
        names.add("answer")
    if column >= table.n_stored:
        names |= TOOL_COLUMNS
    return names


def holds_records(cells: Sequence[Any]) -> bool:
    """Return True for a column of dicts or of lists of dicts, also as the text that CSV makes of them."""
    starts = [str(cell)[:3] for cell in evenly_spaced(cells, 50) if cell is not None]
    starts = [start for start in starts if start not in ("", "[]", "{}")]
    return bool(starts) and all(map(RECORD_START.match, starts))


def with_nested_fields(table: Table) -> Table:
    """Return the table with a derived column for each nested field, and for a tool's labels."""
    derived: Columns = {}
    for column, name in enumerate(table.stored_names):
        derived |= _fields(name, table.columns[column])
    table = table.with_derived(derived)
    table = table.with_derived(_flat_argilla_labels(table))
    return _with_prodigy_label(table)


def _fields(name: str, cells: Sequence[Any]) -> Columns:
    """Return the columns that can be derived from this one, at any depth, by their dotted names."""
    first = next(filter(_shows_structure, cells), None)
    if name.rpartition(".")[2] == "cats" and first is not None:
        return {"label": _spacy_labels(cells)}
    is_label_studio = isinstance(first, list) and _has_field(first[0], "result")
    if name in ("annotations", "completions") and is_label_studio:
        return _question_columns("annotations", _label_studio_answers(cells))
    if not isinstance(first, dict):
        return {}

    records = [cell if isinstance(cell, dict) else {} for cell in cells]
    keys = dict.fromkeys(key for record in records for key in record)
    if len(keys) > MAX_FIELDS:
        return {}
    fields = {key: [record.get(key) for record in records] for key in keys}
    if name == "responses":
        answers = {key: list(map(_argilla_label, field)) for key, field in fields.items()}
        return _question_columns("responses", answers)
    columns: Columns = {}
    for key, field in fields.items():
        columns[f"{name}.{key}"] = field
        columns |= _fields(f"{name}.{key}", field)
    return columns


def _shows_structure(cell: Any) -> bool:
    """Return True if a cell shows whether its column holds dicts, lists or plain text."""
    return isinstance(cell, dict | str) or (isinstance(cell, list) and len(cell) > 0)


def _has_field(cell: Any, key: str) -> bool:
    return isinstance(cell, dict) and key in cell


def _question_columns(prefix: str, answers: Columns) -> Columns:
    """Return a column for each question put to annotators. The only question is also `label`."""
    columns = {f"{prefix}.{question}": cells for question, cells in answers.items()}
    if len(answers) == 1:
        (columns["label"],) = answers.values()
    return columns


def _as_cell(labels: Iterable[Any]) -> Any:
    """Return the one label that all annotators gave, None if none gave any, or else a list of them."""
    distinct = list({str(label): label for label in labels if label is not None}.values())
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def _spacy_labels(cells: Sequence[Any]) -> list[Any]:
    """Return the labels in spaCy's `cats`, which has a score for each class, or for the only one."""
    class_names = {name for cell in cells if isinstance(cell, dict) for name in cell}

    def label(cats: dict[str, Any]) -> Any:
        scores = {name: score for name, score in cats.items() if isinstance(score, int | float)}
        chosen = [name for name, score in scores.items() if score >= SPACY_THRESHOLD]
        if not chosen and len(class_names) == 1:
            chosen = [f"not {name}" for name in scores]
        return _as_cell(chosen)

    # doccano has a list of names in `cats`, which needs no change.
    return [label(cell) if isinstance(cell, dict) else cell for cell in cells]


def _label_studio_answers(cells: Sequence[Any]) -> Columns:
    """Return each row's answer to each question, from Label Studio's `annotations`."""
    choices: dict[str, list[list[Any]]] = {}
    for row, annotations in enumerate(cells):
        for question, chosen in _label_studio_choices(annotations or ()):
            if question not in choices:
                choices[question] = [[] for _ in cells]
            choices[question][row] += chosen
    return {question: list(map(_as_cell, rows)) for question, rows in choices.items()}


def _label_studio_choices(annotations: Iterable[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yield each question and the classes chosen for it, from the annotations of one row."""
    for annotation in annotations:
        if not _has_field(annotation, "result") or annotation.get("was_cancelled"):
            continue
        for result in annotation["result"] or ():
            value = result["value"] if _has_field(result, "value") else None
            if not isinstance(value, dict) or "start" in value:  # a span's class is not the text's
                continue
            paths = value.get("taxonomy") or ()
            if chosen := value.get("choices") or [" / ".join(path) for path in paths]:
                yield str(result.get("from_name")), chosen


def _argilla_label(responses: Any) -> Any:
    """Return the label in Argilla's responses to one question about one row."""
    if not isinstance(responses, list):
        return None
    return _as_cell(
        response["value"]
        for response in responses
        if _has_field(response, "value") and response.get("status") not in ARGILLA_UNSUBMITTED
    )


def _flat_argilla_labels(table: Table) -> Columns:
    """Return `label` for Argilla's flat export, which has a column `QUESTION.responses`, if it has one."""
    questions = [column for column, name in enumerate(table.names) if name.endswith(".responses")]
    if len(questions) != 1:
        return {}
    responses = table.columns[questions[0]]
    status_columns = table.matches(f"{table.names[questions[0]]}.status")
    statuses = table.columns[status_columns[0]] if status_columns else [None] * len(responses)

    def label(values: Any, row_statuses: Any) -> Any:
        if not isinstance(values, list):
            return values
        pairs = zip_longest(values, row_statuses or ())
        return _as_cell(value for value, status in pairs if status not in ARGILLA_UNSUBMITTED)

    return {"label": list(map(label, responses, statuses))}


def _prodigy_answers(table: Table) -> list[str]:
    """Return the annotator's verdict on each row, if Prodigy wrote this table, or else nothing."""
    # Prodigy writes no CSV, so a CSV file counts only if there is a sign that it was converted.
    may_be_converted = table.earlier or table.matches("_input_hash")
    if isinstance(table.saved_as, Dialect) and not may_be_converted:
        return []
    columns = table.matches("answer")
    answers = list(map(normalised, table.columns[columns[0]])) if columns else []
    return answers if "accept" in answers and set(answers) <= PRODIGY_ANSWERS else []


def _with_prodigy_label(table: Table) -> Table:
    """Return the table with its column of labels settled, if Prodigy has them elsewhere than in `label`."""
    answers = _prodigy_answers(table)
    if not answers:
        return table
    label_columns = table.matches("label")
    accept_columns = [column for column in table.matches("accept") if any(table.columns[column])]
    if accept_columns:  # the annotator chose among several classes
        if not label_columns:
            return table.with_derived({"label": table.columns[accept_columns[0]]})
        # In an output of `label`, a last column of that name is the one that was derived here before.
        if table.earlier and label_columns == [table.n_stored - 1]:
            return table
        return _with_label(table, accept_columns[0])  # `label` is only what was suggested

    offered = {normalised(cell) for column in label_columns for cell in table.columns[column]} - {
        ""
    }
    if len(offered) == 1 and "reject" in answers:
        # The same label was offered for every text, so the answer is the class.
        return _with_label(table, table.matches("answer")[0])
    return table


def _with_label(table: Table, column: int) -> Table:
    return replace(table, inferred_keys={"label": table.names[column]} | table.inferred_keys)


def _without_void_answers(
    table: Table, label_name: str, cells: list[Any]
) -> tuple[list[Any], list[Note]]:
    """Return the cells of labels with None in the rows that Prodigy's annotator turned down, and notes."""
    answers = _prodigy_answers(table)
    void = ["ignore"] if normalised(label_name) == "answer" else ["ignore", "reject"]
    n_void = sum(answer in void for answer in answers)
    if not n_void:
        return cells, []
    kept = [None if answer in void else cell for cell, answer in zip(cells, answers, strict=True)]
    text = f"{n_void:,} rows whose answer is {' or '.join(void)} count as unlabelled."
    return kept, [Note("rejected-answers", text)]
