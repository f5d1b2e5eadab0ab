"""The columns that `label` adds to a table, and how it knows them again in its own output."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, combinations, islice
from typing import Any

import numpy as np

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import as_it_was
from cotrain_core.common.labels import identity, is_one_to_one, tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.tables.fingerprints import TYPED, Fingerprint, comparable, hash_of
from cotrain_corpus.tables.saved_forms import Dialect, Spelled, as_written
from cotrain_corpus.tables.table import EarlierOutput, Table

PREFIX = "cotrain_"
USUAL_COLUMNS = ("predicted", "confidence", "iteration", "ask", "asked")
NO_SCORES = hash_of([])[:4]  # in the fingerprint of a row without text
CHANCE = re.compile(r"[01]|0[.,]\d+|\d([.,]\d+)?e-\d+")


def free_name(table: Table, name: str) -> str:
    """A column of the table's own keeps its name, and ours gets a prefix."""
    while table.matches(name):
        name = PREFIX + name
    return name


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


def without_added_columns(table: Table, in_use: Collection[str] = ()) -> Table:
    """Return the table that `label` wrote this one from, with `earlier` set; or the table itself.

    Users move, delete and add columns, so each of ours must also hold what we write. None of
    `in_use` is ours.
    """
    kept = {place for name in in_use for place in table.matches(name)}
    places = {
        name: place
        for name in (*USUAL_COLUMNS, "fingerprint")
        if (place := _named(table, name)) is not None and place not in kept
    }
    cells = {name: list(map(identity, table.columns[place])) for name, place in places.items()}
    prints = list(map(Fingerprint.read, cells.get("fingerprint", ())))
    was_asked = _has_passes(table, places, cells)
    if not (
        any(prints)
        or (was_asked and {"ask", "iteration"} & places.keys())
        or _has_usual_columns(table, cells)
    ):
        return table
    ours, votes = _holding_what_we_write(table, places, cells, prints)
    ours -= kept
    places = {name: place for name, place in places.items() if place in ours}
    if isinstance(table.saved_as, Dialect):
        unguarded = [list(map(_unguarded, column)) for column in table.columns]
        table = replace(table, names=list(map(_unguarded, table.names)), columns=list(unguarded))
    users = table.with_only([place for place in range(len(table.names)) if place not in ours])
    scores = [
        table.columns[place] for place in (*votes, places.get("confidence")) if place is not None
    ]
    predicted = table.columns[places["predicted"]] if "predicted" in places else ()
    if any(prints):
        typed, doubt = _changes(users, prints, predicted, scores)
    else:
        typed, doubt = {}, _against_the_votes(table, predicted, votes, cells.get("iteration", ()))
    earlier = EarlierOutput(
        places={table.names[place]: place for place in sorted(ours)},
        asked=[int(cell or 0) for cell in cells["asked"]] if was_asked else (),
        typed=typed,
        given={row for row, cell in enumerate(cells["iteration"]) if cell == "0"}
        if "iteration" in places
        else set(),
        fingerprints=[mark.users_cells if mark else "" for mark in prints],
        unclear_change=doubt,
    )
    note = Note(
        "earlier-output", f"Left aside, as written by `label`: {', '.join(earlier.places)}."
    )
    doubts = [Note("edited-output", f"{doubt}.", "warning")] * bool(doubt)
    return replace(users, earlier=earlier, notes=[*table.notes, note, *doubts])


def _unguarded(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith("'"):
        return cell
    return Spelled.of(as_it_was(cell).lstrip(" "), as_it_was(as_written(cell)))


def _has_passes(table: Table, places: dict[str, int], cells: dict[str, list[str]]) -> bool:
    """Return True if the column `asked` holds the passes of `label --ask`."""
    if "asked" not in places:
        return False
    has_all, passes = places.keys() >= set(USUAL_COLUMNS), set(cells["asked"])
    for name in ("ask", "asked") if has_all and any(map(_is_a_count, passes)) else ():
        for row in (n for n, cell in enumerate(cells[name]) if cell and not _is_a_count(cell)):
            raise InputError(
                f'{table.place(row)} has "{cells[name][row][:40]}" in the column "{name}", which `label` '
                "writes. Labels go in your own column of labels, and notes in a column of your own."
            )
    are_passes = all(_is_a_count(cell) and len(cell) < 4 for cell in passes - {""})
    return are_passes and "" in passes and (len(passes) > 1 or has_all)  # first labels have none


def _has_usual_columns(table: Table, cells: dict[str, list[str]]) -> bool:
    has_votes = any(map(_is_a_vote, table.names))
    has_labels = "1" in cells.get("confidence", ()) and "0" in cells.get("iteration", ())
    return has_votes and has_labels and "predicted" in cells


def _is_a_vote(name: str) -> bool:
    return identity(name).replace(PREFIX, "").startswith("vote_")


def _holding_what_we_write(
    table: Table,
    places: dict[str, int],
    cells: dict[str, list[str]],
    prints: Sequence[Fingerprint | None],
) -> tuple[set[int], list[int]]:
    """Return the places of all our columns, and of the votes among them."""
    found = {name: set(column) - {""} for name, column in cells.items()}
    ours = {
        places[name]
        for name in ("iteration", "ask", "asked")
        if name in places and all(map(str.isdecimal, found[name]))
    }
    if any(prints) and all(map(Fingerprint.read, found["fingerprint"])):
        ours.add(places["fingerprint"])
    if "confidence" in places and all(map(CHANCE.fullmatch, found["confidence"])):
        ours |= {places["confidence"]} if "1" in found["confidence"] else set()
    if "predicted" not in places:
        return ours, []
    first, n_blank, votes = places["predicted"], cells.get("confidence", []).count(""), {}
    for place, name in enumerate(table.names):
        if _is_a_vote(name):
            votes[place] = list(map(identity, table.columns[place]))
    if (
        proven := _votes_by_fingerprint(table, list(votes), places.get("confidence"), prints)
    ) is not None:
        ours.add(places["confidence"])
        votes = {place: votes[place] for place in proven}
    else:
        votes = {
            place: column
            for place, column in votes.items()
            if place > first
            and column.count("") <= n_blank
            and set(column) - {""} <= found["predicted"]
        }
    # Where ours was deleted, one further to the left is the user's.
    is_ours = first + 1 in ours | votes.keys() or any(
        sum(map(str.__eq__, column, cells["predicted"])) > len(column) / 2
        for column in votes.values()
    )
    if any(prints):
        is_ours = _share_as_written(prints, table.columns[first]) > (0.2 if is_ours else 0.9)
    return ours | votes.keys() | ({first} if is_ours else set()), list(votes)


def _share_as_written(prints: Sequence[Fingerprint | None], predicted: Sequence[Any]) -> float:
    """Return the share of `predicted` that is as it was written, blank, or of a class that was renamed."""
    pairs = {
        (mark.predicted, _hash(cell)) for mark, cell in zip(prints, predicted, strict=True) if mark
    }
    pairs = {pair for pair in pairs if pair[0] != TYPED}
    if is_one_to_one(pairs):
        return 1.0
    same = [
        mark.predicted in (TYPED, _hash(cell)) or not comparable(cell)
        for mark, cell in zip(prints, predicted, strict=True)
        if mark
    ]
    return float(np.mean(same))


def _votes_by_fingerprint(
    table: Table, named: list[int], confidence: int | None, prints: Sequence[Fingerprint | None]
) -> tuple[int, ...] | None:
    """Return those of the columns named like votes that, with the confidence, give the fingerprints."""
    marks = [(row, mark) for row, mark in enumerate(prints) if mark and mark.scores != NO_SCORES][
        :20
    ]
    if confidence is None or not marks:
        return None
    subsets = (subset for n in range(1, len(named) + 1) for subset in combinations(named[::-1], n))
    for subset in chain(islice(subsets, 500), [tuple(named)]):
        columns = [table.columns[place] for place in (confidence, *subset)]
        n_same = sum(
            hash_of(column[row] for column in columns)[:4] == mark.scores for row, mark in marks
        )
        if n_same > len(marks) / 2:
            return tuple(sorted(subset))
    return None


def _hash(cell: Any) -> str:
    return _hash_of_text(str(cell)) if cell is not None else hash_of([])


@lru_cache(maxsize=4096)
def _hash_of_text(text: str) -> str:
    return hash_of([text])


def _changes(
    users: Table,
    prints: Sequence[Fingerprint | None],
    predicted: Sequence[Any],
    scores: Sequence[Sequence[Any]],
) -> tuple[dict[int, Any], str | None]:
    """Return what was typed into `predicted`, by row, and any change that cannot be kept."""
    rows_by_class = defaultdict(list)
    for row, mark in enumerate(prints if predicted else ()):
        rows_by_class[mark.predicted if mark else TYPED].append(row)
    typed: dict[int, Any] = {}
    is_renamed = False
    for written, rows in rows_by_class.items():
        changed = {row: predicted[row] for row in rows if _hash(predicted[row]) != written}
        # A class that has another name in all its rows was renamed, as by "replace all".
        if (
            written != TYPED
            and len(changed) == len(rows) > 1
            and len(set(map(_hash, changed.values()))) == 1
        ):
            is_renamed = True
        else:
            typed |= {row: cell for row, cell in changed.items() if comparable(cell)}
    _check_rows_are_whole(users, prints, typed)
    edited = [
        row
        for row, (mark, *cells) in enumerate(zip(prints, *scores, strict=True))
        if mark and row not in typed and hash_of(cells)[:4] != mark.scores
    ]
    if is_renamed or not 0 < len(edited) < len(prints) / 2:  # in most rows, a column was deleted
        return dict(sorted(typed.items())), None
    return dict(sorted(typed.items())), (
        f"the confidence or a vote was changed at {users.place(edited[0])}, and those are written "
        'anew. Put a label in your own column or in "predicted", and undo that change'
    )


def _check_rows_are_whole(
    users: Table, prints: Sequence[Fingerprint | None], typed: Collection[int]
) -> None:
    """A sort that leaves our columns out would give a typed label to another row."""

    def hashes(row: int) -> set[str]:
        return {hash_of([column[row]]) for column in users.columns}

    def has_changed(row: int) -> bool:
        mark = prints[row]
        return mark is not None and mark.longest_cell not in hashes(row)

    doubtful = list(filter(has_changed, typed))
    changed = list(filter(has_changed, range(len(prints)))) if doubtful else []
    # An edited text is nowhere now, but one that has moved is in another row that has changed.
    elsewhere = set().union(*map(hashes, changed))
    if any(mark and mark.longest_cell in elsewhere for mark in map(prints.__getitem__, changed)):
        raise InputError(
            f'rows were sorted or deleted without the column "predicted", so the label typed into it at '
            f"{users.place(min(doubtful))} may be another row's. Put such labels in your own column, and "
            'delete "predicted".'
        )


def _against_the_votes(
    table: Table, predicted: Sequence[Any], votes: list[int], iterations: Sequence[str]
) -> str | None:
    """Without fingerprints, a typed label shows only where it differs from every vote."""
    columns = [table.columns[place] for place in votes]
    for row, (cell, iteration, *said) in enumerate(
        zip(predicted, iterations, *columns, strict=False)
    ):
        agreed = set(map(identity, said))
        if iteration != "0" and len(agreed - {""}) == 1 and identity(cell) not in {"", *agreed}:
            return (
                f'"{tidy(cell)[:40]}" seems to be typed into "predicted" at {table.place(row)}. Put such '
                'labels in your own column, and clear "predicted"'
            )
    return None
