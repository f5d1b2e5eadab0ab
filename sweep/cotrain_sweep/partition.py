"""Which rows are labelled (L), unlabelled (U) and for testing."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.shares import sainte_lague
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.errors import InputError

LABELS_PER_CLASS = 5  # the default of `labelled`


@dataclass(frozen=True)
class Sizes:
    labelled: int
    unlabelled: int
    test: int
    balanced: bool
    # They follow from the above and the corpus:
    by_class: tuple[tuple[int, int, int], ...] = field(compare=False)  # each class's L, U and test
    without_label: int = field(compare=False)  # rows of U that have no label to hide


class Partition(NamedTuple):
    labelled: Ints
    unlabelled: Ints
    test: Ints


def resolve_sizes(
    corpus: Corpus, labelled: Any, unlabelled: Any, test: Any, balanced: bool
) -> Sizes:
    """Turn counts, shares, "rest" and defaults (None) into counts for each class."""
    if test is None:
        test = 0.25 if unlabelled == "rest" else "rest"
    if unlabelled is None:
        unlabelled = (corpus.n_unlabelled or 0.5) if test == "rest" else "rest"
    if unlabelled == test == "rest":
        raise InputError('grid.unlabelled and grid.test are both "rest". Give one of them a size.')
    if labelled is None:
        labelled = LABELS_PER_CLASS * len(corpus.classes)
    asked = {"labelled": labelled, "unlabelled": unlabelled, "test": test}
    n_rows = len(corpus.labels)
    counts = {
        key: round(size * n_rows) if isinstance(size, float) else size
        for key, size in asked.items()
        if size != "rest"
    }
    _check_counts(corpus, asked, counts)

    sizes = corpus.class_sizes
    weights = np.ones_like(sizes) if balanced else sizes
    in_l = sainte_lague(counts["labelled"], weights, at_least=1, room=sizes)
    n_u = counts.get("unlabelled", n_rows - sum(counts.values()))
    if balanced and unlabelled == "rest":
        n_u = min(n_u, corpus.n_unlabelled + int((sizes - in_l).min()) * len(sizes))
    without_label = min(n_u, corpus.n_unlabelled)
    n_hidden = n_u - without_label
    n_test = counts.get("test", int(sizes.sum()) - counts["labelled"] - n_hidden)
    if balanced:
        in_u = sainte_lague(n_hidden, weights, room=sizes - in_l)
        _check_balance(corpus, in_l, in_u)
        in_test = sainte_lague(n_test, sizes, at_least=1, room=sizes - in_l - in_u)
    else:  # the test set first, so that it stays the same while L and U vary
        in_test = sainte_lague(n_test, sizes, at_least=1, room=sizes - in_l)
        in_u = sainte_lague(n_hidden, sizes, room=sizes - in_l - in_test)
    by_class = tuple(zip(in_l.tolist(), in_u.tolist(), in_test.tolist(), strict=True))
    return Sizes(counts["labelled"], n_u, n_test, balanced, by_class, without_label)


def _check_counts(corpus: Corpus, asked: dict[str, Any], counts: dict[str, int]) -> None:
    n_rows, n_classes, name = len(corpus.labels), len(corpus.classes), corpus.name
    if counts["labelled"] < n_classes:
        raise InputError(
            f'grid.labelled = {asked["labelled"]} gives fewer labels than "{name}" has classes '
            f"({n_classes}). Raise it to {n_classes} rows or more."
        )
    if counts.get("test", n_classes) < n_classes:
        raise InputError(
            f'grid.test = {asked["test"]} gives fewer rows than "{name}" has classes '
            f"({n_classes}). Raise it."
        )
    if counts.get("unlabelled") == 0 and asked["unlabelled"]:
        raise InputError(
            f'grid.unlabelled = {asked["unlabelled"]} is no row of "{name}". Raise it.'
        )
    with_label = {key: count for key, count in counts.items() if key != "unlabelled"}
    for wanted, there, noun in (
        (counts, n_rows, "rows"),
        (with_label, n_rows - corpus.n_unlabelled, "rows with a label"),
    ):
        if sum(wanted.values()) + ("test" not in wanted) * n_classes <= there:
            continue
        too_large = [key for key, count in wanted.items() if count >= there] or list(wanted)
        keys = " and ".join(f"grid.{key} = {asked[key]}" for key in too_large)
        raise InputError(
            f'{keys}, but "{name}" has {there:,} {noun} for L, U and the test set together. '
            "Ask for fewer, or use a larger data set."
        )


def _check_balance(corpus: Corpus, in_l: Ints, in_u: Ints) -> None:
    if np.ptp(in_l) > 1 or np.ptp(in_u) > 1:
        smallest = int(corpus.class_sizes.argmin())
        raise InputError(
            f'grid.balanced: the class "{corpus.classes[smallest]}" of "{corpus.name}" has only '
            f"{corpus.class_sizes[smallest]:,} rows, too few for an equal share of L and U. "
            "Lower grid.labelled or grid.unlabelled, or set balanced = false."
        )


def partition(labels: Ints, sizes: Sizes, seed: int) -> Partition:
    """Shuffle each class; take L from its front, U next, and the test set from its back."""
    shuffled = streams.permutation(seed, "partition", len(labels))
    their_labels = labels[shuffled]
    labelled, test = [], []
    unlabelled = [shuffled.compress(their_labels == UNLABELLED)[: sizes.without_label]]
    for label, (n_l, n_u, n_test) in enumerate(sizes.by_class):
        rows = shuffled.compress(their_labels == label)
        labelled.append(rows[:n_l])
        unlabelled.append(rows[n_l : n_l + n_u])
        test.append(rows[len(rows) - n_test :])
    # Ties between rows go by their order, so the order of U must not tell of its classes.
    pool = np.concatenate(unlabelled)[streams.permutation(seed, "order", sizes.unlabelled)]
    return Partition(np.concatenate(labelled), pool, np.sort(np.concatenate(test)))
