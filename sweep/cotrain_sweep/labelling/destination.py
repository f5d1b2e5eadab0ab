"""Decides whether `label` may write to a file: only where nothing of the user's would be lost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from cotrain_sweep.data.labels import class_key, identity, tidy
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.tables.fingerprints import comparable, hash_of
from cotrain_sweep.data.tables.saved_forms import Dialect, JsonRows, Worksheet
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.errors import InputError
from cotrain_sweep.labelling import worksheets
from cotrain_sweep.labelling.opening import Opened, read_as_output
from cotrain_sweep.labelling.sheet import users_table
from cotrain_sweep.labelling.writers import check_writable
from cotrain_sweep.spreadsheet import ERROR_VALUES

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
    if worksheets.can_be_edited(table):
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
    yield from _lost_cells(
        output.with_class_names(), source, opened.raw, opened.dataset.unlabelled_mark or ()
    )
    yield from (
        f'"{text[:60]}" outside its table' for text in output.outside if text not in source.outside
    )
    beside = [
        worksheets.contents_beside_the_table(table.saved_as)
        if isinstance(table.saved_as, Worksheet)
        else set()
        for table in ((output, source) if isinstance(output.saved_as, Worksheet) else ())
    ]
    yield from (text[:100] for text in sorted(beside[0] - beside[1])) if beside else ()


def _lost_cells(output: Table, source: Table, raw: RawData, marks: Sequence[Any]) -> Iterator[str]:
    assert output.earlier
    places = _places_in(source, output)
    n_rows = len(source.places)
    theirs = [list(map(comparable, column)) for column in output.columns]
    ours = [
        [""] * n_rows if p is None else list(map(comparable, source.columns[p])) for p in places
    ]
    unmatched = [
        set(map(comparable, source.columns[p]))
        for p in range(len(source.names))
        if p not in places and source.names.count(source.names[p]) == 1
    ]
    for name, place, column in zip(output.names, places, theirs, strict=True):
        if place is None and any(column) and set(column) in unmatched:
            yield f'a column renamed to "{name}"'
    label_place = source.find(raw.settled.get("label", "label"), "label")
    label = places.index(label_place) if label_place in places else None
    features = {name for names in raw.column_names.values() for name in names}
    others = [n for n in range(len(places)) if n != label]
    # A row is known by its texts or numbers, wherever it now stands.
    known_by = [
        n for n, p in enumerate(places) if p is not None and source.names[p] in features
    ] or others

    def cells(columns: list[list[str]], row: int, among: Sequence[int]) -> tuple[str, ...]:
        return tuple(columns[n][row] for n in among)

    labels = Counter(
        (cells(ours, row, known_by), key)
        for row, cell in enumerate(source.columns[label_place])
        for key in {class_key(comparable(cell)), class_key(comparable(raw.labels[row]))}
    )
    no_label = {"", *ERROR_VALUES, *map(class_key, marks)}
    prints, everything = output.earlier.fingerprints, range(len(places))
    # Without a fingerprint, a blank label may be as we wrote it, and filled in the input since.
    compared = everything if any(prints) else others
    rows = {cells(ours, row, compared) for row in range(n_rows)}
    for row in range(len(output.places)):
        given = {
            class_key(comparable(output.earlier.typed.get(row))),
            "" if label is None else class_key(theirs[label][row]),
        } - no_label
        for key in given:
            labels[cells(theirs, row, known_by), key] -= 1
            if labels[cells(theirs, row, known_by), key] < 0:
                yield f'the label "{key[:40]}" at {output.place(row)}'
        is_changed = not any(prints[row : row + 1]) or prints[row] != hash_of(
            column[row] for column in output.columns
        )
        has_a_label_elsewhere = row in output.earlier.given and not given
        if (is_changed or has_a_label_elsewhere) and cells(theirs, row, compared) not in rows:
            new = (n for n in compared if theirs[n][row] and theirs[n][row] not in ours[n])
            n = next(new, None)
            what = (
                "a change"
                if n is None
                else f'"{tidy(output.columns[n][row])[:40]}" in "{output.names[n]}"'
            )
            yield f"{what} at {output.place(row)}"


def _places_in(source: Table, output: Table) -> list[int | None]:
    """Return for each column of `output` the place of its namesake in `source`, if it has one."""
    free = dict(enumerate(map(identity, source.names)))
    places = []
    for name in map(identity, output.names):
        places.append(next((place for place, other in free.items() if other == name), None))
        free.pop(-1 if places[-1] is None else places[-1], None)
    return places
