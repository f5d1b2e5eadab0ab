"""Finds rows that are copies of each other, so that cross-validation can keep them in one fold."""

from collections.abc import Hashable, Iterable
from itertools import pairwise

import numpy as np

from cotrain_core.arrays import Ints
from cotrain_core.features.views import Features, Form

NEAR_COPY = 0.9  # the cosine of two rows of tf-idf from which they count as one text
MOST_ROWS_COMPARED = 5000  # comparing all pairs is quadratic; past this, copies must be exact
ROWS_AT_A_TIME = 500


def groups_of(keys: Iterable[Hashable]) -> Ints:
    """Return for each key the place of the first one that equals it."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(key, n) for n, key in enumerate(keys)], dtype=np.int64)


def exact_copies(features: Features, rows: Ints) -> Ints:
    """Return for each of `rows` the place of the first one with the same values in every view."""
    counts = features.csr()[rows]
    arrays = [array[rows] for array in features.arrays if array is not None]
    return groups_of(
        (
            counts.indices[start:end].tobytes(),
            counts.data[start:end].tobytes(),
            *(array[place].tobytes() for array in arrays),
        )
        for place, (start, end) in enumerate(pairwise(counts.indptr.tolist()))
    )


def copies_of_texts(features: Features, rows: Ints) -> Ints:
    """Return `exact_copies`, and also join rows whose word counts are nearly the same."""
    groups = exact_copies(features, rows)
    of_words = [features.columns_of(v) for v, array in enumerate(features.arrays) if array is None]
    if not of_words or len(rows) > MOST_ROWS_COMPARED:
        return groups
    words = features.select(rows, np.concatenate(of_words), Form(tfidf=True))
    lengths = np.sqrt((words * words).sum(axis=1)).clip(1e-12)
    for start in range(0, len(rows), ROWS_AT_A_TIME):
        products = (words[start : start + ROWS_AT_A_TIME] @ words.T).toarray()
        for place, row in enumerate(products, start):
            is_near = row[:place] >= NEAR_COPY * lengths[:place] * lengths[place]
            # Only a group's first row draws others in, or chains of like rows would join all.
            firsts = np.flatnonzero(is_near & (groups[:place] == np.arange(place)))
            groups[place] = firsts[0] if len(firsts) else groups[groups[place]]
    return groups
