"""The table that `label` writes: the input's rows with a label each, and marks on those to label next."""

from typing import Any

import numpy as np

from cotrain_core.arrays import UNLABELLED, Bools, Ints
from cotrain_core.common.labels import class_key
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.preparation.corpus_builder import kept_rows
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.tables.added_columns import free_name
from cotrain_corpus.tables.fingerprints import TYPED, Fingerprint
from cotrain_corpus.tables.table import Table
from cotrain_labelling.predictions import Labelling


def passes_of(raw: RawData, corpus: Corpus) -> Ints:
    """By row of the corpus: the pass that first asked for it, or 0."""
    asked = raw.table.asked if raw.table else ()
    return np.array(asked or [0] * len(raw.labels))[kept_rows(raw, corpus.classes)]


def may_be_asked(passes: Ints, corpus: Corpus) -> Bools:
    """Not a row that was left blank while others of its pass were filled in."""
    return ~np.isin(passes, passes[(passes > 0) & (corpus.labels != UNLABELLED)])


def users_table(raw: RawData) -> Table:
    """Return the user's columns. Derived ones stay if in use: a flat file has no other way to hold them."""
    if raw.table is None:
        numbers = list(range(1, len(raw.labels) + 1))
        return Table(["row", "label"], [numbers, raw.labels], numbers)
    table = raw.table
    used = {
        raw.settled.get("label"),
        *(name for names in raw.column_names.values() for name in names),
    }
    return table.with_only(
        [n for n, name in enumerate(table.names) if n < table.n_own or name in used]
    )


def added_columns(
    raw: RawData, corpus: Corpus, labelling: Labelling, ask: Ints | None = None
) -> dict[str, list[Any]]:
    """Return the new columns by name. A row that is not in the corpus keeps its label, if it has one."""
    table, rows, n_rows = (
        users_table(raw).with_class_names(),
        kept_rows(raw, corpus.classes),
        len(raw.labels),
    )

    def spread(values: list[Any], otherwise: Any = None) -> list[Any]:
        column = list(otherwise or [None] * n_rows)
        for row, value in zip(rows, values, strict=True):
            column[row] = value
        return [column[raw.repeats.get(row, row)] for row in range(n_rows)]

    # A class is written as the file mostly writes it, and keeps its type: 3 stays a number.
    cells = table.columns[table.find(raw.settled.get("label", "label"), "label")]
    written: dict[str | None, Any] = {
        label: cell
        for label, cell in zip(raw.labels, cells, strict=True)
        if isinstance(cell, int | float)
        and label is not None
        and class_key(cell) == class_key(label)
    }
    classes = np.array([written.get(name, name) for name in corpus.classes], dtype=object)
    predicted = spread(
        classes[labelling.predicted].tolist(), [written.get(name, name) for name in raw.labels]
    )
    scores = {
        "confidence": spread(labelling.confidence.round(6).tolist()),
        **{
            f"vote_{name}": spread(classes[votes].tolist())
            for name, votes in labelling.votes.items()
        },
    }
    iteration = spread([None if at < 0 else at for at in labelling.iteration.tolist()])
    added = {"predicted": predicted, **scores, "iteration": iteration}
    if ask is not None:
        ranks = {rows[row]: rank for rank, row in enumerate(ask.tolist(), 1)}
        added["ask"] = [ranks.get(row) for row in range(n_rows)]
    if ask is not None or table.asked:
        before, wanted = table.asked or [0] * n_rows, added.get("ask") or [None] * n_rows
        now = max(before) + 1
        added["asked"] = [
            earlier or (rank and now) for earlier, rank in zip(before, wanted, strict=True)
        ]
    prints = map(
        Fingerprint.of,
        zip(*table.columns, strict=True),
        predicted,
        zip(*scores.values(), strict=True),
    )
    added["fingerprint"] = [
        str(mark._replace(predicted=TYPED) if row in raw.typed else mark)
        for row, mark in enumerate(prints)
    ]
    return {free_name(table, name): cells for name, cells in added.items()}
