"""What the names and first lines of a source's files tell: which are data, and how they are laid out."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import PurePosixPath
from urllib.parse import unquote

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised
from cotrain_corpus import limits
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import first_lines
from cotrain_corpus.official_splits import PART_BY_WORD, part_in_path
from cotrain_corpus.readers.delimited import NEARLY_ALL, SEPARATORS
from cotrain_corpus.readers.files import Files
from cotrain_corpus.readers.lines import begin_with_labels, is_label_file

NO_DATA = re.compile(
    r"""
    (dataset_(infos?|dict)|state)\.json | cache-\w+\.arrow     # Hugging Face
    | (sample.?submission.*|submission)\.csv                   # Kaggle
    | _success | _(common_)?metadata | _(started|committed)_\d+  # Spark
    | licen[cs]e(\.\w+)? | .*\breadme\b.* | (stop.?words|vocab(ulary)?)\.txt | .*\.(py|md|lock)
    """,
    re.IGNORECASE | re.VERBOSE,
)
CLASS_LIST = re.compile(r"(?i)(class(es)?|categories|(\w+_)?labels?)(_names)?\.(txt|json)")
MOST_CLASS_LIST_BYTES = 50_000
FASTTEXT_MARK = re.compile(r"(^|\s)__label__[^\s,]+(\s|$)")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
SAMPLE_FILES = 100
TABLE_KEYS = {"separator", "header", "columns", "quote"}  # these only apply to a delimited file
FEWEST_ROWS_PER_CLASS, LONGEST_CLASS_NAME = 4, 29


def data_files(files: Files) -> Files:
    """Return the files without those that come with a download, such as a licence, unless that is all."""
    has_official_parts = any(part_in_path(path) is not None for path in islice(files, SAMPLE_FILES))
    kept = {
        path: data
        for path, data in files.items()
        if not NO_DATA.fullmatch(PurePosixPath(path).name)
        and not (has_official_parts and _is_class_list(path, data))
    }
    return kept or files


def check_one_data_set(files: Files) -> None:
    """Raise InputError if several folders have a training part, as in a collection of data sets."""
    folders = [name for name in _folders_with_training_part(files) if "=" not in name]
    if len(folders) > 1:
        raise InputError(
            "dataset.source holds several data sets, each with a training part. Name one: "
            f'{", ".join(folders[:8])}. To stack them all, end the path in "/*".'
        )


def lie_in_several_folders(files: Files) -> bool:
    """Return True if the files are spread over two or more of the source's subfolders."""
    return len({path.rpartition("/")[0] for path in files} - {""}) > 1


def partition_values(path: str) -> dict[str, str | None]:
    """Return the columns and their values in a path such as `label=spam/part-0.parquet`."""
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {unquote(name): None if value == HIVE_NULL else unquote(value) for name, value in pairs}


def are_lines(files: Files, dataset: Dataset) -> bool:
    """Return True if files of plain text hold a text on each line, and not tables or documents."""
    if _spec_describes_a_table(dataset):
        return False
    samples = [first_lines(data) for data in islice(files.values(), SAMPLE_FILES)]
    if fasttext_samples := [lines for lines in samples if any(map(FASTTEXT_MARK.search, lines))]:
        return not any(_is_tsv_header(lines[0]) for lines in fasttext_samples)
    if _lie_in_folders_other_than_parts(files):
        if any(PurePosixPath(path).name == "train_labels.txt" for path in files):
            folders = ", ".join(_folders_with_training_part(files)[:8])
            raise InputError(f"dataset.source holds several data sets. Name one: {folders}.")
        return False
    if all(map(begin_with_labels, samples)):
        return True
    if len(files) == 1:
        return False
    return any(map(is_label_file, files)) or _are_files_of_classes(files, samples)


def _is_class_list(path: str, data: bytes) -> bool:
    """Return True for a file such as `labels.txt` that names each class once, and no row's label."""
    if not CLASS_LIST.fullmatch(PurePosixPath(path).name) or part_in_path(path) is not None:
        return False
    lines = data.strip().splitlines()
    return len(data) < MOST_CLASS_LIST_BYTES and len(set(lines)) == len(lines)


def _folders_with_training_part(paths: Iterable[str]) -> list[str]:
    files = map(PurePosixPath, paths)
    return sorted(
        {str(file.parent) for file in files if "train" in re.findall("[a-z]+", file.name)}
    )


def _spec_describes_a_table(dataset: Dataset) -> bool:
    """Return True if the spec has a key for tables, or names a column that lines do not give."""
    columns = {normalised(column) for _, column in dataset.column_references}
    return bool(dataset.model_fields_set & TABLE_KEYS or columns - {"label", "text"})


def _is_tsv_header(line: str) -> bool:
    return "\t" in line and "__label__" not in line


def _lie_in_folders_other_than_parts(files: Files) -> bool:
    """Return True if there are several folders, and not only such as `train` and `test`."""
    folders = {PurePosixPath(path).parent for path in files}
    return len(folders) > 1 and any(
        folder.name and normalised(folder.name) not in PART_BY_WORD for folder in folders
    )


def _are_files_of_classes(files: Files, samples: list[list[str]]) -> bool:
    """Return True if each file can be one class's texts: they are no official parts, and no tables."""
    are_parts = all(
        normalised(path.name.partition(".")[0]) in PART_BY_WORD and path.suffix == ".txt"
        for path in map(PurePosixPath, files)
    )
    share_a_header = len({lines[0] for lines in samples if lines}) == 1
    are_tables = share_a_header or all(map(_is_a_table, samples))
    return not are_parts and not are_tables and len(files) <= limits.MAX_CLASSES


def _is_a_table(lines: list[str]) -> bool:
    """Return True if most lines have a tab, or nearly all have a class as their first or last field."""
    if sum("\t" in line for line in lines) > len(lines) / 2:
        return True
    for separator in SEPARATORS:
        rows = [line.split(separator) for line in lines if separator in line]
        outer_columns = [row[0] for row in rows], [row[-1] for row in rows]
        if len(rows) > NEARLY_ALL * len(lines) and any(map(_are_classes, outer_columns)):
            return True
    return False


def _are_classes(cells: list[str]) -> bool:
    names = set(cells)
    are_few = 1 < len(names) <= len(cells) / FEWEST_ROWS_PER_CLASS
    return are_few and all(len(name) <= LONGEST_CLASS_NAME for name in names)
