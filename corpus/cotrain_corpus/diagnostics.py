"""What a corpus holds, and what in it would spoil a study."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from cotrain_core.arrays import UNLABELLED
from cotrain_core.common.labels import identity
from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import PARTS, Corpus

TINY_CLASS = 10


def facts(corpus: Corpus) -> dict[str, Any]:
    parts = dict(zip(PARTS, corpus.sizes_by_part.sum(axis=1).tolist(), strict=True))
    return {
        **({} if corpus.parts is None else {"parts": parts}),
        "rows": len(corpus.labels),
        "unlabelled": corpus.n_unlabelled,
        "text": corpus.is_text,
        **({"embeddings": list(corpus.models)} if corpus.models else {}),
        "classes": dict(zip(corpus.classes, corpus.class_sizes.tolist(), strict=True)),
        "views": dict(
            zip(corpus.view_names, np.diff(corpus.features.bounds).tolist(), strict=True)
        ),
    }


def warnings(corpus: Corpus, *, for_a_study: bool = True) -> list[Note]:
    of_testing = (_tiny_classes, _duplicates) if for_a_study else (_lone_labels,)
    checks = (_minus_one_as_a_class, *of_testing, _empty_views, _giveaways)
    return [warning for check in checks for warning in check(corpus)]


def _minus_one_as_a_class(corpus: Corpus) -> Iterator[Note]:
    if "-1" in map(identity, corpus.classes) and len(corpus.classes) > 2:
        yield Note(
            "minus-one-class",
            '"-1" counts as a class. If it means no label, set unlabelled_mark = -1.',
            "warning",
        )


def _tiny_classes(corpus: Corpus) -> Iterator[Note]:
    sizes = zip(corpus.classes, corpus.class_sizes, strict=True)
    if tiny := [f'"{name[:40]}" ({size})' for name, size in sizes if size < TINY_CLASS]:
        yield (
            Note(
                "tiny-classes",
                f"Tiny classes: {', '.join(tiny[:8])}{', ...' * (len(tiny) > 8)}. Their accuracy is "
                "mostly chance. Mend mistyped labels, or choose others with `classes`.",
                "warning",
            )
        )


def _lone_labels(corpus: Corpus) -> Iterator[Note]:
    sizes = zip(corpus.classes, corpus.class_sizes, strict=True)
    if lone := [f'"{name[:40]}"' for name, size in sizes if size == 1]:
        yield Note(
            "single-label",
            f"Only one label: {', '.join(lone[:8])}{', ...' * (len(lone) > 8)}. Mend it if it is mistyped.",
            "warning",
        )


def _duplicates(corpus: Corpus) -> Iterator[Note]:
    start, column, value = corpus.features.by_row
    arrays = [array for array in corpus.features.arrays if array is not None]
    rows = [
        hash((column[a:b].tobytes(), value[a:b].tobytes(), *(own[row].tobytes() for own in arrays)))
        for row, (a, b) in enumerate(pairwise(start.tolist()))
        if b > a or any(own[row].any() for own in arrays)
    ]
    if n_repeats := len(rows) - len(set(rows)):
        yield (
            Note(
                "duplicates",
                f"Duplicate documents, once prepared: {n_repeats:,}. Copies that fall into both "
                "training and test rows flatter accuracy.",
                "warning",
            )
        )


def _empty_views(corpus: Corpus) -> Iterator[Note]:
    features = corpus.features
    for view, (name, array) in enumerate(zip(corpus.view_names, features.arrays, strict=True)):
        entries = slice(*features.by_column.start[features.bounds[view : view + 2]])
        rows = features.by_column.other[entries].view(np.int32)
        filled = np.count_nonzero(np.bincount(rows) if array is None else array.any(axis=1))
        if n_empty := features.n_rows - filled:
            yield Note(
                "empty-view",
                f'The view "{name}" is empty in {n_empty:,} of the rows, where it can only guess.',
                "warning",
            )


def _giveaways(corpus: Corpus) -> Iterator[Note]:
    rows, features = np.flatnonzero(corpus.labels != UNLABELLED), corpus.features
    dense = [
        v
        for v, own in enumerate(features.arrays)
        if own is not None and v not in features.embeddings
    ]
    X, y, sizes = features.sparse_rows(rows, dense), corpus.labels[rows], corpus.class_sizes
    found: dict[int, int] = {}  # column: the class that it marks
    membership = sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))))
    holding = (membership @ (X != 0)).tocoo()
    elsewhere = holding.sum(axis=0)[holding.col] - holding.data
    size = sizes[holding.row]
    marks = (
        (size >= TINY_CLASS) & (holding.data >= 0.98 * size) & (elsewhere <= 0.01 * (len(y) - size))
    )
    found |= zip(holding.col[marks].tolist(), holding.row[marks].tolist(), strict=True)
    for view in dense:  # a measurement whose ranges in the classes do not meet
        by_class = [features.block(view)[corpus.labels == label] for label in range(len(sizes))]
        low, high = (
            np.sort([f(own, axis=0) for own in by_class], axis=0) for f in (np.min, np.max)
        )
        apart = features.columns_of(view)[(low[1:] > high[:-1]).all(axis=0)]
        found |= dict.fromkeys(apart.tolist(), -1)
    for view in features.embeddings:
        first_of_class = rows[np.unique(y, return_index=True)[1]]
        vectors = features.block(view)
        if (
            len(rows) > len(sizes)
            and (vectors[rows[:500]] == vectors[first_of_class[y[:500]]]).all()
        ):
            yield Note(
                "label-in-features",
                f'The view "{corpus.view_names[view]}" is the same within each class. Is it a copy of the label?',
                "warning",
            )
    for column, label in list(found.items())[:5]:
        what = "the label" if label < 0 else f'the class "{corpus.classes[label]}"'
        yield Note(
            "label-in-features",
            f"The feature {corpus.feature_name(column)} gives {what} away. Is it a copy of the label?",
            "warning",
        )
