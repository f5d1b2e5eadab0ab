"""Loads the source of a [[dataset]] block: a built-in, a loader, files, or data in memory."""

import re
from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cotrain_core.common.errors import InputError, located, suggestion
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods.user_code import import_attribute
from cotrain_corpus.built_in.catalogue import BUILT_IN
from cotrain_corpus.class_names import with_aliases
from cotrain_corpus.dataset import COMMON_KEYS, LOADER_KEYS, SYNTHETIC_KEYS, Dataset, parse_view
from cotrain_corpus.given_splits import with_given_splits
from cotrain_corpus.pair_levels import has_lists
from cotrain_corpus.preparation.corpus_builder import prepare_corpus, prepare_unpaired
from cotrain_corpus.preparation.embeddings import Progress
from cotrain_corpus.preparation.paired_views import Unpaired
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers.files import resolve_source
from cotrain_corpus.tables.added_columns import without_added_columns
from cotrain_corpus.tables.columns import pick_columns
from cotrain_corpus.tables.label_exports import with_nested_fields
from cotrain_corpus.tables.table import ARRAY_COLUMN, Table

LOADER = re.compile(r"[\w.]+:[\w.]+")  # module:function
BARE_NAME = re.compile(r"[\w-]+")


def load_corpus(dataset: Dataset, folder: Path, progress: Progress | None = None) -> Corpus:
    """Return the data set, read and prepared. Its paths are relative to `folder`."""
    with located(f'data set "{dataset.name}"'):
        return prepare_corpus(load_raw(dataset, folder), dataset, folder, progress)


class CorpusLoader:
    """Loads the data sets of one spec in turn. The levels of a block's `pair` share one reading."""

    def __init__(self, folder: Path, progress: Progress | None = None) -> None:
        self._folder, self._progress = folder, progress
        self._last: tuple[Dataset, Unpaired] | None = None

    def load(self, dataset: Dataset) -> Corpus:
        """Return what `load_corpus` does."""
        if not dataset.level:
            return load_corpus(dataset, self._folder, self._progress)
        with located(f'data set "{dataset.name}"'):
            if self._last is None or not _are_levels_of_one_block(self._last[0], dataset):
                raw = load_raw(dataset, self._folder)
                self._last = dataset, prepare_unpaired(raw, dataset, self._folder, self._progress)
            return self._last[1].paired(dataset)


def _are_levels_of_one_block(one: Dataset, other: Dataset) -> bool:
    """Such levels hold the very same objects. `==` would fail on a DataFrame in `source`."""
    keys = Dataset.model_fields.keys() - {"name", "pair"}
    return one.plain_name == other.plain_name and all(
        getattr(one, key) is getattr(other, key) for key in keys
    )


def load_raw(
    dataset: Dataset, folder: Path, edit: Callable[[Table], Table] | None = None
) -> RawData:
    """Return the data set's views and labels, before any preparation.

    Args:
        dataset: The [[dataset]] block.
        folder: The folder that its paths are relative to.
        edit: If the source is a table, this may change it before its columns are picked.
    """
    if has_lists(dataset.pair):
        raise InputError(
            "dataset.pair: with a list, the block stands for several data sets, which only a sweep "
            "can take. Give one number for `same` and one for `noise`."
        )
    name = dataset.source.strip().casefold() if isinstance(dataset.source, str) else ""
    if name in BUILT_IN:
        built_in = BUILT_IN[name]
        _refuse_keys(dataset.model_fields_set - COMMON_KEYS - built_in.keys)
        raw = replace(built_in.load(dataset), origin=built_in.origin, is_built_in=True)
        _refuse_columns(dataset)
        return with_given_splits(raw, dataset, partial(_read_joined_file, folder=folder))

    if LOADER.fullmatch(name) and not (folder / dataset.source).exists():
        _refuse_keys(dataset.model_fields_set & SYNTHETIC_KEYS)
        source = _call_loader(dataset, folder)
    else:
        _refuse_keys(dataset.model_fields_set & (SYNTHETIC_KEYS | LOADER_KEYS))
        source = dataset.source
        if BARE_NAME.fullmatch(name) and not (folder / source).exists():
            raise InputError(
                f'dataset.source: "{source}" is no file and no built-in. {suggestion(name, BUILT_IN)}'
            )

    content = _read(source, dataset, folder)
    if isinstance(content, RawData):
        _refuse_columns(dataset)
        raw = replace(content, labels=with_aliases(content.labels, dataset.aliases))
        return with_given_splits(raw, dataset, partial(_read_joined_file, folder=folder))
    if content.names == [ARRAY_COLUMN]:
        raise InputError(
            "dataset.source: a .npy file has no labels. Name the file that has, and add "
            'views.meaning = { source = "....npy" }.'
        )
    table = with_nested_fields(without_added_columns(content, dataset.column_names))
    return raw_from_table(edit(table) if edit else table, dataset, folder)


def raw_from_table(table: Table, dataset: Dataset, folder: Path) -> RawData:
    """Return the views and labels that the block picks from a table that has been read already."""
    read_file = partial(_read_joined_file, folder=folder)
    return with_given_splits(pick_columns(table, dataset, read_file), dataset, read_file)


def is_read_from(path: Path, dataset: Dataset, folder: Path) -> bool:
    """Return True if `path` is one of the block's inputs, lies inside one, or fits its pattern."""
    sources = list(dataset.source) if isinstance(dataset.source, list) else [dataset.source]
    sources.append(dataset.path)
    sources += dataset.other_files
    inputs = [
        Path(resolve_source(str(source), folder)).resolve()
        for source in sources
        if isinstance(source, str | Path)
    ]
    path = path.resolve()
    return any(path.is_relative_to(source) or path.match(str(source)) for source in inputs)


def _refuse_keys(keys: Set[str]) -> None:
    if keys:
        raise InputError(f"dataset.{min(keys)} does not apply to this source. Remove it.")


def _refuse_columns(dataset: Dataset) -> None:
    """Raise InputError if the block asks for columns, of a source that is no table."""
    cause = "names a column, but this source is no table."
    if not isinstance(dataset.part, bool | dict):
        raise InputError(f"dataset.part {cause} Try part = true.")
    if isinstance(dataset.draws, list):
        raise InputError(f"dataset.draws {cause} Name a CSV file with labelled, draw and row.")
    keys = ["votes"] if dataset.votes else []
    for name, entry in (dataset.views or {}).items():
        if (view := parse_view(entry)).is_votes or view.is_raw:
            keys.append(f"views.{name}")
    if keys:
        raise InputError(f"dataset.{keys[0]} {cause} Save the data as one, such as CSV or Parquet.")


def _call_loader(dataset: Dataset, folder: Path) -> Any:
    """Return what the user's function `module:function` returns."""
    with located("dataset.source"):
        loader = import_attribute(dataset.source.strip(), str(folder))
    arguments = [resolve_source(dataset.path, folder)] if dataset.path else []
    try:
        return loader(*arguments, **dataset.params)
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f'dataset.source: "{dataset.source}" failed ({type(error).__name__}: {error}).'
        ) from error


def _read(source: Any, dataset: Dataset, folder: Path) -> Table | RawData:
    """Return a table, or raw data if the source has its views and labels apart already."""
    # The readers are slow to import, and built-in data does without them.
    from cotrain_corpus.readers import formats, frames, matrices

    if frames.is_frame(source):
        return frames.read_frame(source)
    paths = source if isinstance(source, list) else [source]
    if paths and all(isinstance(path, str | Path) for path in paths):
        return formats.read(list(map(str, paths)), dataset, folder)
    if isinstance(source, tuple) and len(source) == 2:
        views, labels = source
        return matrices.from_arrays(views, labels, dataset)
    raise InputError(
        "dataset.source: expected a built-in's name, a path, a list of paths, a DataFrame, a Dataset or a "
        f"pair (views, labels), got {type(source).__name__}."
    )


def _read_joined_file(path: str, dataset: Dataset, folder: Path) -> Table:
    """Return the table of a file that the block names for a view, its parts or its draws."""
    if path.lower().endswith(".npy"):  # `format` is meant for the main source
        dataset = dataset.model_copy(update={"format": None})
    table = _read(path, dataset, folder)
    if not isinstance(table, Table):
        raise InputError(f"{path} must be a table to be joined with dataset.source.")
    return table
