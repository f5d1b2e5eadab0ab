"""The columns that `label` adds to a table, and how it knows them again in its own output."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.spreadsheet import as_it_was

PREFIX = "cotrain_"


def with_columns(table: Table, added: Mapping[str, Sequence[Any]]) -> Table:
    """A column of the table's own keeps its name, and ours gets a prefix."""
    names = list(table.names)
    for name in added:
        while table.matches(name):
            name = PREFIX + name
        names.append(name)
    return Table(names, [*table.columns, *added.values()], table.places, settled=table.settled)


def _ours(table: Table, name: str) -> int | None:
    """Of the columns of this name, the one with most prefixes."""
    found = [
        (len(own), place)
        for place, own in enumerate(map(identity, table.names))
        if own.endswith(name) and not own.removesuffix(name).replace(PREFIX, "")
    ]
    return max(found)[1] if found else None


def without_own_columns(table: Table) -> Table:
    """The table that `label --ask` wrote this one from, if it did, with `asked` set."""
    if (asked := _ours(table, "asked")) is None:
        return table
    passes = list(map(identity, table.columns[asked]))
    if not all(own.isdecimal() and 0 < int(own[:7]) < 10**6 for own in set(passes) - {""}):
        return table  # the user's own column, which holds something else
    first = _ours(table, "predicted")
    later = [_ours(table, name) for name in ("confidence", "iteration")]
    later = [place for place in later if place is not None and place > (first or 0)]
    ours = {first, asked, _ours(table, "ask"), *later}
    # Votes go by the names of views, so they are known by their place: ours stand side by side.
    for place in reversed(range(len(table.names))):
        is_vote = identity(table.names[place]).replace(PREFIX, "").startswith("vote_")
        if is_vote and place + 1 in ours - {first}:
            ours.add(place)
    kept = [place for place in range(len(table.names)) if place not in ours]
    names, columns = [table.names[n] for n in kept], [table.columns[n] for n in kept]
    if table.is_delimited:
        names, columns = list(map(as_it_was, names)), [list(map(as_it_was, c)) for c in columns]
    return replace(table, names=names, columns=columns, asked=[int(own or 0) for own in passes])
