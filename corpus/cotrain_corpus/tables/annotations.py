"""Settles each row's label where a table has more than its column of labels says."""

from collections import defaultdict
from dataclasses import replace

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import class_key, identity, tidy, unify
from cotrain_core.common.notes import Note
from cotrain_corpus.class_names import with_aliases
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.tables.table import Table


def with_each_text_once(raw: RawData, table: Table) -> RawData:
    """Labelling tools export a text once for each annotator, under one id. Count it once.

    A text on which the annotators differ is unlabelled.
    """
    texts = [view for view in raw.views.values() if isinstance(view, list)]
    if not texts or not (ids := table.matches("id") or table.matches("_input_hash")):  # Prodigy's
        return raw
    copies = defaultdict(list)
    for row, id_ in enumerate(map(identity, table.columns[ids[0]])):
        if id_:
            copies[
                id_, raw.parts[row] if raw.parts else None, *(view[row] for view in texts)
            ].append(row)
    if not (repeated := [rows for rows in copies.values() if len(rows) > 1]):
        return raw
    labels, disputed = list(raw.labels), []
    for rows in repeated:
        given = {labels[row] for row in rows} - {None}
        disputed += rows[:1] * (len(given) > 1)
        agreed = given.pop() if len(given) == 1 else None
        for row in rows:
            labels[row] = agreed
    repeats = {row: rows[0] for rows in repeated for row in rows[1:]}
    notes = [
        Note(
            "repeated-ids",
            f"Ids come again with their texts, so {len(labels):,} rows count as {len(labels) - len(repeats):,}.",
        )
    ]
    if disputed:
        notes.append(
            Note(
                "conflicting-labels",
                f"{len(disputed):,} rows have several labels and are unlabelled, the first at "
                f"{table.place(disputed[0])}.",
                "warning",
            )
        )
    return replace(raw, labels=labels, repeats=repeats, notes=[*raw.notes, *notes])


def with_typed_labels(raw: RawData, table: Table, dataset: Dataset) -> RawData:
    """What the user has typed into the column `predicted` of an earlier output is a label."""
    typed = table.earlier.typed if table.earlier else {}
    if not typed:
        return raw
    names = {number: name for name, number in raw.class_numbers.items()}
    cells = unify(
        [names.get(tidy(cell), cell) for cell in typed.values()], dataset.unlabelled_mark or ()
    )
    labels, only_there = list(raw.labels), set[int]()
    for row, label in zip(typed, with_aliases(cells, dataset.aliases), strict=True):
        given = labels[first := raw.repeats.get(row, row)]
        if given == "-1" and label not in (None, "-1"):  # it may yet turn out to mean unlabelled
            given, only_there = None, only_there | {row}
        if label and given and class_key(label) != class_key(given):
            raise InputError(
                f'{table.place(row)} has the label "{given}", and "{label}" is typed into "predicted". '
                "Make the two agree, or clear one."
            )
        labels[first] = given or label
        only_there |= {row} if label and not raw.labels[first] else set()
    note = Note(
        "typed-labels",
        f'{len(typed):,} values that were typed into "predicted" count as your labels.',
    )
    return replace(raw, labels=unify(labels), typed=only_there, notes=[*raw.notes, note])
