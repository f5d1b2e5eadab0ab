"""Sizes of U and of the test set that are given as `{ at_most = n }`, and shrink on a small corpus.

They leave room for the largest L of their [grid] block, so that they do not vary with L.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from cotrain_core.common.values import AtMost, PerClass
from cotrain_core.features.corpus import TEST, TRAIN, VALIDATION, Corpus
from cotrain_sweep.plan.partitions import TEST_ON_U, GridSize, count_labelled, count_rows

Point: TypeAlias = Mapping[str, Any]  # a grid's value on each axis of a partition


def has_limit(point: Point) -> bool:
    """Return True if U or the test set is given as `at_most`."""
    return isinstance(point["unlabelled"], AtMost) or isinstance(point["test"], AtMost)


def explain_too_large(corpus: Corpus, point: Point) -> str | None:
    """Return why L is left out if it would take over half of the rows available to it, or None."""
    n_labelled = count_labelled(corpus, point["labelled"])
    n_available, cause = max(0, _count_free_rows(corpus, point)), ""
    is_per_class = isinstance(point["labelled"], PerClass) and point["draw"] == "stratified"
    if is_per_class or point["balanced"]:
        n_balanced = int(corpus.sizes_by_part[TRAIN].min()) * len(corpus.classes)
        if n_balanced < n_available:
            n_available, cause = n_balanced, " with as many of each class"
    if 2 * n_labelled <= n_available:
        return None
    return (
        f'grid.labelled = {point["labelled"] or n_labelled} on "{corpus.name}": L would take '
        f"{n_labelled:,} of the {n_available:,} rows available to it{cause}, and beside at_most it "
        "may take only half"
    )


def count_largest_usable(corpus: Corpus, points: Iterable[Point]) -> int:
    """Return the number of rows in the largest L of these points that is not too large."""
    usable = (point for point in points if not explain_too_large(corpus, point))
    return max((count_labelled(corpus, point["labelled"]) for point in usable), default=0)


def apply_limits(corpus: Corpus, point: Point, largest_labelled: int) -> dict[str, Any]:
    """Return the point with a count in place of each `AtMost`.

    U and the test set share evenly what the largest L leaves. What one of them does not want or
    cannot use goes to the other.
    """
    unlabelled, test = point["unlabelled"], point["test"]
    n_with_label = max(0, _count_free_rows(corpus, point) - largest_labelled)
    n_without_label = max(0, corpus.n_unlabelled - _count_fixed(corpus, unlabelled))
    n_spare = n_with_label + n_without_label
    most_unlabelled = 0 if _is_fixed(unlabelled) else _limit(unlabelled, n_spare)
    tests_on_train = test != TEST_ON_U and not corpus.sizes_by_part[TEST].any()

    if point["balanced"]:  # The smallest class limits U, and must keep rows to be tested on.
        n_classes = len(corpus.classes)
        n_left = int(corpus.sizes_by_part[TRAIN].min()) - math.ceil(largest_labelled / n_classes)
        n_of_each = max(0, n_left // 2 if tests_on_train else n_left)
        most_unlabelled = min(most_unlabelled, n_without_label + n_of_each * n_classes)

    if tests_on_train and not _is_fixed(test):
        share = max(n_spare // 2, n_spare - most_unlabelled, len(corpus.classes))
        n_test = _limit(test, min(share, n_with_label))
        n_spare -= n_test
    else:
        n_test = _limit(test, int(corpus.sizes_by_part[TEST].sum()))
    counts = {"unlabelled": min(most_unlabelled, n_spare), "test": n_test}
    return {**point, **{key: counts[key] for key in counts if isinstance(point[key], AtMost)}}


def _count_free_rows(corpus: Corpus, point: Point) -> int:
    """Return how many train rows have a label, and are not taken by a set of a fixed size."""
    n_taken = max(0, _count_fixed(corpus, point["unlabelled"]) - corpus.n_unlabelled)
    for key, part in (("test", TEST), ("validation", VALIDATION)):
        if not corpus.sizes_by_part[part].any():
            n_taken += _count_fixed(corpus, point[key])
    return int(corpus.sizes_by_part[TRAIN].sum()) - n_taken


def _is_fixed(size: GridSize) -> bool:
    return isinstance(size, int | float)


def _count_fixed(corpus: Corpus, size: GridSize) -> int:
    return count_rows(corpus, size) if _is_fixed(size) else 0


def _limit(size: GridSize, n_rows: int) -> int:
    return min(size.count, n_rows) if isinstance(size, AtMost) else n_rows
