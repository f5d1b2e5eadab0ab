"""The table that `label` writes: the input's rows with a label each, and marks on those to label next."""

from dataclasses import replace
from typing import Any

import numpy as np

from cotrain_core.arrays import UNLABELLED, Bools, Ints
from cotrain_sweep.data.corpus import Corpus, kept_rows
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.labelling.own_columns import with_columns
from cotrain_sweep.labelling.predicting import Labelling


def passes_of(raw: RawData, corpus: Corpus) -> Ints:
    """By row of the corpus: the pass that first asked for it, or 0."""
    asked = raw.table.asked if raw.table else ()
    return np.array(asked or [0] * len(raw.labels))[kept_rows(raw, corpus.classes)]


def may_be_asked(passes: Ints, corpus: Corpus) -> Bools:
    """Not a row that was left blank while others of its pass were filled in."""
    return ~np.isin(passes, passes[(passes > 0) & (corpus.labels != UNLABELLED)])


def labelled_table(
    raw: RawData, corpus: Corpus, labelling: Labelling, ask: Ints | None = None
) -> Table:
    """The input's rows, in order, with the new columns. Rows of other classes keep their label."""
    numbers = list(range(1, len(raw.labels) + 1))
    table = raw.table or Table(["row", "label"], [numbers, raw.labels], numbers)
    rows = kept_rows(raw, corpus.classes)

    def spread(values: list[Any], otherwise: Any = None) -> list[Any]:
        column = list(otherwise or [None] * len(raw.labels))
        for row, value in zip(rows, values, strict=True):
            column[row] = value
        return column

    # A class is written as the file mostly writes it, and keeps its type: 3 stays a number.
    cells = table.columns[table.find(raw.settled.get("label", "label"), "label")]
    written: dict[str | None, Any] = {
        label: cell
        for label, cell in zip(raw.labels, cells, strict=True)
        if isinstance(cell, int | float) and label is not None
    }
    classes = np.array([written.get(name, name) for name in corpus.classes], dtype=object)
    added = {
        "predicted": spread(
            classes[labelling.predicted].tolist(), [written.get(n, n) for n in raw.labels]
        ),
        "confidence": spread(labelling.confidence.round(6).tolist()),
        **{f"vote_{name}": spread(classes[own].tolist()) for name, own in labelling.votes.items()},
        "iteration": spread([None if at < 0 else at for at in labelling.iteration.tolist()]),
    }
    if ask is not None:
        ranks = {rows[row]: rank for rank, row in enumerate(ask.tolist(), 1)}
        added["ask"] = [ranks.get(row) for row in range(len(numbers))]
    if ask is not None or table.asked:
        before, wanted = (
            table.asked or [0] * len(numbers),
            added.get("ask") or [None] * len(numbers),
        )
        now = max(before) + 1
        added["asked"] = [own or (rank and now) for own, rank in zip(before, wanted, strict=True)]
    return with_columns(_as_given(table, raw), added)


def _as_given(table: Table, raw: RawData) -> Table:
    """Of the derived columns, only those in use stay: a flat file has no other way to hold them."""
    used = {raw.settled.get("label"), *(name for own in raw.column_names.values() for name in own)}
    kept = [n for n, name in enumerate(table.names) if n < table.n_own or name in used]
    return replace(
        table, names=[table.names[n] for n in kept], columns=[table.columns[n] for n in kept]
    )
