"""Which rows are labelled (L), unlabelled (U) for validation and for testing."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import Ints
from cotrain_core.common.errors import InputError
from cotrain_core.features.corpus import PARTS, TEST, TRAIN, VALIDATION, Corpus, Partition
from cotrain_core.methods import axes
from cotrain_core.quotas import sainte_lague

LABELS_PER_CLASS = 5  # the default of `labelled`


@dataclass(frozen=True)
class Sizes:
    labelled: int
    unlabelled: int
    test: int
    balanced: bool
    validation: int | None
    draw: str
    # They follow from the above and the corpus:
    without_label: int = field(compare=False)  # rows of U that have no label to hide
    # [set, class], for a stratified L; the sets are those of a `Partition`
    by_class: tuple[list[int], ...] = field(default=(), compare=False)

    @property
    def point(self) -> dict[str, Any]:
        return {axis.name: getattr(self, axis.name) for axis in axes.PARTITION}


def resolve_sizes(
    corpus: Corpus,
    labelled: Any,
    unlabelled: Any,
    test: Any,
    balanced: bool,
    validation: Any = None,
    draw: str = "stratified",
) -> Sizes:
    """Turn counts, shares, "rest" and defaults (None) into counts for each class."""
    official = _from_own_parts(corpus, test, validation)
    if official:
        unlabelled = (corpus.n_unlabelled or "rest") if unlabelled is None else unlabelled
    else:
        if test is None:
            test = 0.25 if unlabelled == "rest" else "rest"
        if unlabelled is None:
            unlabelled = (corpus.n_unlabelled or 0.5) if test == "rest" else "rest"
        if unlabelled == test == "rest":
            raise InputError(
                'grid.unlabelled and grid.test are both "rest". Give one of them a size.'
            )
    if labelled is None:
        labelled = LABELS_PER_CLASS * len(corpus.classes)
    asked = {"labelled": labelled, "unlabelled": unlabelled, "test": test}
    asked |= {"validation": validation} if validation else {}
    asked = {key: size for key, size in asked.items() if key not in official}
    sizes = corpus.sizes_by_part[TRAIN]
    n_rows = int(sizes.sum()) + corpus.n_unlabelled
    counts = {key: _count(size, n_rows) for key, size in asked.items() if size != "rest"}
    _check_counts(corpus, asked, counts, n_rows)

    weights = np.ones_like(sizes) if balanced else sizes
    in_l = sainte_lague(counts["labelled"], weights, at_least=1, room=sizes)
    rest = n_rows - sum(counts.values())
    n_u = counts.get("unlabelled", rest)
    if balanced and unlabelled == "rest":
        n_u = min(n_u, corpus.n_unlabelled + int((sizes - in_l).min()) * len(sizes))
    without_label = min(n_u, corpus.n_unlabelled)
    counts = {"test": rest - (corpus.n_unlabelled - without_label), **counts, **official}
    found = Sizes(
        counts["labelled"],
        n_u,
        counts["test"],
        balanced,
        counts.get("validation"),
        draw,
        without_label,
    )
    by_class = _by_class(corpus, found, in_l)
    if balanced:
        _check_balance(corpus, *map(np.array, by_class[:2]))
    return replace(found, by_class=by_class)


def _count(size: Any, n_rows: int) -> int:
    return round(size * n_rows) if isinstance(size, float) else int(size)


def _from_own_parts(corpus: Corpus, test: Any, validation: Any) -> dict[str, int]:
    """The sizes of those sets for which the corpus has rows set aside."""
    counts = {}
    for key, size, part in (("test", test or "rest", TEST), ("validation", validation, VALIDATION)):
        there = int(corpus.sizes_by_part[part].sum())
        if size == "part" and not there:
            raise InputError(
                f'grid.validation = "part", but "{corpus.name}" has no validation part. Set '
                "dataset.part, or give a count."
            )
        if size and there:
            counts[key] = there if isinstance(size, str) else _count(size, there)
            if not 0 < counts[key] <= there:
                raise InputError(
                    f'grid.{key} = {size}, but the {key} part of "{corpus.name}" has {there:,} rows. '
                    "Ask for some of those."
                )
    return counts


def _by_class(corpus: Corpus, sizes: Sizes, in_l: Ints) -> tuple[list[int], ...]:
    wanted = {
        "test": (sizes.test, TEST),  # first, so that it stays the same while L and U vary
        "unlabelled": (sizes.unlabelled - sizes.without_label, TRAIN),
        "validation": (sizes.validation or 0, VALIDATION),
    }
    left, found = corpus.sizes_by_part.copy(), {"labelled": in_l}
    left[TRAIN] -= in_l
    for key in ("unlabelled", "test", "validation") if sizes.balanced else wanted:
        count, part = wanted[key][0], _source_of(corpus, wanted[key][1])
        weights, is_u = corpus.sizes_by_part[part], key == "unlabelled"
        weights = np.ones_like(weights) if is_u and sizes.balanced else weights
        found[key] = sainte_lague(count, weights, at_least=int(not is_u), room=left[part])
        left[part] -= found[key]
    return tuple(found[key].tolist() for key in Partition._fields)


def _source_of(corpus: Corpus, part: int) -> int:
    return part if corpus.sizes_by_part[part].any() else TRAIN


def _check_counts(
    corpus: Corpus, asked: dict[str, Any], counts: dict[str, int], n_rows: int
) -> None:
    n_classes, name = len(corpus.classes), corpus.name
    if counts["labelled"] < n_classes:
        raise InputError(
            f'grid.labelled = {asked["labelled"]} gives fewer labels than "{name}" has classes '
            f"({n_classes}). Raise it to {n_classes} rows or more."
        )
    for key in ("test", "validation"):
        if counts.get(key, n_classes) < n_classes:
            raise InputError(
                f'grid.{key} = {asked[key]} gives fewer rows than "{name}" has classes '
                f"({n_classes}). Raise it."
            )
    if counts.get("unlabelled") == 0 and asked["unlabelled"]:
        raise InputError(
            f'grid.unlabelled = {asked["unlabelled"]} is no row of "{name}". Raise it.'
        )
    sets = "L, U and the test set together" if corpus.parts is None else "L and U in its train part"
    with_label = {key: count for key, count in counts.items() if key != "unlabelled"}
    for wanted, there, noun in (
        (counts, n_rows, "rows"),
        (with_label, n_rows - corpus.n_unlabelled, "rows with a label"),
    ):
        if sum(wanted.values()) + (asked.get("test") == "rest") * n_classes <= there:
            continue
        too_large = [key for key, count in wanted.items() if count >= there] or list(wanted)
        keys = " and ".join(f"grid.{key} = {asked[key]}" for key in too_large)
        raise InputError(
            f'{keys}, but "{name}" has {there:,} {noun} for {sets}. '
            "Ask for fewer, or use a larger data set."
        )


def _check_balance(corpus: Corpus, in_l: Ints, in_u: Ints) -> None:
    if np.ptp(in_l) > 1 or np.ptp(in_u) > 1:
        smallest = int(corpus.sizes_by_part[TRAIN].argmin())
        raise InputError(
            f'grid.balanced: the class "{corpus.classes[smallest]}" of "{corpus.name}" has only '
            f"{corpus.sizes_by_part[TRAIN, smallest]:,} rows, too few for an equal share of L and U. "
            "Lower grid.labelled or grid.unlabelled, or set balanced = false."
        )


def partition(corpus: Corpus, sizes: Sizes, seed: int) -> Partition:
    """Shuffle each class. Take L from its front and U next; the test set from its back and the
    validation set next."""
    shuffled = streams.permutation(seed, "partition", len(corpus.labels))
    labels, n_classes = corpus.labels[shuffled], len(corpus.classes)
    groups = labels if corpus.parts is None else labels + n_classes * corpus.parts[shuffled]
    by_class = sizes.by_class
    if sizes.draw == "random":
        in_training = groups.compress((groups >= 0) & (groups < n_classes))
        by_class = _by_class(corpus, sizes, _random_shares(in_training, sizes.labelled))
    ends = np.bincount(groups + 1, minlength=len(PARTS) * n_classes + 1).cumsum()
    grouped = shuffled[groups.astype(np.int16).argsort(kind="stable")]
    without_label, *rows = (grouped[a:b] for a, b in pairwise([0, *ends.tolist()]))
    offsets = [n_classes * _source_of(corpus, part) for part in (TEST, VALIDATION)]
    labelled, unlabelled = [], [without_label[: sizes.without_label]]
    test: list[Ints] = []
    validation: list[Ints] = []
    for label, (n_l, n_u, n_validation, n_test) in enumerate(zip(*by_class, strict=True)):
        labelled.append(rows[label][:n_l])
        unlabelled.append(rows[label][n_l : n_l + n_u])
        for taken, count, offset in zip(
            (test, validation), (n_test, n_validation), offsets, strict=True
        ):
            own = rows[offset + label]
            rows[offset + label] = own[: len(own) - count]
            taken.append(own[len(own) - count :])
    # Ties between rows go by their order, so the order of U must not tell of its classes.
    pool = np.concatenate(unlabelled)[streams.permutation(seed, "order", sizes.unlabelled)]
    held_aside = (np.sort(np.concatenate(own)) for own in (validation, test))
    return Partition(np.concatenate(labelled), pool, *held_aside)


def _random_shares(shuffled_labels: Ints, size: int) -> Ints:
    """Of the first `size` rows. A class that these lack takes the place of the last of them."""
    firsts = np.unique(shuffled_labels, return_index=True)[1]
    others = np.delete(shuffled_labels, firsts)[: size - len(firsts)]
    return 1 + np.bincount(others, minlength=len(firsts))
