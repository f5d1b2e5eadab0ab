"""Chooses the reader for a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.readers.class_folders import read_class_folders
from cotrain_sweep.data.readers.delimited import read_delimited
from cotrain_sweep.data.readers.files import read_files, resolve
from cotrain_sweep.data.readers.matrices import read_mat, read_npz, read_svmlight
from cotrain_sweep.data.readers.records import read_json_lines, read_npy, read_parquet, read_xlsx
from cotrain_sweep.data.tables.table import Table, stacked
from cotrain_sweep.decoding import NOT_TEXT
from cotrain_sweep.errors import InputError, located
from cotrain_sweep.spec.dataset import Dataset

TABLES: dict[str, Callable[[bytes, Dataset], Table]] = {
    "csv": read_delimited,
    "jsonl": read_json_lines,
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
    "xlsm": "xlsx",
}
FORMATS = (*TABLES, *ARRAYS, "svmlight", "folders")


def read(sources: list[str], dataset: Dataset, folder: Path) -> Table | RawData:
    """Several files are stacked, in order."""
    files: dict[str, bytes] = {}
    for source in sources:
        found = read_files(resolve(source, folder))
        files |= {f"{source}/{n}" if len(sources) > 1 else n: data for n, data in found.items()}
    kind = dataset.format or _format_of(list(files))
    if kind not in FORMATS:
        raise InputError(
            f'dataset.format: there is no "{kind}". Choose from: {", ".join(FORMATS)}.'
        )
    if kind in TABLES:
        tables = {}
        for name, data in files.items():
            with _reading(name, kind):
                tables[name] = TABLES[kind](data, dataset)
        return stacked(tables)
    if kind in ARRAYS and len(files) > 1:
        raise InputError(f"dataset.source: there are {len(files)} {kind} files. Name one.")
    with _reading(", ".join(sources), kind):
        if kind in ARRAYS:
            return ARRAYS[kind](next(iter(files.values())), dataset)
        return (
            read_svmlight(files, dataset)
            if kind == "svmlight"
            else read_class_folders(files, dataset)
        )


def _format_of(names: list[str]) -> str:
    suffixes = {PurePosixPath(name.lower().removesuffix(".gz")).suffix[1:] for name in names}
    kinds = {SUFFIXES.get(suffix) for suffix in suffixes}
    folders = {name.rpartition("/")[0] for name in names}
    if len(folders - {""}) > 1 and (None in kinds or "txt" in suffixes or len(names) > 50):
        return "folders"
    if len(kinds) == 1 and (kind := kinds.pop()) and (len(names) == 1 or "txt" not in suffixes):
        return kind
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
