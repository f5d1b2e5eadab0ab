"""A data set's official parts: train, validation and test."""

import re
from collections.abc import Sequence
from typing import Any

from cotrain_core.common.labels import normalised
from cotrain_core.features.corpus import TEST, TRAIN, VALIDATION

# The part that each word names
PART_BY_WORD = {
    "train": TRAIN,
    "training": TRAIN,
    "unlabelled": TRAIN,
    "unlabeled": TRAIN,
    "unsup": TRAIN,
    "unsupervised": TRAIN,
    "validation": VALIDATION,
    "valid": VALIDATION,
    "val": VALIDATION,
    "dev": VALIDATION,
    "development": VALIDATION,
    "test": TEST,
    "testing": TEST,
}


def part_in_path(path: str) -> int | None:
    """Return the part that a file's name tells, as `news_train.csv` does, or else its nearest folder's.

    Return None if no name tells a part, or if the nearest that does tells several.
    """
    for name in reversed(normalised(path).split("/")):
        parts = {PART_BY_WORD[word] for word in re.findall(r"[a-z]+", name) if word in PART_BY_WORD}
        if parts:
            return parts.pop() if len(parts) == 1 else None
    return None


def parts_in_column(cells: Sequence[Any]) -> list[int | None]:
    """Return the part that each cell names, or None where it names none."""
    part_by_text = {text: PART_BY_WORD.get(normalised(text)) for text in set(map(str, cells))}
    return [part_by_text[str(cell)] for cell in cells]


def are_official(parts: Sequence[int | None], labels: Sequence[Any]) -> bool:
    """Return True if every labelled row is in a part, and both train and test have some."""
    labelled_parts = {part for part, label in zip(parts, labels, strict=True) if label is not None}
    return {TRAIN, TEST} <= labelled_parts and None not in labelled_parts
