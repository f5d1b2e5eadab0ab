"""What a store holds of a fit, so that a later sweep can add exactly what is missing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cotrain_core.methods.axes import Reading


class StoredFit(NamedTuple):
    """The rows of one fit that are stored.

    Attributes:
        readings: The k and the thresholds of each of its stored runs.
        roles: The (reading, role) of each baseline with which one of those runs is paired.
        measures: The identity of each stored measure, and the last iteration for which it is stored.
        predictions: Each k at which its test predictions are stored. None is for a fit without rounds.
        parts: The names of the store's parts that hold these rows.
    """

    readings: tuple[Reading, ...] = ()
    roles: frozenset[tuple[Reading, str]] = frozenset()
    measures: tuple[tuple[str, int], ...] = ()
    predictions: frozenset[int | None] = frozenset()
    parts: tuple[str, ...] = ()

    def union(self, other: "StoredFit") -> "StoredFit":
        """Return what this and another record of the same fit hold together."""
        last_iterations = dict(sorted(self.measures + other.measures))  # The highest comes last.
        return StoredFit(
            readings=tuple(dict.fromkeys(self.readings + other.readings)),
            roles=self.roles | other.roles,
            measures=tuple(last_iterations.items()),
            predictions=self.predictions | other.predictions,
            parts=self.parts + other.parts,
        )


def to_json(fits: Mapping[str, StoredFit]) -> list[Any]:
    """Return a list of [readings, roles, measures, fit ids, predictions], for the metadata of a part.

    Most fits of a part hold the same, so each entry lists all the fits to which it applies.
    """
    ids_by_content = defaultdict(list)
    for fit_id, stored in fits.items():
        ids_by_content[stored].append(fit_id)
    return [
        [
            stored.readings,
            sorted(stored.roles, key=repr),
            stored.measures,
            fit_ids,
            sorted(stored.predictions, key=repr),
        ]
        for stored, fit_ids in ids_by_content.items()
    ]


def from_json(entries: Iterable[Any]) -> dict[str, StoredFit]:
    """Return what is stored of each fit, by its id, from the result of `to_json`."""
    fits: dict[str, StoredFit] = {}
    for readings, roles, measures, fit_ids, *since_format_3 in entries:
        stored = StoredFit(
            readings=tuple(map(_parse_reading, readings)),
            roles=frozenset((_parse_reading(reading), role) for reading, role in roles),
            measures=tuple(map(tuple, measures)),
            predictions=frozenset(since_format_3[0] if since_format_3 else ()),
        )
        fits |= dict.fromkeys(fit_ids, stored)
    return fits


def _parse_reading(values: Sequence[Any]) -> Reading:
    fields: list[Any] = [tuple(value) if isinstance(value, list) else value for value in values]
    return Reading(*fields)
