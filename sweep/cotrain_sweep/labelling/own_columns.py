"""The columns that `label` adds to a table, and how it knows them again in its own output."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.errors import InputError
from cotrain_sweep.spreadsheet import as_it_was

PREFIX = "cotrain_"
CHANCE = re.compile(r"[01]|0[.,]\d+|\d([.,]\d+)?e-\d+")


def with_columns(table: Table, added: Mapping[str, Sequence[Any]]) -> Table:
    """A column of the table's own keeps its name, and ours gets a prefix."""
    names = list(table.names)
    for name in added:
        while table.matches(name):
            name = PREFIX + name
        names.append(name)
    encoding = table.encoding if "asked" in added else None
    columns = [*table.columns, *added.values()]
    return Table(names, columns, table.places, settled=table.settled, encoding=encoding)


def _named(table: Table, name: str) -> int | None:
    """Of the columns of this name, the one with most prefixes."""
    found = [
        (len(own), place)
        for place, own in enumerate(map(identity, table.names))
        if own.endswith(name) and not own.removesuffix(name).replace(PREFIX, "")
    ]
    return max(found)[1] if found else None


def _is_a_count(cell: str) -> bool:
    return cell.isascii() and cell.isdecimal() and cell[0] != "0"


def without_own_columns(table: Table, in_use: Collection[str] = ()) -> Table:
    """The table that `label --ask` wrote this one from, if it did, with `asked` set.

    Users move, delete and add columns, so each of ours must also hold what we write. None of
    `in_use` is ours.
    """
    kept = {place for name in in_use for place in table.matches(name)}
    places = {
        name: place
        for name in ("predicted", "confidence", "iteration", "ask", "asked")
        if (place := _named(table, name)) is not None and place not in kept
    }
    if "asked" not in places:
        return table
    cells = {name: list(map(identity, table.columns[place])) for name, place in places.items()}
    has_all, passes = len(places) == 5, set(cells["asked"])
    for name in ("ask", "asked") if has_all and any(map(_is_a_count, passes)) else ():
        for row in (n for n, cell in enumerate(cells[name]) if cell and not _is_a_count(cell)):
            raise InputError(
                f'{table.place(row)} has "{cells[name][row][:40]}" in the column "{name}", which `label` '
                "writes. Labels go in your own column of labels, and notes in a column of your own."
            )
    are_passes = all(_is_a_count(own) and len(own) < 4 for own in passes - {""})
    if not (are_passes and "" in passes and (len(passes) > 1 or has_all)):  # first labels have none
        return table
    ours = _holding_what_we_write(table, places, cells) - kept
    others = [place for place in range(len(table.names)) if place not in ours]
    names, columns = [table.names[n] for n in others], [table.columns[n] for n in others]
    if table.encoding:
        names, columns = list(map(as_it_was, names)), [list(map(as_it_was, c)) for c in columns]
    note = f"Left aside, as written by `label`: {', '.join(table.names[n] for n in sorted(ours))}."
    asked = [int(own or 0) for own in cells["asked"]]
    return replace(table, names=names, columns=columns, asked=asked, notes=[*table.notes, note])


def _holding_what_we_write(
    table: Table, places: dict[str, int], cells: dict[str, list[str]]
) -> set[int]:
    found = {name: set(own) - {""} for name, own in cells.items()}
    ours = {
        places[name]
        for name in ("iteration", "ask", "asked")
        if name in places and all(map(str.isdecimal, found[name]))
    }
    if "1" in found.get("confidence", ()) and all(map(CHANCE.fullmatch, found["confidence"])):
        ours.add(places["confidence"])
    if "predicted" not in places:
        return ours
    n_blank, votes = cells.get("confidence", []).count(""), {}
    for place in range(places["predicted"] + 1, len(table.names)):
        if identity(table.names[place]).replace(PREFIX, "").startswith("vote_"):
            own = list(map(identity, table.columns[place]))
            if own.count("") <= n_blank and set(own) - {""} <= found["predicted"]:
                votes[place] = own
    # Where ours was deleted, one further to the left is the user's.
    is_in_place = places["predicted"] + 1 in ours | votes.keys()
    is_like_votes = any(
        sum(map(str.__eq__, own, cells["predicted"])) > len(own) / 2 for own in votes.values()
    )
    return ours | votes.keys() | ({places["predicted"]} if is_in_place or is_like_votes else set())
