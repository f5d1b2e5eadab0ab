"""The kinds of value that a spec's keys take. Each check returns the value in its normal form."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cotrain_core.common.errors import InputError

Check = Callable[[Any], Any]


def shown(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)[:80]


def toml(value: Any) -> str:
    """On one line, so that a key added below it stays in the block."""
    import tomlkit

    if isinstance(value, dict):  # tomlkit leaves out the spaces
        return f"{{ {', '.join(assignment(key, inner) for key, inner in value.items())} }}"
    inline = tomlkit.array()
    inline.append(value)
    return inline.as_string()[1:-1]


def assignment(key: str, value: Any) -> str:
    import tomlkit

    return f"{tomlkit.key(key).as_string()} = {toml(value)}"


def expected(what: str, value: Any) -> InputError:
    return InputError(f"expected {what}, got {shown(value)}.")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def _word(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


def whole(least: int, most: int = 2**31 - 1) -> Check:
    def check(value: Any) -> int:
        if not is_number(value) or value != int(value) or value < least:
            raise expected(f"a whole number, {least} or more", value)
        if value > most:
            raise expected(f"at most {most:,}", value)
        return int(value)

    return check


def one_of(*words: str) -> Check:
    def check(value: Any) -> Any:
        if _word(value) not in words:
            raise expected(" or ".join(map(shown, words)), value)
        return _word(value)

    return check


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def size(least: int, *words: str) -> Check:
    def check(value: Any) -> Any:
        is_count = is_number(value) and isinstance(value, int) and value >= least
        is_share = isinstance(value, float) and 0 < value < 1
        if is_count or is_share or _word(value) in words:
            return _word(value)
        forms = f"a count ({least} or more, with no decimal point) or a share between 0 and 1"
        raise expected(forms + "".join(f' or "{word}"' for word in words), value)

    return check


def pool_size(value: Any) -> int | None:
    return None if value is None or _word(value) == "all" else int(whole(1)(value))


def doc_length(value: Any) -> Any:
    if _word(value) in ("mean", "raw"):
        return _word(value)
    if not is_number(value) or not 0 < value <= 1e9:
        raise expected('"mean", "raw" or a number above 0', value)
    return float(value)


def thresholds(most: float) -> Check:
    def check(value: Any) -> tuple[float, float]:
        if not (is_list(value) and len(value) == 2 and all(map(is_number, value))):
            raise expected("a pair [alpha1, alpha2], or a list of pairs", value)
        if not all(0 <= alpha <= most for alpha in value):
            raise expected(f"thresholds from 0 to {most:g}", value)
        if value[0] < value[1]:
            raise InputError(
                f"alpha1 = {value[0]} is below alpha2 = {value[1]}. A classifier is certain from "
                "alpha1 up and uncertain below alpha2, so put the larger one first."
            )
        return float(value[0]), float(value[1])

    return check


def name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise expected("a name in quotes", value)
    return value


def view_names(value: Any) -> Any:
    if _word(value) == "all":
        return "all"
    value = [value] if isinstance(value, str) else value
    if not is_list(value) or len(set(map(name, value))) < max(len(value), 1):
        raise expected('a list of different views, a list of such lists, or "all"', value)
    return tuple(value)


def name_or_table(value: Any) -> Any:
    return value if isinstance(value, Mapping) else name(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range)


def axis(check: Check, *, of_lists: bool = False, ranges: bool = False) -> Check:
    """One value, a list of them or, with `ranges`, a table of start, stop and step."""

    def check_all(value: Any) -> Sequence[Any]:
        if ranges and isinstance(value, Mapping):
            value = _range(value)
        if is_list(value) and not value:
            raise InputError("the list is empty. Give at least one value, or leave the key out.")
        if isinstance(value, range):  # kept as it is: it may be far too long to list
            check(value[0]), check(value[-1])
            return value
        is_one = not is_list(value) or (of_lists and not any(map(is_list, value)))
        return [check(one) for one in ([value] if is_one else value)]

    return check_all


def _range(table: Mapping[str, Any]) -> range:
    if "stop" not in table or table.keys() - {"start", "stop", "step"}:
        raise expected("a range such as { start = 0, stop = 30 }, with an optional step", table)
    start, stop = whole(0)(table.get("start", 0)), whole(0)(table["stop"])
    if stop <= start:
        raise InputError(f"the range is empty. Raise stop above start = {start}.")
    return range(start, stop, whole(1)(table.get("step", 1)))
