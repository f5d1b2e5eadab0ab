"""A data set as a source gives it, before any preparation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Embed
from cotrain_corpus.tables.table import Table


@dataclass(frozen=True, eq=False)
class RawData:
    views: Mapping[str, Any]  # each a list of texts, or a matrix with a row per example
    labels: Sequence[str | None]  # None for an unlabelled row
    word_counts: bool = False  # its matrices count words, so they are treated like text
    # The views that are embeddings: each with the model for its texts, or None if it has vectors
    embeddings: Mapping[str, Embed | None] = field(default_factory=dict)
    class_numbers: Mapping[str, str] = field(
        default_factory=dict
    )  # where a file numbers its classes
    origin: str | None = None
    is_built_in: bool = False  # it keeps the preparation of the papers that used it
    repeats: Mapping[int, int] = field(default_factory=dict)  # rows that only repeat an earlier one
    typed: Collection[int] = frozenset()  # rows whose label stands only in the column `predicted`
    skipped: Collection[int] = frozenset()  # rows with nothing to learn from or to label
    column_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by view
    notes: Sequence[Note] = ()  # what the user should know of the reading
    table: Table | None = None  # that it was picked out of
    # Each row's official part, if it seems to have one, and the `part` that would ask for these
    parts: Sequence[int | None] = ()
    part_key: str | int | bool = True
    settled: Mapping[str, Any] = field(default_factory=dict)  # spec keys that it was read with
