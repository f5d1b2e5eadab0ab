"""Decides whether `label` may write to a file: only where nothing of the user's would be lost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import ERROR_VALUES
from cotrain_core.common.labels import class_key, identity, tidy
from cotrain_corpus.inferred_dataset import Opened, read_as_output
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.tables.fingerprints import comparable, hash_of
from cotrain_corpus.tables.saved_forms import Dialect, JsonRows, Worksheet
from cotrain_corpus.tables.table import Table
from cotrain_labelling.output import workbook
from cotrain_labelling.output.columns import users_table
from cotrain_labelling.output.writers import check_writable

SAVED_AS = {
    ".csv": Dialect,
    ".tsv": Dialect,
    ".jsonl": JsonRows,
    ".parquet": pa.Schema,
    ".xlsx": Worksheet,
}


def check_destination(out: Path, opened: Opened, *, may_be_the_input: bool) -> None:
    """Raise InputError, naming what would be lost, unless `out` may be written."""
    if opened.is_read_from(out):
        _check_in_place(out, opened, may_be_the_input)
    elif out.exists() and out.stat().st_size:
        _check_earlier_output(out, opened)
    check_writable(out, opened.raw.table)


def _check_in_place(out: Path, opened: Opened, may_be_the_input: bool) -> None:
    table, is_all = opened.raw.table, opened.has_the_source(out)
    if not (may_be_the_input and table and is_all):
        raise InputError(
            f"--out {out} is part of the input. Choose another place, so that nothing is lost."
            + " Only with --ask may it be the input file." * is_all
        )
    if table.earlier and table.earlier.unclear_change:
        raise InputError(f"--out {out} is the input, and {table.earlier.unclear_change}.")
    if workbook.can_be_edited(table):
        return
    if isinstance(table.saved_as, Worksheet):
        lost = "its formatting, as the sheet has no header for the new columns, or the workbook has macros"
    elif table.outside:
        lost = f'what stands outside its table, as a title does: "{table.outside[0][:60]}"'
    elif not isinstance(table.saved_as, SAVED_AS[out.suffix.lower()]):
        lost = "its layout"
    else:
        return
    raise InputError(
        f"--out {out} is the input, and would lose {lost}. Write to another file, and go on with that one."
    )


def _check_earlier_output(out: Path, opened: Opened) -> None:
    source = opened.raw.table and opened.raw.table.saved_as
    encoding = {"encoding": source.encoding} if isinstance(source, Dialect) else {}
    found = read_as_output(opened.keys | encoding | {"source": str(out.absolute())}, Path())
    if not found:
        raise InputError(
            f"--out {out} exists, and is no output of `label`: all that it holds would be lost. "
            "Choose another name, or delete it."
        )
    if lost := next(_losses(found[1], opened), None):
        raise InputError(
            f"--out {out} has {lost}, which the input lacks, and which would be lost. To go on with it, "
            f"give {out} as the input. If the input is the newer one, delete {out}."
        )
    if doubt := found[1].earlier and found[1].earlier.unclear_change:
        raise InputError(f"--out {out} would lose a change: {doubt}.")


def _losses(output: Table, opened: Opened) -> Iterator[str]:
    """Describe each label and each change of the user's that is in `output` and not in the input."""
    source = users_table(opened.raw).with_class_names()
    comparison = _Comparison(
        output.with_class_names(), source, opened.raw, opened.dataset.unlabelled_mark or ()
    )
    yield from comparison.renamed_columns()
    yield from comparison.lost_labels()
    yield from comparison.lost_changes()
    for text in output.outside:
        if text not in source.outside:
            yield f'"{text[:60]}" outside its table'
    if isinstance(output.saved_as, Worksheet):
        contents = workbook.contents_beside_the_table(output.saved_as)
        if isinstance(source.saved_as, Worksheet):
            contents -= workbook.contents_beside_the_table(source.saved_as)
        yield from (text[:100] for text in sorted(contents))


class _Comparison:
    """An earlier output beside the input. Both are held as comparable texts, in the output's columns."""

    def __init__(self, output: Table, source: Table, raw: RawData, marks: Sequence[Any]) -> None:
        assert output.earlier
        self._output, self._earlier, self._source, self._raw = output, output.earlier, source, raw
        self._places = _places_in(source, output)
        self._in_output = [list(map(comparable, column)) for column in output.columns]
        self._in_source = [
            [""] * len(source.places)
            if place is None
            else list(map(comparable, source.columns[place]))
            for place in self._places
        ]
        self._label_in_source = source.find(raw.settled.get("label", "label"), "label")
        self._label_columns = [
            n for n, place in enumerate(self._places) if place == self._label_in_source
        ]
        self._other_columns = [
            n for n, place in enumerate(self._places) if place != self._label_in_source
        ]
        self._no_label = {"", *ERROR_VALUES, *map(class_key, marks)}

    def _labels_of(self, row: int) -> set[str]:
        cells = [
            comparable(self._earlier.typed.get(row)),
            *_cells(self._in_output, row, self._label_columns),
        ]
        return set(map(class_key, cells)) - self._no_label

    def renamed_columns(self) -> Iterator[str]:
        source = self._source
        unmatched = [
            set(map(comparable, source.columns[place]))
            for place, name in enumerate(source.names)
            if place not in self._places and source.names.count(name) == 1
        ]
        for name, place, column in zip(
            self._output.names, self._places, self._in_output, strict=True
        ):
            if place is None and any(column) and set(column) in unmatched:
                yield f'a column renamed to "{name}"'

    def lost_labels(self) -> Iterator[str]:
        """A row is known by its texts or numbers, wherever it now stands."""
        features = {name for names in self._raw.column_names.values() for name in names}
        known_by = [
            n
            for n, place in enumerate(self._places)
            if place is not None and self._source.names[place] in features
        ] or self._other_columns
        in_source = Counter(
            (_cells(self._in_source, row, known_by), label)
            for row, cell in enumerate(self._source.columns[self._label_in_source])
            for label in {class_key(comparable(cell)), class_key(comparable(self._raw.labels[row]))}
        )
        for row in range(len(self._output.places)):
            for label in self._labels_of(row):
                in_source[key := (_cells(self._in_output, row, known_by), label)] -= 1
                if in_source[key] < 0:
                    yield f'the label "{label[:40]}" at {self._output.place(row)}'

    def lost_changes(self) -> Iterator[str]:
        """A row that is not as it was written must be in the input, cell for cell."""
        output, fingerprints = self._output, self._earlier.fingerprints
        # Without fingerprints, a blank label may be as we wrote it, and filled in the input since.
        compared = range(len(self._places)) if any(fingerprints) else self._other_columns
        in_source = {
            _cells(self._in_source, row, compared) for row in range(len(self._source.places))
        }
        for row, cells in enumerate(zip(*output.columns, strict=True)):
            is_changed = not fingerprints or fingerprints[row] != hash_of(cells)
            has_a_label_elsewhere = row in self._earlier.given and not self._labels_of(row)
            if (is_changed or has_a_label_elsewhere) and _cells(
                self._in_output, row, compared
            ) not in in_source:
                new_cells = (
                    f'"{tidy(cells[n])[:40]}" in "{output.names[n]}"'
                    for n in compared
                    if self._in_output[n][row] not in ("", *self._in_source[n])
                )
                yield f"{next(new_cells, 'a change')} at {output.place(row)}"


def _cells(columns: list[list[str]], row: int, among: Sequence[int]) -> tuple[str, ...]:
    return tuple(columns[n][row] for n in among)


def _places_in(source: Table, output: Table) -> list[int | None]:
    """Return for each column of `output` the place of its namesake in `source`, if it has one."""
    free = dict(enumerate(map(identity, source.names)))
    places = []
    for name in map(identity, output.names):
        places.append(next((place for place, other in free.items() if other == name), None))
        free.pop(-1 if places[-1] is None else places[-1], None)
    return places
