"""Weka's ARFF, read by Weka's own rules: values are set apart by commas or by spaces."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.labels import normalised
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.tables.table import Table

# A quoted value, a comment, a brace or a bare value
TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}]+""")
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
DOS_END_OF_FILE = "\x1a"
CONTROL_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
KIND_BY_TYPE = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "string": "text",
    "date": "date",
}


class _Attribute(NamedTuple):
    name: str
    kind: str  # "number", "text", "date" or "nominal"
    values: tuple[str, ...] = ()  # those that a nominal attribute may have


def read_arff(data: bytes, dataset: Dataset) -> Table:
    """Return the table in an ARFF file, whose rows may be dense or sparse."""
    lines = _tokenise(decode(data, dataset.encoding))
    attributes = _read_header(lines)
    rows, line_numbers, has_weights = [], [], False
    for line, tokens in lines:
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":  # a weight, as in {0.5}
            tokens, has_weights = tokens[:-3], True
        read_row = _sparse_row if tokens[0] == "{" else _dense_row
        with located(f"line {line}"):
            rows.append(read_row(tokens, attributes))
        line_numbers.append(line)
    if not rows:
        raise InputError("it has a header, but no rows.")

    table = Table(
        [attribute.name for attribute in attributes],
        list(zip(*rows, strict=True)),
        line_numbers,
        ignored=[attribute.name for attribute in attributes if attribute.kind == "date"],
    )
    if (label := _class_attribute(attributes)) is not None:
        table.inferred_keys["label"] = label
        if not dataset.label:
            message = f'As in Weka, the labels are taken to be in "{label}".'
            table.notes.append(Note("guessed-label", message))
    if has_weights:
        table.notes.append(Note("ignored-weights", "The rows' weights are not used."))
    return table


def _read_header(lines: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    """Return the attributes, and leave `lines` at the first row of data."""
    attributes = []
    for line, tokens in lines:
        keyword = tokens[0].lower()
        if keyword == "@data":
            break
        if keyword == "@attribute" and len(tokens) > 2:
            attributes.append(_attribute(tokens))
        elif keyword != "@relation":
            raise InputError(f"line {line} is no @relation, @attribute or @data line. Mend it.")
    return attributes


def _class_attribute(attributes: list[_Attribute]) -> str | None:
    """Return the name of the nominal attribute "class" or "label", or else of the last if nominal.

    Weka takes the last attribute for the class, but its filters move it, and may call it "@@class@@".
    """
    for name, kind, _ in attributes:
        if kind == "nominal" and normalised(name).strip("@") in ("class", "label"):
            return name
    return attributes[-1].name if attributes[-1].kind == "nominal" else None


def _tokenise(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the tokens of each line that has more than a comment."""
    for number, line in enumerate(text.split("\n"), 1):
        tokens = TOKEN.findall(line.rstrip(DOS_END_OF_FILE))
        if tokens := [token for token in tokens if not token.startswith("%")]:
            yield number, tokens


def _unquoted(token: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else CONTROL_LETTERS.get(code, code)

    is_quoted = len(token) > 1 and token[0] == token[-1] and token[0] in "'\""
    return ESCAPE.sub(character, token[1:-1]) if is_quoted else token


def _attribute(tokens: list[str]) -> _Attribute:
    """Return the attribute that a line such as `@attribute depth integer [0,9]` declares."""
    name, kind = _unquoted(tokens[1]), tokens[2].lower().partition("[")[0]
    if kind == "{":
        return _Attribute(name, "nominal", tuple(map(_unquoted, tokens[3:-1])))
    if kind not in KIND_BY_TYPE:
        raise InputError(
            f'the attribute "{name}" is of the type {kind}. Only numeric, nominal, string and date '
            "attributes can be read: remove it, or convert it in Weka."
        )
    return _Attribute(name, KIND_BY_TYPE[kind])


def _dense_row(tokens: list[str], attributes: list[_Attribute]) -> list[Any]:
    if len(tokens) != len(attributes):
        raise InputError(f"it has {len(tokens)} values for {len(attributes)} attributes. Mend it.")
    return list(map(_value, tokens, attributes))


def _sparse_row(tokens: list[str], attributes: list[_Attribute]) -> list[Any]:
    """Return the row for `{1 4, 3 wet}`, which leaves out each 0 and each first nominal value."""
    row: list[Any] = [
        0.0 if kind == "number" else next(iter(values), None) for _, kind, values in attributes
    ]
    columns, values = tokens[1:-1:2], tokens[2:-1:2]
    are_columns = all(column.isdecimal() and int(column) < len(row) for column in columns)
    if len(columns) != len(values) or not are_columns:
        raise InputError("expected pairs of an attribute's number and a value. Mend it.")
    for column, token in zip(map(int, columns), values, strict=True):
        row[column] = _value(token, attributes[column])
    return row


def _value(token: str, attribute: _Attribute) -> Any:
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
