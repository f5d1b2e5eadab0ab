"""Files with a text on each line: after its label, in a file for its class, or beside a file of labels."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.escaping import COLOURS
from cotrain_core.common.labels import identity, tidy
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import TEXT_NAMES, Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import WORDS, part_in
from cotrain_corpus.tables.table import Table

FASTTEXT_LABEL = re.compile(rf"(?:^|(?<=\s))(?:{COLOURS.pattern})*__label__([^\s,]+)[ \t]*,?\s*")
# As in the Stanford sentiment and TREC files. A number and a colon after it would be svmlight's.
LEADING_LABEL = re.compile(r"([-+]?\d{1,2}|[A-Z]+:[a-z]+) (?![\d.]+:)([^\t]*)")
OF_LABELS = {"label", "labels", "y", "target", "targets", "classes", "gold"}
OF_TEXTS = {
    "text",
    "texts",
    "x",
    "data",
    "sentences",
    "tweets",
    "docs",
    "documents",
    "input",
    "seq",
    "in",
}
MAPPING = "mapping"  # each line a class's number and its name
Rows = dict[str, dict[int, tuple[Any, str]]]  # by file and line: the label and the text


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(\.txt)?(\.gz)?$", "", identity(name)))


def holds_labels(name: str) -> bool:
    return not OF_LABELS.isdisjoint(words_of(PurePosixPath(name).name))


def begin_with_labels(lines: list[str]) -> bool:
    found = [LEADING_LABEL.fullmatch(COLOURS.sub("", line)) for line in lines if line.strip()]
    classes = {own[1] for own in found if own}
    has_words = any(own and re.search(r"[^\W\d_]{3}", own[2]) for own in found)
    return all(found) and has_words and 2 * len(classes) <= len(found)


def read_lines(files: Mapping[str, bytes], dataset: Dataset) -> Table:
    lines = {}
    for name, data in files.items():
        with located(name):
            lines[name] = decode(data, dataset.encoding).removesuffix("\n").split("\n")
    names: dict[str, str] = {}
    notes = []
    if any(FASTTEXT_LABEL.search(line) for own in lines.values() for line in own[:1000]):
        rows = {name: _fasttext(own) for name, own in lines.items()}
    elif all(begin_with_labels(own[:100]) for own in lines.values()):
        rows = {name: _after_labels(name, own) for name, own in lines.items()}
        notes.append(
            Note("label-in-first-word", "The first word of each line is taken for its label.")
        )
    elif any(map(holds_labels, lines)):
        for name in [name for name in lines if words_of(name)[-1:] == [MAPPING]]:
            names = dict(line.split(maxsplit=1) for line in lines.pop(name) if line.strip())
        rows = _parallel(lines)
        if unread := [name for name in lines if name not in rows and not holds_labels(name)]:
            notes.append(
                Note(
                    "skipped-files",
                    f"Passed over, as their parts have other files of texts: {', '.join(unread[:8])}.",
                )
            )
    else:
        rows = _by_class(lines)
        notes.append(
            Note(
                "class-in-file-name",
                "Each line is taken for a text, and its file's name for its class.",
            )
        )
    places = [(name, line) for name, own in rows.items() for line in own]
    if not places:
        raise InputError("it is empty. Check the path, or export it again.")
    labels, texts = zip(*(rows[name][line] for name, line in places), strict=True)
    parts = {name: part_in(name) for name in rows}
    return Table(
        ["label", "text"],
        [[names.get(tidy(own), own) if isinstance(own, str) else own for own in labels], texts],
        [f"{name}, line {line}" for name, line in places],
        notes,
        settled={"label": "label", "text": "text"},
        parts=[parts[name] for name, _ in places],
    )


def _fasttext(lines: list[str]) -> dict[int, tuple[Any, str]]:
    rows = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
            rows[number] = (
                labels if len(labels) > 1 else next(iter(labels), None),
                FASTTEXT_LABEL.sub("", line),
            )
    return rows


def _after_labels(name: str, lines: list[str]) -> dict[int, tuple[Any, str]]:
    rows = {}
    for number, line in enumerate(lines, 1):
        if found := LEADING_LABEL.fullmatch(COLOURS.sub("", line).replace("\t", " ")):
            rows[number] = found[1], found[2]
        elif line.strip():
            raise InputError(f"{name}, line {number} does not begin with a label, as others do.")
    return rows


def _parallel(lines: dict[str, list[str]]) -> Rows:
    """Files belong together if their names differ only in the words for texts and for labels."""

    def key(name: str) -> list[str]:
        return [word for word in words_of(name) if word not in OF_LABELS | OF_TEXTS]

    texts = [name for name in lines if not holds_labels(name)]
    rows: Rows = {}
    for name in filter(holds_labels, lines):
        partners = [own for own in texts if key(own) == key(name)]
        partners = partners or [own for own in texts if part_in(own) == part_in(name)]
        if len(partners) != 1:
            raise InputError(
                f"{name} holds labels, but for which file? Name it and its texts in dataset.source."
            )
        labels, own = lines[name], lines[partners[0]]
        if identity(labels[0]) in OF_LABELS - {"y", "gold"} and identity(own[0]) in OF_TEXTS | {
            *TEXT_NAMES
        }:
            labels, own = ["", *labels[1:]], ["", *own[1:]]  # headers
        size = min(len(labels), len(own))
        if "".join(labels[size:] + own[size:]).strip():
            raise InputError(
                f"{name} has {len(labels):,} lines and {partners[0]} has {len(own):,}, so they cannot be paired. "
                "Give each text one line, and leave a line blank where it has no label."
            )
        pairs = enumerate(zip(labels, own, strict=False), 1)
        rows[partners[0]] = {
            n: (label.strip(), text) for n, (label, text) in pairs if (label + text).strip()
        }
    # Beside a pair lie such things as the tags of its words.
    paired = {part_in(name) for name in rows}
    for name in texts:
        is_unlabelled = any(word.startswith(("unlabel", "unsup")) for word in words_of(name))
        if name not in rows and (is_unlabelled or part_in(name) not in paired):
            rows[name] = {n: (None, own) for n, own in enumerate(lines[name], 1) if own.strip()}
    return {name: rows[name] for name in texts if name in rows}


def _by_class(lines: dict[str, list[str]]) -> Rows:
    """The class is what sets a file's name apart, as in `reviews.pos` and `train_neg.txt`."""
    words = {name: words_of(name) for name in lines}
    telling = [set(own) for own in words.values() if set(own) - WORDS.keys()]
    common = set.intersection(*telling) if len(telling) > 1 else set()
    rows: Rows = {}
    for name, own in lines.items():
        stem = re.sub(r"(?i)(\.txt)?(\.gz)?$", "", name)
        found = [
            m for m in re.finditer(r"[^\W_]+", stem) if identity(m[0]) not in common | WORDS.keys()
        ]
        label = stem[found[0].start() : found[-1].end()] if found else None
        rows[name] = {number: (label, text) for number, text in enumerate(own, 1) if text.strip()}
    if sum(len(own) < 2 for own in rows.values()) > len(rows) / 2:
        raise InputError(
            "these files hold a text each, and nothing tells their classes. Put each class's in a folder of its name."
        )
    return rows
