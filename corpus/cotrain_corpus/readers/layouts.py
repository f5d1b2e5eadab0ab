"""Tells the data in a folder from what lies beside it, and lines of text from tables."""

import codecs
import re
from itertools import islice
from pathlib import PurePosixPath
from urllib.parse import unquote

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import COLOURS
from cotrain_core.common.labels import identity
from cotrain_corpus import limits
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.official_splits import WORDS, part_in
from cotrain_corpus.readers.delimited import SEPARATORS
from cotrain_corpus.readers.lines import begin_with_labels, holds_labels

BESIDE = re.compile(
    r"(dataset_(infos?|dict)|state)\.json|cache-\w+\.arrow|(sample.?submission.*|submission)\.csv|"
    r"licen[cs]e(\.\w+)?|.*\breadme\b.*|(stop.?words|vocab(ulary)?)\.txt|.*\.(py|md|lock)|"
    r"_success|_(common_)?metadata|_(started|committed)_\d+",
    re.IGNORECASE,
)
LIST_OF_CLASSES = re.compile(r"(?i)(class(es)?|categories|(\w+_)?labels?)(_names)?\.(txt|json)")
FASTTEXT = re.compile(r"(^|\s)__label__[^\s,]+\s")


def data_among(files: dict[str, bytes]) -> dict[str, bytes]:
    """Without what a download from Hugging Face, Kaggle or a paper's page brings along."""
    has_parts = any(part_in(name) is not None for name in islice(files, 100))

    def is_beside(name: str, data: bytes) -> bool:
        own = PurePosixPath(name).name
        if has_parts and LIST_OF_CLASSES.fullmatch(own) and part_in(name) is None:
            names = data.strip().splitlines()  # a label for each text would repeat
            return len(data) < 50_000 and len(set(names)) == len(names)
        return bool(BESIDE.fullmatch(own))

    return {name: data for name, data in files.items() if not is_beside(name, data)} or files


def sets_among(names: list[str]) -> list[str]:
    """Folders that each have a training part, as those of a collection of data sets do."""
    paths = (PurePosixPath(name) for name in names)
    return sorted({str(own.parent) for own in paths if "train" in re.findall("[a-z]+", own.name)})


def partition_values(name: str) -> dict[str, str | None]:
    """Return the columns and values in a path such as `label=spam/part-0.parquet`."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def are_lines(files: dict[str, bytes], dataset: Dataset) -> bool:
    """Whether files of plain text hold a text on each line, and are neither tables nor documents."""
    named = {identity(column) for _, column in dataset.column_references}
    if dataset.model_fields_set & {"separator", "header", "columns", "quote"} or named - {
        "label",
        "text",
    }:
        return False
    starts = [_first_lines(data) for data in islice(files.values(), 100)]
    with_marks = [own for own in starts if FASTTEXT.search("\n".join([*own, ""]))]
    if with_marks:
        return not any("\t" in own[0] and "__label__" not in own[0] for own in with_marks)
    paths = [PurePosixPath(name) for name in files]
    folders = {own.parent for own in paths}
    if len(folders) > 1 and not all(identity(own.name) in WORDS for own in folders if own.name):
        if "train_labels.txt" in {own.name for own in paths}:
            raise InputError(
                f"dataset.source holds several data sets. Name one: {', '.join(sets_among(list(files))[:8])}."
            )
        return False
    if all(map(begin_with_labels, starts)):
        return True
    if len(files) == 1:
        return False
    are_parts = all(
        identity(own.name.partition(".")[0]) in WORDS and own.suffix == ".txt" for own in paths
    )
    are_tables = all(map(_is_a_table, starts)) or len({own[0] for own in starts if own}) == 1
    return any(map(holds_labels, files)) or not (
        are_parts or are_tables or len(files) > limits.MAX_CLASSES
    )


def options_by_file(files: dict[str, bytes], dataset: Dataset) -> dict[str, Dataset]:
    """A table of texts alone shows no separator and no header, but those beside it do."""
    tops = {name: "".join(_first_lines(data[:1000])[:1]).lower() for name, data in files.items()}
    names = {
        own.strip('" ') for top in tops.values() for own in re.split(r"[\t;,|]", top) if own != top
    }
    if any("\t" in own for own in tops.values()) and all(
        name.lower().endswith(".tsv") for name in files
    ):
        dataset = dataset.model_copy(update={"separator": dataset.separator or "\t"})
    alone = dataset.model_copy(update={"separator": "\x1f", "header": True})
    is_open = dataset.header in (None, True) and not dataset.columns

    def is_a_lone_header(name: str) -> bool:
        """It is a name in the other files, or a word or two above longer texts."""
        top = tops[name].strip('" ')
        if not top or re.search(r"[\t;,|]", top):
            return False
        is_elsewhere = top in names or list(tops.values()).count(tops[name]) > 1
        lengths = [len(line.split()) for line in _first_lines(files[name])]
        is_shortest = len(lengths) > 1 and lengths[0] <= 2 and lengths[0] < min(lengths[1:])
        return is_elsewhere or is_shortest or bool(dataset.header)

    return {name: alone if is_open and is_a_lone_header(name) else dataset for name in tops}


def _first_lines(data: bytes) -> list[str]:
    """Roughly, in any encoding: only the marks of ASCII count."""
    start = data[:20_000].replace(b"\0", b"").removeprefix(codecs.BOM_UTF8).lstrip(b"\xff\xfe")
    lines = [COLOURS.sub("", line.decode("latin-1")) for line in start.splitlines() if line.strip()]
    return lines[:-1] if len(data) > 20_000 and len(lines) > 1 else lines


def _is_a_table(lines: list[str]) -> bool:
    """Texts have commas too, but they do not begin or end with the same few fields."""
    for separator in SEPARATORS:
        rows = [line.split(separator) for line in lines if separator in line]
        ends = ({row[end] for row in rows} for end in (0, -1))
        has_classes = any(1 < len(own) <= len(rows) / 4 and max(map(len, own)) < 30 for own in ends)
        if 2 * len(rows) > len(lines) and (
            separator == "\t" or (has_classes and len(rows) > 0.9 * len(lines))
        ):
            return True
    return False
