"""The key `pair` of a [[dataset]] block: its check, and the levels that its lists stand for."""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

from cotrain_core.common import values
from cotrain_core.common.errors import InputError, suggestion


class Level(NamedTuple):
    """How the second view of a paired corpus is made.

    Attributes:
        same: The share of the rows whose second text is their own.
        noise: The share of the rows whose second text is that of a random row.
    """

    same: float
    noise: float

    @property
    def rest(self) -> float:
        """Return the share of the rows whose second text is that of another row of their class."""
        return round(1 - self.same - self.noise, 9)  # In floats, 1 - 0.7 - 0.3 is not 0.

    @property
    def suffix(self) -> str:
        """Return what the name of a data set gains if this level is one of a list."""
        return f" same={self.same:g} noise={self.noise:g}"


def check_pair(value: Any) -> dict[str, Any] | None:
    """Return the key as a table of `same` and `noise`, each a float or a list, or None for false."""
    if value is False or value is None:
        return None
    table = {} if value is True else value
    if not isinstance(table, Mapping):
        raise values.expected("true, or a table such as { same = 0.3, noise = 0 }", value)
    for key in table:
        if key not in Level._fields:
            raise InputError(
                f"`{key}` is not one of its keys. {suggestion(str(key), Level._fields)}"
            )
    pair = {key: _check_shares(key, table.get(key, 0)) for key in Level._fields}
    if not list_levels(pair):
        raise InputError(
            "`same` and `noise` are shares of the same rows, and add up to more than 1. Lower one."
        )
    return pair


def _check_shares(key: str, value: Any) -> float | list[float]:
    shares = value if values.is_list(value) else [value]
    are_numbers = all(
        isinstance(share, int | float) and type(share) is not bool for share in shares
    )
    if not (shares and are_numbers and all(0 <= share <= 1 for share in shares)):
        raise values.expected(f"a share from 0 to 1, or a list of them, for `{key}`", value)
    floats = list(dict.fromkeys(abs(float(share)) for share in shares))  # -0.0 would show in a name
    return floats if values.is_list(value) else floats[0]


def has_lists(pair: Mapping[str, Any] | None) -> bool:
    """Return True if a checked `pair` is in the form that stands for several data sets."""
    return pair is not None and any(map(values.is_list, pair.values()))


def list_levels(pair: Mapping[str, Any]) -> list[Level]:
    """Return each combination of `same` and `noise` in a checked `pair` whose sum is at most 1."""
    lists = [pair[key] if values.is_list(pair[key]) else [pair[key]] for key in Level._fields]
    return [level for level in map(Level._make, product(*lists)) if level.rest >= 0]
