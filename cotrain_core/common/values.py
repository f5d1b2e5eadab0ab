"""The values of a spec's keys: how they are checked, and how they are written.

A check takes a value as the user gave it. It returns the value in its normal form, or raises an
InputError that says what was expected. The caller adds the name of the key.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from cotrain_core.common.errors import InputError, located

Check: TypeAlias = Callable[[Any], Any]

MAX_SHOWN_CHARACTERS = 80
MAX_INT32 = 2**31 - 1
MAX_DOC_LENGTH = 1e9
RANGE_KEYS = {"start", "stop", "step"}
WITHOUT_EMBEDDINGS = "without-embeddings"
VIEW_WORDS = ("all", WITHOUT_EMBEDDINGS)  # Each stands for a set of views.


@dataclass(frozen=True)
class PerClass:
    """A size of L that is given as the number of rows of each class, or for a random L their mean."""

    count: int

    def __str__(self) -> str:
        return f"{{ per_class = {self.count} }}"


@dataclass(frozen=True)
class AtMost:
    """A size of U or of the test set that is lowered on a corpus with too few rows."""

    count: int

    def __str__(self) -> str:
        return f"{{ at_most = {self.count} }}"


@dataclass(frozen=True)
class ShareOfU:
    """An m that is given as the share of U which the longest k takes."""

    share: float

    def __str__(self) -> str:
        return f"{{ share = {self.share} }}"


class TableForm(NamedTuple):
    """A further way to give the values of an axis: as `{ key = [...] }`, with this check of each."""

    key: str
    check: Check


# Writing values


def format_value(value: Any) -> str:
    """Return a value as a message shows it: in JSON's notation, and cut short if it is long."""
    return json.dumps(value, default=str, ensure_ascii=False)[:MAX_SHOWN_CHARACTERS]


def toml_value(value: Any) -> str:
    """Return a value in TOML's notation, on one line: a key added below it stays in its block."""
    import tomlkit

    if isinstance(value, dict):  # tomlkit would leave out the spaces
        entries = ", ".join(toml_assignment(key, item) for key, item in value.items())
        return f"{{ {entries} }}"
    # Inside an array, tomlkit writes everything inline. The array's own brackets are then cut off.
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def toml_assignment(key: str, value: Any) -> str:
    """Return the line `key = value` of a TOML file."""
    import tomlkit

    return f"{tomlkit.key(key).as_string()} = {toml_value(value)}"


def expected(what: str, value: Any) -> InputError:
    """Return the error to raise for a value that is not `what`."""
    return InputError(f"expected {what}, got {format_value(value)}.")


# Checks


def is_number(value: Any) -> bool:
    """Return True for a finite int or float, but not for a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def is_list(value: Any) -> bool:
    """Return True for a list, a tuple or a range, any of which Python code may give as a list."""
    return isinstance(value, list | tuple | range)


def flag(value: Any) -> bool:
    """Return the value if it is true or false."""
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def name(value: Any) -> str:
    """Return the value if it is a string that is not blank."""
    if not isinstance(value, str) or not value.strip():
        raise expected("a name in quotes", value)
    return value


def name_or_table(value: Any) -> Any:
    """Return the value if it can name a component: by name alone, or in a table with parameters."""
    return value if isinstance(value, Mapping) else name(value)


def view_names(value: Any) -> Any:
    """Return one of `VIEW_WORDS`, or a tuple of one or more different names."""
    if _fold_case(value) in VIEW_WORDS:
        return _fold_case(value)
    names = [value] if isinstance(value, str) else value
    if not is_list(names) or not names or len(set(map(name, names))) < len(names):
        forms = f'a list of different views, a list of such lists, "all" or "{WITHOUT_EMBEDDINGS}"'
        raise expected(forms, names)
    return tuple(names)


def views_axis(given: Any) -> Sequence[Any]:
    """Return the values of the axis `views`. A flat list is one value, unless it lists `VIEW_WORDS`.

    The list ["all"] names a view.
    """
    words = [_fold_case(entry) for entry in given] if isinstance(given, list | tuple) else []
    lists_words = WITHOUT_EMBEDDINGS in words and all(word in VIEW_WORDS for word in words)
    entries: Sequence[Any] = axis(view_names, of_lists=not lists_words)(given)
    return entries


def pool_size(value: Any) -> int | None:
    """Return a number of rows, or None for "all"."""
    if value is None or _fold_case(value) == "all":
        return None
    return int(whole_number(1)(value))


def doc_length(value: Any) -> Any:
    """Return "mean", "raw" or a positive float."""
    if _fold_case(value) in ("mean", "raw"):
        return _fold_case(value)
    if not is_number(value) or not 0 < value <= MAX_DOC_LENGTH:
        raise expected('"mean", "raw" or a number above 0', value)
    return float(value)


def per_class(value: Any) -> PerClass:
    """Return a number of labelled rows for each class."""
    return PerClass(whole_number(0)(value))


def at_most(value: Any) -> AtMost:
    """Return the largest number of rows that a set may have."""
    return AtMost(whole_number(1)(value))


def share_of_u(value: Any) -> ShareOfU:
    """Return a share of U, which must be above 0 and at most 1."""
    if not is_number(value) or not 0 < value <= 1:
        raise expected("a share of U above 0 and at most 1, such as 0.5 for half", value)
    return ShareOfU(float(value))


def _fold_case(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


# Functions that make a check


def whole_number(least: int, most: int = MAX_INT32) -> Check:
    """Return a check for a whole number from `least` to `most`."""

    def check(value: Any) -> int:
        if not is_number(value) or value != int(value) or value < least:
            raise expected(f"a whole number, {least} or more", value)
        if value > most:
            raise expected(f"at most {most:,}", value)
        return int(value)

    return check


def one_of(*words: str) -> Check:
    """Return a check for one of `words`, in any case."""

    def check(value: Any) -> Any:
        if _fold_case(value) not in words:
            raise expected(" or ".join(map(format_value, words)), value)
        return _fold_case(value)

    return check


def size(least: int, *words: str) -> Check:
    """Return a check for a number of rows: an int from `least`, a float share, or one of `words`."""

    def check(value: Any) -> Any:
        is_count = is_number(value) and isinstance(value, int) and value >= least
        is_share = isinstance(value, float) and 0 < value < 1
        if is_count or is_share or _fold_case(value) in words:
            return _fold_case(value)
        forms = f"a count ({least} or more, with no decimal point) or a share between 0 and 1"
        raise expected(forms + "".join(f' or "{word}"' for word in words), value)

    return check


def thresholds(most: float) -> Check:
    """Return a check for CA's pair of thresholds, with `most` >= alpha1 >= alpha2 >= 0."""

    def check(value: Any) -> tuple[float, float]:
        if not (is_list(value) and len(value) == 2 and all(map(is_number, value))):
            raise expected("a pair [alpha1, alpha2], or a list of pairs", value)
        if not all(0 <= alpha <= most for alpha in value):
            raise expected(f"thresholds from 0 to {most:g}", value)
        alpha1, alpha2 = value
        if alpha1 < alpha2:
            raise InputError(
                f"alpha1 = {alpha1} is below alpha2 = {alpha2}. A classifier is certain from "
                "alpha1 up and uncertain below alpha2, so put the larger one first."
            )
        return float(alpha1), float(alpha2)

    return check


def axis(
    check: Check,
    *,
    of_lists: bool = False,
    ranges: bool = False,
    table_form: TableForm | None = None,
) -> Check:
    """Return a check for an axis of a grid, which takes one value or a list and gives a sequence.

    Args:
        check: The check of each value.
        of_lists: Whether a value is itself a list, so that only a list of lists is several values.
        ranges: Whether the axis also takes a table of start, stop and step.
        table_form: Another table that it takes, alone or as an entry of the list.
    """

    def check_entry(entry: Any) -> Sequence[Any]:
        if table_form and isinstance(entry, Mapping):
            return _from_table(entry, table_form)
        return [check(entry)]

    def check_axis(given: Any) -> Sequence[Any]:
        if ranges and isinstance(given, Mapping) and (not table_form or given.keys() <= RANGE_KEYS):
            given = _to_range(given)
        if is_list(given) and not given:
            raise InputError("the list is empty. Give at least one value, or leave the key out.")
        if isinstance(given, range):  # it may be far too long to list, so only its ends are checked
            check(given[0])
            check(given[-1])
            return given
        if not is_list(given) or (of_lists and not any(map(is_list, given))):
            return check_entry(given)
        return [value for entry in given for value in check_entry(entry)]

    return check_axis


def _from_table(table: Mapping[str, Any], form: TableForm) -> list[Any]:
    if table.keys() != {form.key}:
        forms = f"{{ {form.key} = [...] }}, or by itself a range such as {{ start = 1, stop = 30 }}"
        raise expected(forms, table)
    given = table[form.key]
    with located(form.key):
        if is_list(given) and not given:
            raise InputError("the list is empty. Give at least one value.")
        return [form.check(value) for value in (given if is_list(given) else [given])]


def _to_range(table: Mapping[str, Any]) -> range:
    if "stop" not in table or table.keys() - RANGE_KEYS:
        raise expected("a range such as { start = 0, stop = 30 }, with an optional step", table)
    start = whole_number(0)(table.get("start", 0))
    stop = whole_number(0)(table["stop"])
    if stop <= start:
        raise InputError(f"the range is empty. Raise stop above start = {start}.")
    return range(start, stop, whole_number(1)(table.get("step", 1)))
