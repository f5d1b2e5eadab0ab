"""A data set's official parts: train, validation and test."""

import re
from collections.abc import Sequence
from typing import Any

from cotrain_core.common.labels import identity
from cotrain_core.features.corpus import TEST, TRAIN, VALIDATION

WORDS = {
    **dict.fromkeys(
        ["train", "training", "unlabelled", "unlabeled", "unsup", "unsupervised"], TRAIN
    ),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development"], VALIDATION),
    **dict.fromkeys(["test", "testing"], TEST),
}


def part_in(path: str) -> int | None:
    """The one that a file's name tells, as `news_train.csv` does, or else its nearest folder's."""
    for name in reversed(identity(path).split("/")):
        if named := {WORDS[word] for word in re.findall(r"[a-z]+", name) if word in WORDS}:
            return named.pop() if len(named) == 1 else None
    return None


def parts_of(cells: Sequence[Any]) -> list[int | None]:
    known = {cell: WORDS.get(identity(cell)) for cell in set(map(str, cells))}
    return [known[str(cell)] for cell in cells]


def are_official(parts: Sequence[int | None], labels: Sequence[Any]) -> bool:
    """Every labelled row is in a part, and both train and test have some."""
    named = {part for part, label in zip(parts, labels, strict=True) if label is not None}
    return {TRAIN, TEST} <= named and None not in named
