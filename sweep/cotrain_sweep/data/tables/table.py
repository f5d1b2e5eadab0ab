"""Rows and named columns, as read from a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.parts import part_in
from cotrain_sweep.errors import InputError, suggestion

ARRAY = "(array)"  # the one column of a file that holds only vectors, whose rows go by order


@dataclass(eq=False)
class Table:
    names: list[str]
    columns: list[Sequence[Any]]  # a cell is None where the file has nothing
    places: Sequence[Any]  # of each row, for messages: a line's number, or a description
    notes: list[str] = field(default_factory=list)  # what the user should know of the reading
    settled: dict[str, Any] = field(default_factory=dict)  # spec keys that it was read with
    parts: Sequence[int | None] = ()  # of each row, as the name of its file or folder tells
    encoding: str | None = None  # if it was read from CSV or the like
    asked: Sequence[int] = ()  # in an output of `label --ask`: each row's pass, or 0

    @classmethod
    def of_frame(cls, frame: Any, places: Sequence[Any] | None = None) -> "Table":
        columns = [
            column.astype(object).where(column.notna(), None).tolist()
            for _, column in frame.items()
        ]
        places = places or [f"row {number}" for number in range(1, len(frame) + 1)]
        return cls([str(name) for name in frame.columns], columns, places)

    def place(self, row: int) -> str:
        place = self.places[row]
        return place if isinstance(place, str) else f"line {place}"

    def matches(self, name: str) -> list[int]:
        exact = [place for place, own in enumerate(self.names) if own == name]
        wanted = identity(name)
        return exact or [place for place, own in enumerate(self.names) if identity(own) == wanted]

    def find(self, column: str | int, key: str) -> int:
        """By name, or by number: 1 is the first column and -1 the last."""
        if isinstance(column, int):
            if not 0 < abs(column) <= len(self.names):
                raise InputError(
                    f"dataset.{key}: there is no column {column}. They go from 1 to {len(self.names)}."
                )
            return column - 1 if column > 0 else len(self.names) + column
        found = self.matches(column)
        if len(found) > 1:
            raise InputError(f'dataset.{key}: two columns are called "{column}". Give its number.')
        if not found:
            raise InputError(
                f'dataset.{key}: there is no column "{column}". {suggestion(column, self.names)} '
                "If the file has no header, name its columns in dataset.columns."
            )
        return found[0]

    def reference(self, place: int) -> str | int:
        """What a spec can call this column."""
        name = self.names[place]
        return name if name.strip() and self.matches(name) == [place] else place + 1


def stacked(tables: dict[str, Table]) -> Table:
    """Files with the same columns, one below the other."""
    (first_name, first), *others = tables.items()
    if not others:
        return first
    columns = [list(column) for column in first.columns]
    for name, table in others:
        if list(map(identity, table.names)) != list(map(identity, first.names)):
            raise InputError(
                f"{name} and {first_name} have different columns, so they cannot be stacked."
            )
        for column, more in zip(columns, table.columns, strict=True):
            column.extend(more)
    places = [
        f"{name}, {t.place(row)}" for name, t in tables.items() for row in range(len(t.places))
    ]
    notes = [f"{name}: {note}" for name, table in tables.items() for note in table.notes]
    parts = [part for name, table in tables.items() for part in [part_in(name)] * len(table.places)]
    return Table(first.names, list(columns), places, notes, first.settled, parts, first.encoding)
