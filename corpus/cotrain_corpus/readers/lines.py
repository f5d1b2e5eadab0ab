"""Files with a text on each line. They give their labels in one of four layouts.

- fastText's: `__label__spam` anywhere in the line.
- A label before each text, as in the Stanford sentiment and TREC files.
- A file of labels beside each file of texts, line for line.
- A file for each class.
"""

import re
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias

from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import COLOURS
from cotrain_core.common.labels import normalised, tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import TEXT_NAMES, Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import PART_BY_WORD, part_in_path
from cotrain_corpus.readers.files import Files, reading
from cotrain_corpus.tables.table import Table

Lines: TypeAlias = dict[str, list[str]]  # each file's lines, by its path

FASTTEXT_LABEL = re.compile(rf"(?:^|(?<=\s))(?:{COLOURS.pattern})*__label__([^\s,]+)[ \t]*,?\s*")
# A small number or TREC's `DESC:def`. If a number and a colon came next, it would be svmlight.
LEADING_LABEL = re.compile(r"(?P<label>[-+]?\d{1,2}|[A-Z]+:[a-z]+) (?![\d.]+:)(?P<text>[^\t]*)")
LINES_SEARCHED_FOR_FASTTEXT, LINES_CHECKED_FOR_LABELS = 1000, 100
WORD = re.compile(r"[^\W_]+")
THREE_LETTERS = re.compile(r"[^\W\d_]{3}")
SUFFIX = re.compile(r"(\.txt)?(\.gz)?$", re.IGNORECASE)

# Words in a file's name that say what it holds
LABEL_HEADERS = {"label", "labels", "target", "targets", "classes"}
LABEL_WORDS = LABEL_HEADERS | {"y", "gold"}
TEXT_WORDS = {
    *("text", "texts", "x", "data", "sentences", "tweets"),
    *("docs", "documents", "input", "seq", "in"),
}
MAPPING_WORD = "mapping"  # each line of that file has a class's number and its name


class _Example(NamedTuple):
    path: str
    line: int
    label: str | list[str] | None  # a list of several is refused once the labels are checked
    text: str


def read_lines(files: Files, dataset: Dataset) -> Table:
    """Return a table with the columns "label" and "text", and a row for each line with a text."""
    lines: Lines = {}
    for path, data in files.items():
        with reading(path, "lines"):
            lines[path] = decode(data, dataset.encoding).removesuffix("\n").split("\n")
    examples, notes = _read_layout(lines)
    if not examples:
        raise InputError("dataset.source: it is empty. Check the path, or export it again.")
    parts = {path: part_in_path(path) for path in files}
    return Table(
        ["label", "text"],
        [[example.label for example in examples], [example.text for example in examples]],
        [f"{example.path}, line {example.line}" for example in examples],
        notes,
        inferred_keys={"label": "label", "text": "text"},
        parts=[parts[example.path] for example in examples],
    )


def is_label_file(path: str) -> bool:
    """Return True if the file's name says that it holds labels, as `train_labels.txt` does."""
    return not LABEL_WORDS.isdisjoint(_words(PurePosixPath(path).name))


def begin_with_labels(lines: list[str]) -> bool:
    """Return True if each line is a label and a text, and the labels come twice on average."""
    matches = []
    for _, line in _numbered(lines):
        if not (match := LEADING_LABEL.fullmatch(COLOURS.sub("", line))):
            return False
        matches.append(match)
    has_words = any(THREE_LETTERS.search(match["text"]) for match in matches)
    return has_words and len({match["label"] for match in matches}) <= len(matches) / 2


def _read_layout(lines: Lines) -> tuple[list[_Example], list[Note]]:
    """Return the examples in the first layout that fits, and what the user should know of it."""
    starts = [file_lines[:LINES_SEARCHED_FOR_FASTTEXT] for file_lines in lines.values()]
    if any(FASTTEXT_LABEL.search(line) for start in starts for line in start):
        return _read_fasttext(lines), []
    if all(begin_with_labels(start[:LINES_CHECKED_FOR_LABELS]) for start in starts):
        message = "The first word of each line is taken for its label."
        return _read_leading_labels(lines), [Note("label-in-first-word", message)]
    if any(map(is_label_file, lines)):
        return _read_parallel_files(lines)
    message = "Each line is taken for a text, and its file's name for its class."
    return _read_files_of_classes(lines), [Note("class-in-file-name", message)]


def _read_fasttext(lines: Lines) -> list[_Example]:
    examples = []
    for path, file_lines in lines.items():
        for number, line in _numbered(file_lines):
            labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
            label = labels if len(labels) > 1 else next(iter(labels), None)
            examples.append(_Example(path, number, label, FASTTEXT_LABEL.sub("", line)))
    return examples


def _read_leading_labels(lines: Lines) -> list[_Example]:
    examples = []
    for path, file_lines in lines.items():
        for number, line in _numbered(file_lines):
            match = LEADING_LABEL.fullmatch(COLOURS.sub("", line).replace("\t", " "))
            if not match:
                raise InputError(
                    f"{path}, line {number} does not begin with a label, as others do."
                )
            examples.append(_Example(path, number, match["label"], match["text"]))
    return examples


def _read_parallel_files(lines: Lines) -> tuple[list[_Example], list[Note]]:
    """Pair each file of labels with its file of texts. The other files of texts are unlabelled."""
    mapping_files = [path for path in lines if _words(path)[-1:] == [MAPPING_WORD]]
    class_names = _read_mapping(mapping_files[-1], lines) if mapping_files else {}
    paths = [path for path in lines if path not in mapping_files]
    text_files = [path for path in paths if not is_label_file(path)]
    label_files = {_text_file(path, text_files): path for path in paths if is_label_file(path)}
    labelled_parts = {part_in_path(path) for path in label_files}

    examples, skipped = [], []
    for path in text_files:
        is_called_unlabelled = any(word.startswith(("unlabel", "unsup")) for word in _words(path))
        if path in label_files:
            examples += _pair_lines(path, label_files[path], lines, class_names)
        elif is_called_unlabelled or part_in_path(path) not in labelled_parts:
            examples += [
                _Example(path, number, None, text) for number, text in _numbered(lines[path])
            ]
        else:  # beside a pair lie such things as the tags of its words
            skipped.append(path)
    if not skipped:
        return examples, []
    message = f"Passed over, as their parts have other files of texts: {', '.join(skipped[:8])}."
    return examples, [Note("skipped-files", message)]


def _read_mapping(path: str, lines: Lines) -> dict[str, str]:
    """Return the classes' names, by the numbers that the files of labels give them."""
    with reading(path, "a number and a name on each line"):
        return dict(line.split(maxsplit=1) for _, line in _numbered(lines[path]))


def _text_file(label_file: str, text_files: list[str]) -> str:
    """Return the file of texts whose name is otherwise the same, or else that of the same part."""

    def other_words(path: str) -> list[str]:
        return [word for word in _words(path) if word not in LABEL_WORDS | TEXT_WORDS]

    same_name = [path for path in text_files if other_words(path) == other_words(label_file)]
    same_part = [path for path in text_files if part_in_path(path) == part_in_path(label_file)]
    candidates = same_name or same_part
    if len(candidates) != 1:
        raise InputError(
            f"{label_file} holds labels, but for which file? Name it and its texts in dataset.source."
        )
    return candidates[0]


def _pair_lines(
    text_file: str, label_file: str, lines: Lines, class_names: dict[str, str]
) -> list[_Example]:
    labels, texts = lines[label_file], lines[text_file]
    n_pairs = min(len(labels), len(texts))
    if "".join(labels[n_pairs:] + texts[n_pairs:]).strip():
        raise InputError(
            f"{label_file} has {len(labels):,} lines and {text_file} has {len(texts):,}, so they cannot "
            "be paired. Give each text one line, and leave a line blank where it has no label."
        )
    examples = [
        _Example(text_file, number, class_names.get(tidy(label), label.strip()), text)
        for number, (label, text) in enumerate(zip(labels, texts, strict=False), 1)
        if (label + text).strip()
    ]
    is_text_header = normalised(texts[0]) in TEXT_WORDS.union(TEXT_NAMES)
    return examples[1:] if is_text_header and normalised(labels[0]) in LABEL_HEADERS else examples


def _read_files_of_classes(lines: Lines) -> list[_Example]:
    """The class is what sets a file's name apart, as in `reviews.pos` and `train_neg.txt`."""
    if sum(len(_numbered(file_lines)) < 2 for file_lines in lines.values()) > len(lines) / 2:
        raise InputError(
            "dataset.source: these files hold a text each, and nothing tells their classes. Put each "
            "class's in a folder of its name."
        )
    part_words = set(PART_BY_WORD)
    words_by_file = [words for path in lines if (words := set(_words(path)) - part_words)]
    shared_words = set.intersection(*words_by_file) if len(words_by_file) > 1 else set()
    examples = []
    for path, file_lines in lines.items():
        label = _without_outer_words(SUFFIX.sub("", path), shared_words | part_words)
        examples += [_Example(path, number, label, text) for number, text in _numbered(file_lines)]
    return examples


def _without_outer_words(name: str, dropped: set[str]) -> str | None:
    """Return the name from its first to its last word that is not in `dropped`, if it has any."""
    kept = [word for word in WORD.finditer(name) if normalised(word[0]) not in dropped]
    return name[kept[0].start() : kept[-1].end()] if kept else None


def _words(path: str) -> list[str]:
    return WORD.findall(SUFFIX.sub("", normalised(path)))


def _numbered(lines: list[str]) -> list[tuple[int, str]]:
    """Return the lines that are not blank, each after its number from 1."""
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
