"""Weka's ARFF, read by Weka's own rules: values are set apart by commas or by spaces."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.labels import identity
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.tables.table import Table

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}]+""")
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
CONTROL_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
KINDS = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "string": "text",
    "date": "date",
}


class Attribute(NamedTuple):
    name: str
    kind: str  # one of KINDS' values, or "nominal"
    values: tuple[str, ...] = ()  # of a nominal one


def read_arff(data: bytes, dataset: Dataset) -> Table:
    lines = _lines(decode(data, dataset.encoding))
    attributes = []
    for line, tokens in lines:
        if (keyword := tokens[0].lower()) == "@data":
            break
        if keyword == "@attribute" and len(tokens) > 2:
            attributes.append(_attribute(tokens))
        elif keyword != "@relation":
            raise InputError(f"line {line} is no @relation, @attribute or @data line. Mend it.")
    rows, places, is_weighted = [], [], False
    for line, tokens in lines:
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            tokens, is_weighted = tokens[:-3], True
        with located(f"line {line}"):
            rows.append(_row(tokens, attributes))
        places.append(line)
    if not rows:
        raise InputError("it has a header, but no rows.")
    # Weka takes the last attribute for the class. Its filters put one with a telling name first.
    nominal = [attribute.name for attribute in attributes if attribute.kind == "nominal"]
    named = [name for name in nominal if identity(name).strip("@") in ("class", "label")]
    label = named[:1] or [attributes[-1].name] * (attributes[-1].kind == "nominal")
    notes = [
        Note("guessed-label", f'As in Weka, the labels are taken to be in "{name}".')
        for name in label
        if not dataset.label
    ]
    return Table(
        [attribute.name for attribute in attributes],
        list(zip(*rows, strict=True)),
        places,
        notes + [Note("ignored-weights", "The rows' weights are not used.")] * is_weighted,
        {"label": label[0]} if label else {},
        ignored=[attribute.name for attribute in attributes if attribute.kind == "date"],
    )


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the tokens of each line that has more than a comment."""
    for number, line in enumerate(text.split("\n"), 1):
        if tokens := [token for token in TOKEN.findall(line.rstrip("\x1a")) if token[0] != "%"]:
            yield number, tokens


def _unquoted(token: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else CONTROL_LETTERS.get(code, code)

    is_quoted = len(token) > 1 and token[0] == token[-1] and token[0] in "'\""
    return ESCAPE.sub(character, token[1:-1]) if is_quoted else token


def _attribute(tokens: list[str]) -> Attribute:
    name, kind = _unquoted(tokens[1]), tokens[2].lower().partition("[")[0]  # a range may follow
    if kind == "{":
        return Attribute(name, "nominal", tuple(map(_unquoted, tokens[3:-1])))
    if kind not in KINDS:
        raise InputError(
            f'the attribute "{name}" is of the type {kind}. Only numeric, nominal, string and date '
            "attributes can be read: remove it, or convert it in Weka."
        )
    return Attribute(name, KINDS[kind])


def _row(tokens: list[str], attributes: list[Attribute]) -> list[Any]:
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise InputError(
                f"it has {len(tokens)} values for {len(attributes)} attributes. Mend it."
            )
        return list(map(_value, tokens, attributes))
    # A sparse row leaves out each 0, and each nominal attribute's first value.
    row: list[Any] = [
        0.0 if kind == "number" else next(iter(values), None) for _, kind, values in attributes
    ]
    numbers, values = tokens[1:-1:2], tokens[2:-1:2]
    if len(numbers) != len(values) or not all(n.isdecimal() and int(n) < len(row) for n in numbers):
        raise InputError("expected pairs of an attribute's number and a value. Mend it.")
    for place, token in zip(map(int, numbers), values, strict=True):
        row[place] = _value(token, attributes[place])
    return row


def _value(token: str, attribute: Attribute) -> Any:
    if token == "?":
        return None
    value = _unquoted(token)
    if attribute.kind == "nominal" and value not in attribute.values:
        raise InputError(f'"{value[:40]}" is not among the values of "{attribute.name}". Mend it.')
    try:
        return float(value) if attribute.kind == "number" else value
    except ValueError:
        raise InputError(
            f'"{value[:40]}" is no number, as "{attribute.name}" needs. Mend it.'
        ) from None
