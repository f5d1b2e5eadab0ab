"""Chooses the reader for a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import NOT_TEXT
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers.arff import read_arff
from cotrain_corpus.readers.cards import with_card
from cotrain_corpus.readers.class_folders import read_class_folders
from cotrain_corpus.readers.delimited import read_delimited
from cotrain_corpus.readers.files import read_files, resolve
from cotrain_corpus.readers.json_files import read_json
from cotrain_corpus.readers.layouts import (
    are_lines,
    data_among,
    options_by_file,
    partition_values,
    sets_among,
)
from cotrain_corpus.readers.lines import read_lines
from cotrain_corpus.readers.matrices import read_mat, read_npz, read_svmlight
from cotrain_corpus.readers.records import read_arrow, read_npy, read_parquet
from cotrain_corpus.readers.workbooks import read_xlsx
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.stacking import stacked
from cotrain_corpus.tables.table import Table

TABLES: dict[str, Callable[[bytes, Dataset], Table]] = {
    "csv": read_delimited,
    "jsonl": read_json,
    "arrow": read_arrow,
    "arff": read_arff,
    "parquet": read_parquet,
    "xlsx": read_xlsx,
    "npy": read_npy,
}
ARRAYS: dict[str, Callable[[bytes, Dataset], RawData]] = {"npz": read_npz, "mat": read_mat}
SUFFIXES = {name: name for name in (*TABLES, *ARRAYS, "svmlight")} | {
    **dict.fromkeys(["tsv", "tab", "txt"], "csv"),
    **dict.fromkeys(["ndjson", "json"], "jsonl"),
    **dict.fromkeys(["svm", "libsvm", "dat"], "svmlight"),
    "pq": "parquet",
    "feather": "arrow",
    "xlsm": "xlsx",
}
FORMATS = (*TABLES, *ARRAYS, "svmlight", "folders", "lines")


def read(sources: list[str], dataset: Dataset, folder: Path) -> Table | RawData:
    """Several files are stacked, in order."""
    files: dict[str, bytes] = {}
    paths = [resolve(source, folder) for source in sources]
    for source, path in zip(sources, paths, strict=True):
        for name, data in read_files(path).items():
            in_full = source if PurePosixPath(source).name == name else f"{source}/{name}"
            files[in_full if len(sources) > 1 else name] = data
    data_files = data_among(files)
    kind = {"json": "jsonl"}.get(given := dataset.format or "", given) or _format_of(
        data_files, dataset
    )
    if kind == "folders":
        return _read_as(kind, files, sources, dataset)
    sets = [name for name in sets_among(list(data_files)) if not partition_values(f"{name}/")]
    if len(sources) == 1 and len(sets) > 1 and "*" not in sources[0]:
        raise InputError(
            f"dataset.source holds several data sets, each with a training part. Name one: "
            f'{", ".join(sets[:8])}. To stack them all, end the path in "/*".'
        )
    found, notes = _read_as(kind, data_files, sources, dataset), []
    first = paths[0]
    if (
        len(sources) == 1
        and isinstance(found, Table)
        and isinstance(first, Path)
        and first.is_dir()
    ):
        found = with_card(found, first.resolve())
    if beside := [name for name in files if name not in data_files]:
        notes.append(Note("skipped-files", f"Passed over, as no data: {', '.join(beside[:8])}."))
    return replace(found, notes=[*found.notes, *notes])


def _read_as(
    kind: str, files: dict[str, bytes], sources: list[str], dataset: Dataset
) -> Table | RawData:
    if kind not in FORMATS:
        raise InputError(
            f'dataset.format: there is no "{kind}". Choose from: {", ".join(FORMATS)}.'
        )
    if kind in TABLES:
        tables = {}
        options = options_by_file(files, dataset) if kind == "csv" and len(files) > 1 else {}
        for name, data in files.items():
            with _reading(name, kind):
                tables[name] = _with_path(TABLES[kind](data, options.get(name, dataset)), name)
        return stacked(tables)
    if kind in ARRAYS and len(files) > 1:
        raise InputError(f"dataset.source: there are {len(files)} {kind} files. Name one.")
    with _reading(", ".join(sources), kind):
        if kind in ARRAYS:
            return ARRAYS[kind](next(iter(files.values())), dataset)
        if kind == "svmlight":
            return read_svmlight(files, dataset)
        return (read_lines if kind == "lines" else read_class_folders)(files, dataset)


def _with_path(table: Table, name: str) -> Table:
    """Add what the file's path tells: its name, and the columns that folders such as `label=spam` hold."""
    if isinstance(table.saved_as, Dialect):
        table = replace(table, saved_as=replace(table.saved_as, file_name=name))
    values = {key: value for key, value in partition_values(name).items() if not table.matches(key)}
    if not values:
        return table
    columns = [*table.columns, *([value] * len(table.places) for value in values.values())]
    return replace(table, names=[*table.names, *values], columns=columns)


def _format_of(files: dict[str, bytes], dataset: Dataset) -> str:
    names = list(files)
    suffixes = {PurePosixPath(name.lower().removesuffix(".gz")).suffix[1:] for name in names}
    kinds = {SUFFIXES.get(suffix) for suffix in suffixes}
    folders = {name.rpartition("/")[0] for name in names}
    is_text = all(own == "txt" or own not in SUFFIXES for own in suffixes)
    if is_text and are_lines(files, dataset):
        return "lines"
    is_columnar = kinds in ({"parquet"}, {"arrow"})
    is_partitioned = all(map(partition_values, names))
    if len(folders - {""}) > 1 and (
        None in kinds
        or "txt" in suffixes
        or (len(names) > 50 and not (is_columnar or is_partitioned))
    ):
        return "folders"
    if len(kinds) == 1 and (kind := kinds.pop()):
        return kind
    if suffixes == {"spacy"}:
        raise InputError(
            f"{names[0]} is spaCy's binary format. Export JSON with `text` and `cats` in each row."
        )
    if len(names) > 1:
        raise InputError(
            f"dataset.source holds neither class folders nor files of one format ({', '.join(names[:4])}"
            f"{', ...' * (len(names) > 4)}). Add one file's name to the path, or set dataset.format."
        )
    raise InputError(
        f"dataset.format: the name {names[0]} does not tell its format. Set it to one of "
        f"{', '.join(FORMATS)}, or save the file in one of these."
    )


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    with located(name):
        try:
            yield
        except InputError:
            raise
        except UnicodeError:
            raise InputError(f"this {NOT_TEXT}") from None
        except Exception as error:  # each library has its own ways to fail on a damaged file
            raise InputError(
                f"this cannot be read as {kind} ({error}). Export it again, or set dataset.format."
            ) from None
