"""Chooses the reader for a source."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath

from cotrain_sweep.data import limits
from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.parts import WORDS
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.readers.class_folders import read_class_folders
from cotrain_sweep.data.readers.delimited import read_delimited
from cotrain_sweep.data.readers.files import read_files, resolve
from cotrain_sweep.data.readers.json_files import read_json
from cotrain_sweep.data.readers.lines import holds_labels, read_lines
from cotrain_sweep.data.readers.matrices import read_mat, read_npz, read_svmlight
from cotrain_sweep.data.readers.records import (
    read_arff,
    read_arrow,
    read_npy,
    read_parquet,
    read_xlsx,
)
from cotrain_sweep.data.tables.stacking import stacked
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.decoding import NOT_TEXT
from cotrain_sweep.errors import InputError, located
from cotrain_sweep.spec.dataset import Dataset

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
# What lies beside the data in a download from Hugging Face or Kaggle
BESIDE = re.compile(
    r"(dataset_(infos?|dict)|state)\.json|cache-\w+\.arrow|sample_?submission\.csv|licen[cs]e(\.\w+)?|.*\.(py|md|lock)",
    re.IGNORECASE,
)
FASTTEXT = re.compile(rb"(^|\s)__label__[^\s,]+\s")


def read(sources: list[str], dataset: Dataset, folder: Path) -> Table | RawData:
    """Several files are stacked, in order."""
    files: dict[str, bytes] = {}
    for source in sources:
        found = read_files(resolve(source, folder))
        for name, data in found.items():
            in_full = source if PurePosixPath(source).name == name else f"{source}/{name}"
            files[in_full if len(sources) > 1 else name] = data
    data_files = {
        name: own for name, own in files.items() if not BESIDE.fullmatch(PurePosixPath(name).name)
    }
    kind = {"json": "jsonl"}.get(given := dataset.format or "", given) or _format_of(
        data_files or files, dataset
    )
    files = files if kind == "folders" else data_files or files
    if kind not in FORMATS:
        raise InputError(
            f'dataset.format: there is no "{kind}". Choose from: {", ".join(FORMATS)}.'
        )
    if kind in TABLES:
        tables = {}
        if (
            len(files) > 1
            and not dataset.separator
            and any(b"\t" in own[:1000] for own in files.values())
            and all(name.lower().endswith(".tsv") for name in files)
        ):
            dataset = dataset.model_copy(
                update={"separator": "\t"}
            )  # a file of texts alone has none
        for name, data in files.items():
            with _reading(name, kind):
                tables[name] = TABLES[kind](data, dataset)
        return stacked(tables)
    if kind in ARRAYS and len(files) > 1:
        raise InputError(f"dataset.source: there are {len(files)} {kind} files. Name one.")
    with _reading(", ".join(sources), kind):
        if kind in ARRAYS:
            return ARRAYS[kind](next(iter(files.values())), dataset)
        if kind == "svmlight":
            return read_svmlight(files, dataset)
        return (read_lines if kind == "lines" else read_class_folders)(files, dataset)


def _format_of(files: dict[str, bytes], dataset: Dataset) -> str:
    names = list(files)
    suffixes = {PurePosixPath(name.lower().removesuffix(".gz")).suffix[1:] for name in names}
    kinds = {SUFFIXES.get(suffix) for suffix in suffixes}
    folders = {name.rpartition("/")[0] for name in names}
    is_text = all(own == "txt" or own not in SUFFIXES for own in suffixes)
    if is_text and _are_lines(files, dataset):
        return "lines"
    is_columnar = kinds in ({"parquet"}, {"arrow"})
    if len(folders - {""}) > 1 and (
        None in kinds or "txt" in suffixes or (len(names) > 50 and not is_columnar)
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


def _are_lines(files: dict[str, bytes], dataset: Dataset) -> bool:
    """Whether files of plain text hold a text on each line, and are neither tables nor documents."""
    if dataset.model_fields_set & {"separator", "header", "columns", "quote"}:
        return False
    starts = [
        data[:20_000].replace(b"\0", b"") for data in islice(files.values(), 100)
    ]  # of UTF-16, too
    if any(
        FASTTEXT.search(start.replace(codecs.BOM_UTF8, b"").lstrip(b"\xff\xfe")) for start in starts
    ):
        return not any(
            str(column).startswith("column") or column in (1, 2)
            for _, column in dataset.column_references
        )
    paths = [PurePosixPath(name) for name in files]
    folders = {own.parent for own in paths}
    is_flat = len(folders) == 1 or all(identity(own.name) in WORDS for own in folders if own.name)
    if len(files) == 1 or not is_flat:
        return False
    are_parts = all(
        identity(own.name.partition(".")[0]) in WORDS and own.suffix == ".txt" for own in paths
    )
    are_tables = all(2 * start.count(b"\t") > start.count(b"\n") for start in starts)
    return any(map(holds_labels, files)) or not (
        are_parts or are_tables or len(files) > limits.MAX_CLASSES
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
