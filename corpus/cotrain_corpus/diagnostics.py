"""A summary of a corpus, and warnings of what in it would make results misleading."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.common.labels import normalised
from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import PARTS, Corpus
from cotrain_core.votes import by_voter

TINY_CLASS = 10  # a class with fewer labelled rows is tiny
# A feature marks a class if nearly all rows of the class have it, and hardly any others do.
MIN_SHARE_INSIDE_CLASS = 0.98
MAX_SHARE_OUTSIDE_CLASS = 0.01
VECTORS_COMPARED = 500  # to tell whether an embedding depends on the class alone
MAX_CLASSES_SHOWN = 8
MAX_NAME_LENGTH = 40
MAX_FEATURES_SHOWN = 5


def describe_corpus(corpus: Corpus) -> dict[str, Any]:
    """Return the numbers of rows, the classes with their sizes and the views with their widths.

    The result is ready for JSON. It has "parts", "embeddings", "voters" (their number in each view
    of votes), "draws" (their number for each size) and "pair" only if the corpus has those.
    """
    summary: dict[str, Any] = {}
    if corpus.parts is not None:
        summary["parts"] = dict(zip(PARTS, corpus.sizes_by_part.sum(axis=1).tolist(), strict=True))
    summary["rows"] = len(corpus.labels)
    summary["unlabelled"] = corpus.n_unlabelled
    summary["text"] = corpus.is_text
    if corpus.models:
        summary["embeddings"] = list(corpus.models)
    summary["classes"] = dict(zip(corpus.classes, corpus.class_sizes.tolist(), strict=True))
    widths = np.diff(corpus.features.bounds).tolist()
    summary["views"] = dict(zip(corpus.view_names, widths, strict=True))
    if corpus.features.votes:
        summary["voters"] = {
            corpus.view_names[view]: widths[view] // len(corpus.classes)
            for view in corpus.features.votes
        }
    if corpus.draws:
        summary["draws"] = dict(Counter(str(len(rows)) for rows in corpus.draws))
    if corpus.pair:
        summary["pair"] = dict(corpus.pair)
    return summary


def find_warnings(corpus: Corpus, *, for_a_study: bool = True) -> list[Note]:
    """Return the warnings about a corpus.

    Tiny classes and duplicate rows spoil a test set, so they are reported only `for_a_study`.
    Labelling has no test set, and is warned of classes with a single label instead.
    """
    if corpus.pair:
        # The second view has the same texts. It would repeat each warning, and hide duplicates.
        corpus = corpus.with_only([0])
    notes = list(_check_minus_one(corpus))
    if for_a_study:
        notes += _check_tiny_classes(corpus)
        notes += _check_duplicates(corpus)
    else:
        notes += _check_single_labels(corpus)
    notes += _check_empty_views(corpus)
    notes += _check_embeddings_for_label(corpus)
    notes += _check_features_for_label(corpus)
    return notes


def _check_minus_one(corpus: Corpus) -> Iterator[Note]:
    """Warn of a class -1, which is scikit-learn's mark for an unlabelled row."""
    if "-1" in map(normalised, corpus.classes) and len(corpus.classes) > 2:
        text = '"-1" counts as a class. If it means no label, set unlabelled_mark = -1.'
        yield Note("minus-one-class", text, "warning")


def _check_tiny_classes(corpus: Corpus) -> Iterator[Note]:
    sizes = zip(corpus.classes, corpus.class_sizes, strict=True)
    tiny = [f'"{name[:MAX_NAME_LENGTH]}" ({size})' for name, size in sizes if size < TINY_CLASS]
    if tiny:
        text = (
            f"Tiny classes: {_join_first_few(tiny)}. Their accuracy is mostly chance. "
            "Mend mistyped labels, or choose others with `classes`."
        )
        yield Note("tiny-classes", text, "warning")


def _check_single_labels(corpus: Corpus) -> Iterator[Note]:
    """A class that also has votes is not mistyped."""
    is_single = corpus.class_sizes == 1
    for view in corpus.features.votes:
        is_single &= ~by_voter(corpus.features.block(view), len(corpus.classes)).any(axis=(0, 1))
    names = [f'"{name[:MAX_NAME_LENGTH]}"' for name in compress(corpus.classes, is_single)]
    if names:
        text = f"Only one label: {_join_first_few(names)}. Mend it if it is mistyped."
        yield Note("single-label", text, "warning")


def _join_first_few(names: list[str]) -> str:
    joined = ", ".join(names[:MAX_CLASSES_SHOWN])
    return f"{joined}, ..." if len(names) > MAX_CLASSES_SHOWN else joined


def _check_duplicates(corpus: Corpus) -> Iterator[Note]:
    """Warn of rows with the same features. Votes do not count, nor do rows that are all empty."""
    features = corpus.features
    row_starts, columns, values = features.by_row
    dense_views = [
        array
        for view, array in enumerate(features.arrays)
        if array is not None and view not in features.votes
    ]
    raw_views = [features.block(view) for view in features.raw]
    row_hashes = []
    for row, (start, end) in enumerate(pairwise(row_starts.tolist())):
        dense_rows = [array[row] for array in dense_views]
        texts = [view[row] for view in raw_views]
        if end > start or any(texts) or any(dense_row.any() for dense_row in dense_rows):
            content: list[Any] = [columns[start:end], values[start:end], *dense_rows]
            row_hashes.append(hash((*texts, *(array.tobytes() for array in content))))
    n_duplicates = len(row_hashes) - len(set(row_hashes))
    if n_duplicates:
        text = (
            f"Duplicate documents, once prepared: {n_duplicates:,}. Copies that fall into both "
            "training and test rows flatter accuracy."
        )
        yield Note("duplicates", text, "warning")


def _check_empty_views(corpus: Corpus) -> Iterator[Note]:
    features = corpus.features
    for view, (name, array) in enumerate(zip(corpus.view_names, features.arrays, strict=True)):
        if view in features.votes:  # to abstain is no fault
            continue
        if view in features.raw:
            n_filled = np.count_nonzero([bool(text.strip()) for text in features.block(view)])
        elif array is None:
            n_filled = np.count_nonzero(np.diff(features.block(view).indptr))
        else:
            n_filled = np.count_nonzero(array.any(axis=1))
        n_empty = features.n_rows - n_filled
        if n_empty:
            text = (
                f'The view "{name}" is empty in {n_empty:,} of the rows, where it can only guess.'
            )
            yield Note("empty-view", text, "warning")


def _check_embeddings_for_label(corpus: Corpus) -> Iterator[Note]:
    """Warn of an embedding in which all rows of a class have the same vector."""
    rows = np.flatnonzero(corpus.labels != UNLABELLED)
    _, first_rows, labels = np.unique(corpus.labels[rows], return_index=True, return_inverse=True)
    if len(rows) <= len(first_rows):
        return
    first_row_of_class = rows[first_rows]
    for view in corpus.features.embeddings:
        vectors = corpus.features.block(view)
        sample = vectors[rows[:VECTORS_COMPARED]]
        if (sample == vectors[first_row_of_class[labels[:VECTORS_COMPARED]]]).all():
            text = (
                f'The view "{corpus.view_names[view]}" is the same within each class. '
                "Is it a copy of the label?"
            )
            yield Note("label-in-features", text, "warning")


def _check_features_for_label(corpus: Corpus) -> Iterator[Note]:
    """Warn of single features from which the label, or one class, can be read off."""
    if np.count_nonzero(corpus.class_sizes) < 2:  # as where labelling starts from votes
        return
    features = corpus.features
    dense_views = [
        view for view in range(len(corpus.view_names)) if features.view_kind(view) == "dense"
    ]
    given_away = {
        column: f'the class "{corpus.classes[label]}"'
        for column, label in _find_class_markers(corpus, dense_views).items()
    }
    for view in dense_views:
        for column in _find_separating_columns(corpus, view).tolist():
            given_away[column] = "the label"
    for column, what in list(given_away.items())[:MAX_FEATURES_SHOWN]:
        text = (
            f"The feature {corpus.describe_feature(column)} gives {what} away. "
            "Is it a copy of the label?"
        )
        yield Note("label-in-features", text, "warning")


def _find_class_markers(corpus: Corpus, dense_views: list[int]) -> dict[int, int]:
    """Return the columns that mark a class, each with that class."""
    rows = np.flatnonzero(corpus.labels != UNLABELLED)
    X, y = corpus.features.sparse_rows(rows, dense_views), corpus.labels[rows]
    membership = sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))))
    counts = (membership @ (X != 0)).tocoo()  # [class, column]: the rows that have the feature
    labels, columns, n_inside = counts.row, counts.col, counts.data
    n_outside = counts.sum(axis=0)[columns] - n_inside
    class_size = corpus.class_sizes[labels]
    is_marker = (
        (class_size >= TINY_CLASS)
        & (n_inside >= MIN_SHARE_INSIDE_CLASS * class_size)
        & (n_outside <= MAX_SHARE_OUTSIDE_CLASS * (len(y) - class_size))
    )
    return dict(zip(columns[is_marker].tolist(), labels[is_marker].tolist(), strict=True))


def _find_separating_columns(corpus: Corpus, view: int) -> Ints:
    """Return the columns of a dense view in which no two classes have overlapping ranges."""
    values = corpus.features.block(view)
    by_class = [values[corpus.labels == label] for label in np.flatnonzero(corpus.class_sizes)]
    lowest = np.sort([rows.min(axis=0) for rows in by_class], axis=0)
    highest = np.sort([rows.max(axis=0) for rows in by_class], axis=0)
    columns: Ints = corpus.features.view_columns(view)[(lowest[1:] > highest[:-1]).all(axis=0)]
    return columns
