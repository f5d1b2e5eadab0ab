"""What a store holds of a fit."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cotrain_core.methods.axes import Reading


class StoredFit(NamedTuple):
    readings: tuple[Reading, ...] = ()
    roles: frozenset[tuple[Reading, str]] = frozenset()  # of the baselines that are paired
    measures: tuple[tuple[str, int], ...] = ()  # each one's identity, and its last iteration
    parts: tuple[str, ...] = ()

    def with_those_of(self, other: "StoredFit") -> "StoredFit":
        return StoredFit(
            tuple(dict.fromkeys(self.readings + other.readings)),
            self.roles | other.roles,
            tuple(dict(sorted(self.measures + other.measures)).items()),
            self.parts + other.parts,
        )


def to_json(holdings: Mapping[str, StoredFit]) -> list[Any]:
    """Most fits of a part hold the same, so they are listed by what they hold."""
    groups = defaultdict(list)
    for fit_id, held in holdings.items():
        groups[held].append(fit_id)
    return [
        [held.readings, sorted(held.roles, key=repr), held.measures, fit_ids]
        for held, fit_ids in groups.items()
    ]


def from_json(groups: Iterable[Any]) -> dict[str, StoredFit]:
    holdings: dict[str, StoredFit] = {}
    for readings, roles, measures, fit_ids in groups:
        held = StoredFit(
            tuple(map(_reading, readings)),
            frozenset((_reading(reading), role) for reading, role in roles),
            tuple(map(tuple, measures)),
        )
        holdings |= dict.fromkeys(fit_ids, held)
    return holdings


def _reading(values: Sequence[Any]) -> Reading:
    return Reading(*(tuple(own) if isinstance(own, list) else own for own in values))  # type: ignore[arg-type]
