"""Finds and loads what a [[dataset]] block names."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from cotrain_core.common.errors import InputError, located, suggestion
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods.user_code import import_attribute
from cotrain_corpus.built_in.catalogue import BUILT_IN
from cotrain_corpus.class_names import with_aliases
from cotrain_corpus.dataset import COMMON_KEYS, DIALS, LOADER_KEYS, Dataset, view_columns
from cotrain_corpus.preparation.corpus_builder import prepare
from cotrain_corpus.preparation.embeddings import Progress
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers.files import resolve
from cotrain_corpus.tables.table import ARRAY, Table

Edit: TypeAlias = Callable[[Table], Table]
LOADER = re.compile(r"[\w.]+:[\w.]+")


def load_corpus(dataset: Dataset, folder: Path, progress: Progress | None = None) -> Corpus:
    with located(f'data set "{dataset.name}"'):
        return prepare(load_raw(dataset, folder), dataset, folder, progress)


def load_raw(dataset: Dataset, folder: Path, edit: Edit = lambda table: table) -> RawData:
    """`edit` sees a source that is a table, before its columns are picked."""
    source = dataset.source
    name = source.strip().casefold() if isinstance(source, str) else ""
    is_loader = bool(LOADER.fullmatch(name)) and not (folder / source).exists()
    unfit = dataset.model_fields_set & (DIALS if is_loader else DIALS | LOADER_KEYS)
    if name in BUILT_IN:
        unfit = dataset.model_fields_set - COMMON_KEYS - BUILT_IN[name].keys
    for key in sorted(unfit):
        raise InputError(f"dataset.{key} does not apply to this source. Remove it.")
    if name in BUILT_IN:
        return replace(BUILT_IN[name].load(dataset), origin=BUILT_IN[name].origin, is_built_in=True)
    if re.fullmatch(r"[\w-]+", name) and not (folder / source).exists():
        raise InputError(
            f'dataset.source: "{source}" is no file and no built-in. {suggestion(name, BUILT_IN)}'
        )
    source = _call_loader(dataset, folder) if is_loader else source
    return users_data(source, dataset, folder, edit)


def is_read_from(path: Path, dataset: Dataset, folder: Path) -> bool:
    source = dataset.source
    sources = [*(source if isinstance(source, list) else [source]), dataset.path]
    sources += [view_columns(view).source for view in (dataset.views or {}).values()]
    inputs = [
        Path(resolve(str(own), folder)).resolve() for own in sources if isinstance(own, str | Path)
    ]
    return any(
        path.resolve().is_relative_to(own) or path.resolve().match(str(own)) for own in inputs
    )


def _call_loader(dataset: Dataset, folder: Path) -> Any:
    with located("dataset.source"):
        loader = import_attribute(dataset.source.strip(), str(folder))
    arguments = [resolve(dataset.path, folder)] if dataset.path else []
    try:
        return loader(*arguments, **dataset.params)
    except Exception as error:  # the user's code
        raise InputError(
            f'dataset.source: "{dataset.source}" failed ({type(error).__name__}: {error}).'
        ) from error


def users_data(
    source: Any, dataset: Dataset, folder: Path, edit: Edit = lambda table: table
) -> RawData:
    from cotrain_corpus.readers import formats, frames, matrices
    from cotrain_corpus.tables.added_columns import without_added_columns
    from cotrain_corpus.tables.columns import from_table
    from cotrain_corpus.tables.label_exports import with_fields

    def read_other(path: str, options: Dataset) -> Table:
        if path.lower().endswith(".npy"):  # whatever the source's own format
            options = options.model_copy(update={"format": None})
        other = formats.read([path], options, folder)
        if not isinstance(other, Table):
            raise InputError(f"dataset.views: {path} must be a table to be joined.")
        return other

    paths = [source] if isinstance(source, str | Path) else source
    if isinstance(source, Table):
        found: Table | RawData = source
    elif frames.is_frame(source):
        found = frames.read_frame(source)
    elif isinstance(paths, list) and paths and all(isinstance(path, str | Path) for path in paths):
        found = formats.read(list(map(str, paths)), dataset, folder)
    elif isinstance(source, tuple) and len(source) == 2:
        found = matrices.from_arrays(source[0], source[1], dataset)
    else:
        raise InputError(
            "dataset.source: expected a built-in's name, a path, a list of paths, a DataFrame, a Dataset or a "
            f"pair (views, labels), got {type(source).__name__}."
        )
    if not isinstance(found, Table) and not isinstance(dataset.part, bool):
        raise InputError(
            "dataset.part names a column, but this source is no table. Try part = true."
        )
    if isinstance(found, Table) and found.names == [ARRAY]:
        raise InputError(
            "dataset.source: a .npy file has no labels. Name the file that has, and add "
            'views.meaning = { source = "....npy" }.'
        )
    if not isinstance(found, Table):
        return replace(found, labels=with_aliases(found.labels, dataset.aliases))
    if found is not source:
        found = edit(with_fields(without_added_columns(found, dataset.column_names)))
    return from_table(found, dataset, read_other)
