"""Finds the labels in nested fields, and in what labelling tools and Hugging Face write."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import NoClass, identity, unify
from cotrain_core.common.notes import Note
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.table import Table

MOST_FIELDS = 200  # a dict with more is data, such as counts of words
LIST_OR_DICT = re.compile(r"""\[(\d*|[\['"].*)\]|\{(['"].*)?\}""")  # "[1, 5]" may name a range
UNSUBMITTED = ("discarded", "draft")  # of the statuses of Argilla's responses
ANSWERS = {"accept", "reject", "ignore", ""}  # Prodigy's


def holds_records(cells: Sequence[Any]) -> bool:
    """Dicts or lists of them, also as the text that a CSV file makes of those."""
    some = [str(cell)[:3] for cell in cells[:: max(len(cells) // 50, 1)] if cell is not None]
    some = [own for own in some if own not in ("", "[]", "{}")]
    return bool(some) and all(re.match(r"""\[?\{['"]""", own) for own in some)


def with_fields(table: Table) -> Table:
    """With a column for each nested field, by its dotted name, and for a tool's labels."""
    own = zip(table.names[: table.n_own], table.columns, strict=False)
    table = table.with_derived(dict(field for name, cells in own for field in _fields(name, cells)))
    table = table.with_derived(dict(_flat_responses(table)))
    answers = _answers(table)
    chosen = [place for place in table.matches("accept") if any(table.columns[place])]
    offered = {identity(cell) for place in table.matches("label") for cell in table.columns[place]}
    if answers and chosen:  # beside the annotator's choice, `label` is only what was suggested
        if not table.matches("label"):
            return table.with_derived({"label": table.columns[chosen[0]]})
        # In an output of `label`, a last column of that name is the one derived here before.
        if not (table.earlier and table.matches("label") == [table.n_own - 1]):
            return replace(table, settled={"label": table.names[chosen[0]]} | table.settled)
        return table
    if len(offered - {""}) == 1 and {"accept", "reject"} <= set(answers):
        # One label was offered for every text, so the answer is the class.
        name = table.names[table.matches("answer")[0]]
        return replace(table, settled={"label": name} | table.settled)
    return table


def _fields(name: str, cells: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
    first = next(
        (cell for cell in cells if isinstance(cell, dict | str) or _is_filled_list(cell)), None
    )
    if name.rpartition(".")[2] == "cats" and first is not None:
        yield "label", _cats(cells)
    elif (
        name in ("annotations", "completions")
        and isinstance(first, list)
        and _has(first[0], "result")
    ):
        yield from _choices(cells)
    elif name == "responses" and isinstance(first, dict):
        yield from _responses(cells)
    elif isinstance(first, dict):
        keys = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
        for key in keys if len(keys) <= MOST_FIELDS else ():
            inner = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
            yield f"{name}.{key}", inner
            yield from _fields(f"{name}.{key}", inner)


def _is_filled_list(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell)


def _has(cell: Any, key: str) -> bool:
    return isinstance(cell, dict) and key in cell


def _cats(cells: Sequence[Any]) -> list[Any]:
    """spaCy's: a score for each class, or for the only one. doccano has a list of names there."""
    names = {name for cell in cells if isinstance(cell, dict) for name in cell}

    def label(scores: dict[str, Any]) -> Any:
        given = {name: own >= 0.5 for name, own in scores.items() if isinstance(own, int | float)}
        true = [name for name, is_true in given.items() if is_true]
        true = true or [f"not {name}" for name in given if len(names) == 1]
        return true if len(true) > 1 else next(iter(true), None)

    return [label(cell) if isinstance(cell, dict) else cell for cell in cells]


def _choices(cells: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Label Studio's, a column for each question. Its `predictions` are a model's, and no labels."""
    questions: dict[str, list[list[str]]] = {}
    for row, annotations in enumerate(cells):
        done = (
            own for own in annotations or () if _has(own, "result") and not own.get("was_cancelled")
        )
        for result in (
            result for own in done for result in own["result"] or () if _has(result, "value")
        ):
            value = result["value"] if isinstance(result["value"], dict) else {}
            chosen = value.get("choices") or [
                " / ".join(path) for path in value.get("taxonomy") or ()
            ]
            if chosen and "start" not in value:  # a span's are not the text's
                if (question := str(result.get("from_name"))) not in questions:
                    questions[question] = [[] for _ in cells]
                questions[question][row] += [
                    own for own in chosen if own not in questions[question][row]
                ]
    for question, rows in questions.items():
        column = [own if len(own) > 1 else next(iter(own), None) for own in rows]
        yield f"annotations.{question}", column
        if len(questions) == 1:
            yield "label", column


def _agreed(labels: list[Any]) -> Any:
    """Return the one label that all annotators gave, None if none did, or else all of them."""
    distinct = list({str(label): label for label in labels if label is not None}.values())
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def _responses(cells: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Argilla's, a column for each question. Its `suggestions` are a model's, and no labels."""
    rows = [cell if isinstance(cell, dict) else {} for cell in cells]
    questions = dict.fromkeys(question for row in rows for question in row)
    for question in questions if len(questions) <= MOST_FIELDS else ():
        column = [
            _agreed(
                [
                    response["value"]
                    for response in (given if isinstance(given, list) else ())
                    if _has(response, "value") and response.get("status") not in UNSUBMITTED
                ]
            )
            for given in (row.get(question) for row in rows)
        ]
        yield f"responses.{question}", column
        if len(questions) == 1:
            yield "label", column


def _flat_responses(table: Table) -> Iterator[tuple[str, list[Any]]]:
    """Argilla's export with a column for each list, if it has one question."""
    questions = [p for p, name in enumerate(table.names) if name.endswith(".responses")]
    if len(questions) != 1:
        return
    cells, status = (
        table.columns[questions[0]],
        table.matches(f"{table.names[questions[0]]}.status"),
    )
    statuses = table.columns[status[0]] if status else [None] * len(cells)
    yield (
        "label",
        [
            _agreed(
                [
                    value
                    for value, state in zip_longest(cell, states or ())
                    if state not in UNSUBMITTED
                ]
            )
            if isinstance(cell, list)
            else cell
            for cell, states in zip(cells, statuses, strict=True)
        ],
    )


def _from_json_text(cell: Any) -> Any:
    """A flat file holds a list or a dict as its text."""
    if isinstance(cell, str) and LIST_OR_DICT.fullmatch(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return ast.literal_eval(cell)  # as pandas writes them
    return cell


def _answers(table: Table) -> list[str]:
    """Prodigy's verdict on each row, if it wrote this table. It writes no CSV, but we and others convert."""
    if isinstance(table.saved_as, Dialect) and not (table.earlier or table.matches("_input_hash")):
        return []
    for place in table.matches("answer")[:1]:
        answers = list(map(identity, table.columns[place]))
        if set(answers) <= ANSWERS and "accept" in answers:
            return answers
    return []


def read_for_labels(table: Table, place: int) -> set[str]:
    """The names of the columns that the labels come from."""
    names = {table.names[place]} | ({"answer"} if _answers(table) else set())
    return names | (
        set()
        if place < table.n_own
        else {"accept", "annotations", "cats", "completions", "responses"}
    )


def labels_in(
    table: Table, place: int, marks: Sequence[Any]
) -> tuple[list[str | None], dict[str, str], list[Note]]:
    """The labels; each class's number, if the file names numbered classes; and notes."""
    name, notes = table.names[place], []
    cells = list(map(_from_json_text, table.columns[place]))
    cells = [cell["choices"] if _has(cell, "choices") else cell for cell in cells]
    if answers := _answers(table):
        void = {"ignore"} if identity(name) == "answer" else {"ignore", "reject"}
        cells = [
            None if answer in void else own for own, answer in zip(cells, answers, strict=True)
        ]
        if n_void := sum(answer in void for answer in answers):
            notes.append(
                Note(
                    "rejected-answers",
                    f"{n_void:,} rows whose answer is {' or '.join(sorted(void))} count as unlabelled.",
                )
            )
    try:
        labels = unify(cells, marks)
    except NoClass as error:
        raise InputError(
            f"dataset.label: {table.place(error.row)} {error.why.replace('COLUMN', name)}"
        ) from None
    if not (names := unify(table.class_names.get(name, ()))):
        return labels, {}, notes
    named = {str(number): own for number, own in enumerate(names) if own}
    numbers = {own: number for number, own in named.items()}
    if len(numbers) < len(names):  # two are spelt alike
        return unify(labels, [-1]), {}, notes
    return unify([named.get(own or "", own) for own in labels], [-1, *marks]), numbers, notes


def minus_one_is_no_label(labels: Sequence[str | None], *, must_have_unlabelled: bool) -> bool:
    """As in scikit-learn and Hugging Face. In -1, 0, 1 and -1 to 2 it is a class, unless more speaks against that."""
    others = set(labels) - {"-1", None}
    if "-1" not in labels or len(others) < 2 or others != set(map(str, range(len(others)))):
        return False
    runs = [own for own, before in zip(labels, [None, *labels], strict=False) if own != before]
    stands_apart = (
        runs.count("-1") == 1 < labels.count("-1") / 5 and len(runs) > 2 * len(others) + 2
    )
    is_most = None not in labels and 2 * labels.count("-1") > len(labels)
    return (
        len(others) > 3 or stands_apart or (is_most and (must_have_unlabelled or len(others) > 2))
    )
