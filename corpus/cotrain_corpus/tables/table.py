"""Rows and named columns, as read from a user's file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.labels import identity
from cotrain_core.common.notes import Note
from cotrain_corpus.tables.saved_forms import Dialect, JsonRows, Worksheet

ARRAY = "(array)"  # the one column of a file that holds only vectors, whose rows go by order


def is_a_number(column: str) -> bool:
    return column.isascii() and column.removeprefix("-").isdecimal()


@dataclass(frozen=True)
class EarlierOutput:
    """What the columns that `label` added to a file tell. They are no longer in its table."""

    places: Mapping[str, int]  # of those columns in the file, by name
    asked: Sequence[int]  # each row's pass of `--ask`, or 0; empty if none was ever asked for
    typed: Mapping[int, Any]  # by row, what the user has typed into `predicted`
    given: Collection[int]  # the rows that had a label when it was written
    fingerprints: Sequence[str]  # by row, of the user's cells as they were written, or empty
    unclear_change: str | None  # one to our columns that writing them anew would lose


@dataclass(eq=False)
class Table:
    names: list[str]
    columns: list[Sequence[Any]]  # a cell is None where the file has nothing
    places: Sequence[Any]  # of each row, for messages: a line's number, or a description
    notes: list[Note] = field(default_factory=list)  # what the user should know of the reading
    settled: dict[str, Any] = field(default_factory=dict)  # spec keys that it was read with
    parts: Sequence[int | None] = ()  # of each row, as the name of its file or folder tells
    saved_as: "Dialect | Worksheet | JsonRows | pa.Schema | None" = None
    outside: Sequence[str] = ()  # text in the file that is no part of the table, such as a title
    header_line: int | None = None
    ignored: Collection[str] = ()  # columns that the format itself says are no features
    earlier: EarlierOutput | None = None  # if `label` wrote the file
    n_derived: int = 0  # of the last columns, which are read out of the others or off file names
    class_names: dict[str, list[str]] = field(
        default_factory=dict
    )  # by column, where it numbers them
    lacking: dict[str, str] = field(
        default_factory=dict
    )  # columns, and a file that is without them

    @classmethod
    def of_frame(cls, frame: Any, places: Sequence[Any] | None = None) -> "Table":
        columns = [
            column.astype(object).where(column.notna(), None).tolist()
            for _, column in frame.items()
        ]
        places = places or [f"row {number}" for number in range(1, len(frame) + 1)]
        return cls([str(name) for name in frame.columns], columns, places)

    def with_derived(self, more: Mapping[str, Sequence[Any]]) -> "Table":
        more = {name: cells for name, cells in more.items() if not self.matches(name)}
        names, columns = [*self.names, *more], [*self.columns, *more.values()]
        return replace(self, names=names, columns=columns, n_derived=self.n_derived + len(more))

    @property
    def asked(self) -> Sequence[int]:
        return self.earlier.asked if self.earlier else ()

    def with_only(self, places: Sequence[int]) -> "Table":
        """Return the table with only the columns at these places, which must be in order."""
        return replace(
            self,
            names=[self.names[place] for place in places],
            columns=[self.columns[place] for place in places],
            n_derived=sum(place >= self.n_own for place in places),
        )

    def with_class_names(self) -> "Table":
        """Return the table with names in place of the numbers of classes, and None for -1."""
        columns = list(self.columns)
        for place, column in enumerate(self.names):
            if names := self.class_names.get(column):
                named = {str(number): name for number, name in enumerate(names)} | {"-1": None}
                columns[place] = [named.get(identity(cell), cell) for cell in columns[place]]
        return replace(self, columns=columns)

    @property
    def n_own(self) -> int:
        return len(self.names) - self.n_derived

    def place(self, row: int) -> str:
        place = self.places[row]
        return place if isinstance(place, str) else f"line {place}"

    def matches(self, name: str) -> list[int]:
        exact = [place for place, own in enumerate(self.names) if own == name]
        wanted = identity(name)
        return exact or [place for place, own in enumerate(self.names) if identity(own) == wanted]

    def find(self, column: str | int, key: str) -> int:
        """By name, or by number: 1 is the first column and -1 the last."""
        if isinstance(column, str) and is_a_number(column) and not self.matches(column):
            column = int(column)  # as a flag gives it
        if isinstance(column, int):
            if not 0 < abs(column) <= self.n_own:
                raise InputError(
                    f"dataset.{key}: there is no column {column}. They go from 1 to {self.n_own}."
                )
            return column - 1 if column > 0 else self.n_own + column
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
