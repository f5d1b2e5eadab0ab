"""Reads the data of `init`, `advise` or `label`, which may be a bare file or an output of `label`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cotrain_core.common.errors import InputError, Question, located
from cotrain_core.common.labels import tidy
from cotrain_corpus.dataset import (
    Dataset,
    parse_block,
)
from cotrain_corpus.inferred_roles import with_inferred_roles
from cotrain_corpus.labelled_file import LabelledFile
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers import formats
from cotrain_corpus.sources import load_raw
from cotrain_corpus.tables.added_columns import without_added_columns
from cotrain_corpus.tables.columns import VIEW_KEYS
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.table import Table

HEADER_KEYS = frozenset({"header", "header_rows", "columns"})
READER_KEYS = HEADER_KEYS | {"format", "encoding", "separator", "quote", "sheet"}
# What a spec says of one file alone, and so does not pass on to the file that its labels teach
KEYS_OF_ONE_FILE = READER_KEYS | {"source", "name", "id", "part", "draws", "path", "params"}


def read_data(
    keys: dict[str, Any],
    folder: Path,
    *,
    may_guess: bool,
    has_rows_to_label: bool,
    declared: Sequence[str] = (),
) -> tuple[dict[str, Any], Dataset, RawData]:
    """Read a data set without preparing it.

    Args:
        keys: A [[dataset]] block.
        folder: The folder that its paths are relative to.
        may_guess: Guess the column of labels, if neither the keys nor the format name it, and set
            aside the columns that look like votes.
        has_rows_to_label: Expect that column to have blanks.
        declared: The classes that the user declared, with which there need be no such column.

    Returns:
        The keys that were used, the same keys parsed, and the data. The keys may be fewer than
        those given, if the source is an output of `label`.
    """

    def with_roles(table: Table, dataset: Dataset) -> Table:
        return with_inferred_roles(table, dataset, declared, has_rows_to_label=has_rows_to_label)

    return _read_with_roles(keys, folder, with_roles if may_guess else None)


def read_labelled_file(
    source: str,
    spec_block: tuple[dict[str, Any], Path] | None,
    new_keys: dict[str, Any],
    overrides: Mapping[str, Any],
    declared: Sequence[str],
) -> tuple[LabelledFile, dict[str, Any]]:
    """Return the file of `label --from`, and the keys of the file that it is to label.

    The overrides hold for both files. But a spec says for itself how its file is to be read.
    """
    if spec_block:
        keys, folder = (
            overridden(spec_block[0], without_keys(overrides, READER_KEYS)),
            spec_block[1],
        )
        new_keys = overridden(without_keys(keys, KEYS_OF_ONE_FILE), new_keys)
    else:
        keys = {**without_keys(new_keys, KEYS_OF_ONE_FILE), **overrides, "source": source}
        folder = Path()

    def with_roles(table: Table, dataset: Dataset) -> Table:
        try:
            return with_inferred_roles(table, dataset, declared, has_rows_to_label=True)
        except Question:
            # All its rows may be labelled. But a column with blanks could hold the labels instead.
            if not all(all(map(tidy, cells)) for cells in table.columns):
                raise
            return with_inferred_roles(table, dataset, declared, has_rows_to_label=False)

    with located(f"--from {source}"):
        _, dataset, raw = _read_with_roles(keys, folder, None if spec_block else with_roles)
        labelled_file = LabelledFile.of(source, dataset, folder, raw)
    return labelled_file, labelled_file.keys_for(new_keys)


def read_beside(
    labelled_file: LabelledFile, source: str, keys: dict[str, Any], folder: Path
) -> tuple[dict[str, Any], Dataset, RawData]:
    """Return what `read_data` does, with the roles and the labelled rows of `labelled_file`."""

    def with_roles(table: Table, _: Dataset) -> Table:
        with located(source):
            return labelled_file.with_roles(table)

    keys, dataset, raw = _read_with_roles(keys, folder, with_roles)
    if raw.table is None:
        raise InputError(
            f"{source} is no table with named columns, which --from needs. Save it as one, such as CSV."
        )
    if labelled_file.table.columns == raw.table.columns:
        raise InputError(
            f"--from {labelled_file.source} has the very same rows as {source}. Drop --from."
        )
    return keys, dataset, labelled_file.appended_to(raw, dataset)


def overridden(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys with the overrides applied. Either of `text` and `views` replaces both."""
    if VIEW_KEYS & overrides.keys():
        keys = without_keys(keys, VIEW_KEYS)
    return {**keys, **overrides}


def without_keys(keys: Mapping[str, Any], unwanted: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key not in unwanted}


def _read_with_roles(
    keys: dict[str, Any], folder: Path, with_roles: Callable[[Table, Dataset], Table] | None
) -> tuple[dict[str, Any], Dataset, RawData]:
    """Return what `read_data` does. `with_roles` may change a table before its columns are picked."""
    if keys.get("pair") not in (None, False):
        raise InputError(
            "dataset.pair builds its views from every row's label, so it serves only in the spec of "
            "a sweep, for `plan`, `run` and `submit`. Remove it here."
        )
    for fewer_keys in _with_fewer_reader_keys(keys):
        if _read_output(fewer_keys, keys, folder):
            keys = fewer_keys
            break
    dataset = parse_block(Dataset, "dataset", keys)
    edit = (lambda table: with_roles(table, dataset)) if with_roles else None
    return keys, dataset, load_raw(dataset, folder, edit)


def read_as_output(keys: Mapping[str, Any], folder: Path) -> tuple[dict[str, Any], Table] | None:
    """Return the keys that read the source, and its table, if it is an output of `label`."""
    for attempt in (*_with_fewer_reader_keys(keys), dict(keys)):
        if table := _read_output(attempt, keys, folder):
            return attempt, table
    return None


def _with_fewer_reader_keys(keys: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the block without some of its reader keys, the fewest kept first. Most blocks have none.

    Users repeat the flags of their first input when they go on with an output of `label`. But an
    output always has a header, and may have another format or have been saved again.
    """
    given = READER_KEYS.intersection(keys)
    all_but_encoding = given - {"encoding"}
    about_the_header = given & HEADER_KEYS
    for dropped in dict.fromkeys([given, all_but_encoding, about_the_header]):
        if dropped:
            yield without_keys(keys, dropped)


def _read_output(
    keys: Mapping[str, Any], given_keys: Mapping[str, Any], folder: Path
) -> Table | None:
    """Return the source's table if `keys`, which are among `given_keys`, read an output of `label`."""
    if not isinstance(keys["source"], str):
        return None
    try:
        dataset = parse_block(Dataset, "dataset", keys)
        table = formats.read([keys["source"]], dataset, folder)
        if not isinstance(table, Table):
            return None
        table = without_added_columns(table, dataset.column_names)
    except InputError:
        return None
    # Unicode is recognised for certain. Any other guess must not overrule the user's encoding.
    encoding = table.saved_as.encoding if isinstance(table.saved_as, Dialect) else "utf-8"
    if "encoding" in given_keys.keys() - keys.keys() and not encoding.startswith("utf"):
        return None
    return table if table.earlier else None
