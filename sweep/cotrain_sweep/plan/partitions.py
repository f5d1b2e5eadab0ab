"""The partition of a corpus's rows into L, U, a validation set and a test set.

`resolve_sizes` turns the values of a grid into counts, once for all seeds. The rows themselves are
drawn later, for one seed, by the worker that needs them.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.common.errors import InputError
from cotrain_core.common.values import PerClass
from cotrain_core.features.corpus import PARTS, TEST, TRAIN, VALIDATION, Corpus, Partition
from cotrain_core.methods import axes
from cotrain_core.quotas import sainte_lague
from cotrain_sweep.plan.given_draws import GIVEN, check_draws, class_sizes_of, draws_of_size

# A size as a grid gives it: a count, a share, a `PerClass`, a word such as "rest", or None for the default.
GridSize: TypeAlias = Any

DEFAULT_LABELS_PER_CLASS = 5
DEFAULT_UNLABELLED_SHARE = 0.5
DEFAULT_TEST_SHARE = 0.25  # where U takes the rest
TEST_ON_U = "unlabelled"  # the value of `test` that makes a partition transductive


class ClassCounts(NamedTuple):
    """The number of rows of each class in each set. Rows that have no label are not counted."""

    labelled: list[int]
    unlabelled: list[int]
    validation: list[int]
    test: list[int]


@dataclass(frozen=True)
class Sizes:
    """How many rows each set of a partition has, and how they are drawn.

    The first six attributes are the axes of the same names, with every size as a count. The last
    two follow from the others and the corpus. `draw` may also be `axes.PER_CLASS_DRAW`.

    Attributes:
        is_transductive: Whether the test set is the rows of U that have a hidden label.
        without_label: How many rows of U have no label in the corpus. The others have theirs hidden.
        by_class: The sizes by class, which are those of one seed if `varies_by_seed`. They count no
            test row that is also in U.
    """

    labelled: int
    unlabelled: int
    test: int
    balanced: bool
    validation: int | None
    draw: str
    is_transductive: bool
    without_label: int = field(compare=False)
    by_class: ClassCounts = field(default=ClassCounts([], [], [], []), compare=False)

    @property
    def n_rows(self) -> int:
        """Return the number of rows in all the sets together. A row in two sets counts twice."""
        return self.labelled + self.unlabelled + (self.validation or 0) + self.test

    @property
    def varies_by_seed(self) -> bool:
        """Return True if the class sizes of L may depend on the seed."""
        return self.draw in ("random", GIVEN) and self.labelled > 0

    @property
    def point(self) -> dict[str, Any]:
        """Return the value of each axis of a partition, by the axis's name."""
        point = {axis.name: getattr(self, axis.name) for axis in axes.PARTITION}
        # The counts alone would not tell a transductive partition from one with as many test rows.
        return point | {"draw": self.draw + axes.TRANSDUCTIVE} if self.is_transductive else point


def resolve_sizes(
    corpus: Corpus,
    labelled: GridSize,
    unlabelled: GridSize,
    test: GridSize,
    balanced: bool,
    validation: GridSize = None,
    draw: str = "stratified",
) -> Sizes:
    """Return the sizes that a point of the grid asks for, or raise InputError if rows are lacking.

    With `draw = "given"`, `labelled` must be 0 or the size of one of the corpus's draws. No size
    may be an `AtMost`, which `size_limits.py` turns into a count.
    """
    check_has_labels(corpus)
    official_counts = _count_official_sets(corpus, test, validation)
    asked = _fill_in_defaults(
        corpus, labelled, unlabelled, test, has_parts="test" in official_counts
    )
    if validation:
        asked["validation"] = validation

    # The sets without an official part share the train part. That is all rows, if there are no parts.
    asked = {key: size for key, size in asked.items() if key not in official_counts}
    class_sizes = corpus.sizes_by_part[TRAIN]
    n_rows = _count_train_rows(corpus)
    totals = asked | {"labelled": count_labelled(corpus, asked["labelled"])}
    if totals["labelled"]:
        _check_every_class_has_rows(corpus, asked["labelled"])
    if isinstance(labelled, PerClass) and draw != "random":
        _check_class_sizes(corpus, labelled, has_test_part="test" in official_counts)
    counts = {key: _to_count(size, n_rows) for key, size in totals.items() if size != "rest"}
    _check_not_too_few(corpus, asked, counts)
    _check_not_too_many(corpus, asked, counts, n_rows)

    weights = np.ones_like(class_sizes) if balanced else class_sizes
    labelled_by_class = sainte_lague(counts["labelled"], weights, at_least=1, room=class_sizes)
    if draw == GIVEN and counts["labelled"]:
        check_draws(corpus, counts["labelled"])
        labelled_by_class = class_sizes_of(corpus, draws_of_size(corpus, counts["labelled"])[0])
    # Where the usual draw already gives each class its number, the partition keeps its usual id.
    if isinstance(labelled, PerClass) and np.ptp(labelled_by_class) and draw == "stratified":
        labelled_by_class, draw = (
            np.full_like(labelled_by_class, labelled.count),
            axes.PER_CLASS_DRAW,
        )

    n_left = n_rows - sum(counts.values())
    if asked["unlabelled"] == "rest":
        counts["unlabelled"] = n_left
        if balanced:  # the class with the fewest rows left limits them all
            n_hidden = int((class_sizes - labelled_by_class).min()) * len(class_sizes)
            counts["unlabelled"] = min(n_left, corpus.n_unlabelled + n_hidden)
    # U takes the rows without a label first. No other set can use those that it leaves.
    without_label = min(counts["unlabelled"], corpus.n_unlabelled)
    if asked.get("test") == "rest":
        counts["test"] = n_left - (corpus.n_unlabelled - without_label)
    if test == TEST_ON_U:
        counts["test"] = counts["unlabelled"] - without_label
        _check_can_test_on_u(corpus, asked["unlabelled"], counts["test"])
    counts |= official_counts

    sizes = Sizes(
        labelled=counts["labelled"],
        unlabelled=counts["unlabelled"],
        test=counts["test"],
        balanced=balanced,
        validation=counts.get("validation"),
        draw=draw,
        is_transductive=test == TEST_ON_U,
        without_label=without_label,
    )
    by_class = _share_among_classes(corpus, sizes, labelled_by_class)
    if balanced:
        _check_balance(corpus, by_class)
    return replace(sizes, by_class=by_class)


def count_labelled(corpus: Corpus, labelled: GridSize) -> int:
    """Return the number of rows that a value of `labelled` stands for on this corpus."""
    if labelled is None:
        return DEFAULT_LABELS_PER_CLASS * len(corpus.classes)
    if isinstance(labelled, PerClass):
        return labelled.count * len(corpus.classes)
    return count_rows(corpus, labelled)


def count_rows(corpus: Corpus, size: float) -> int:
    """Return the number of rows in a count, or in a share of the train part."""
    return _to_count(size, _count_train_rows(corpus))


def _count_train_rows(corpus: Corpus) -> int:
    return int(corpus.sizes_by_part[TRAIN].sum()) + corpus.n_unlabelled


def _to_count(size: GridSize, n_rows: int) -> int:
    return round(size * n_rows) if isinstance(size, float) else int(size)


def _fill_in_defaults(
    corpus: Corpus, labelled: GridSize, unlabelled: GridSize, test: GridSize, *, has_parts: bool
) -> dict[str, GridSize]:
    """Return the sizes of L, U and the test set by axis, with a default in place of None.

    A test set that is U takes no rows of its own, and so is left out.
    """
    if labelled is None:
        labelled = count_labelled(corpus, None)
    if test == TEST_ON_U:
        return {"labelled": labelled, "unlabelled": "rest" if unlabelled is None else unlabelled}
    if has_parts:  # the test set has its own rows, so it does not compete with U
        if unlabelled is None:
            unlabelled = corpus.n_unlabelled or "rest"
    else:
        if test is None:
            test = DEFAULT_TEST_SHARE if unlabelled == "rest" else "rest"
        if unlabelled is None and test == "rest":
            unlabelled = corpus.n_unlabelled or DEFAULT_UNLABELLED_SHARE
        elif unlabelled is None:
            unlabelled = "rest"
        if unlabelled == test == "rest":
            raise InputError(
                'grid.unlabelled and grid.test are both "rest". Give one of them a size.'
            )
    return {"labelled": labelled, "unlabelled": unlabelled, "test": test}


def _count_official_sets(corpus: Corpus, test: GridSize, validation: GridSize) -> dict[str, int]:
    """Return the sizes of the test and validation sets, for those that come from an official part."""
    counts = {}
    for key, size, part in (("test", test or "rest", TEST), ("validation", validation, VALIDATION)):
        n_rows = int(corpus.sizes_by_part[part].sum())
        if size == "part" and not n_rows:
            raise InputError(
                f'grid.validation = "part", but "{corpus.name}" has no validation part. Set '
                "dataset.part, or give a count."
            )
        if not size or not n_rows or size == TEST_ON_U:
            continue
        counts[key] = n_rows if size in ("rest", "part") else _to_count(size, n_rows)
        if not 0 < counts[key] <= n_rows:
            raise InputError(
                f'grid.{key} = {size}, but the {key} part of "{corpus.name}" has {n_rows:,} rows. '
                "Ask for some of those."
            )
    return counts


def _share_among_classes(corpus: Corpus, sizes: Sizes, labelled_by_class: Ints) -> ClassCounts:
    """Return the sizes by class, given those of L. Each other set has the shares of its part."""
    totals_and_parts = {
        "unlabelled": (sizes.unlabelled - sizes.without_label, TRAIN),
        "validation": (sizes.validation or 0, _part_or_train(corpus, VALIDATION)),
        "test": (0 if sizes.is_transductive else sizes.test, _part_or_train(corpus, TEST)),
    }
    # The test set comes first, so that it stays the same while L and U vary. But a balanced U
    # needs the rows of the smallest class more.
    order = ("unlabelled", "test") if sizes.balanced else ("test", "unlabelled")
    rows_left = corpus.sizes_by_part.copy()  # [part, class]
    rows_left[TRAIN] -= labelled_by_class
    counts = {"labelled": labelled_by_class.tolist()}
    for key in (*order, "validation"):
        total, part = totals_and_parts[key]
        weights = corpus.sizes_by_part[part]
        if key == "unlabelled" and sizes.balanced:
            weights = np.ones_like(weights)
        at_least = 0 if key == "unlabelled" else 1
        shares = sainte_lague(total, weights, at_least=at_least, room=rows_left[part])
        rows_left[part] -= shares
        counts[key] = shares.tolist()
    return ClassCounts(**counts)


def _part_or_train(corpus: Corpus, part: int) -> int:
    """Return the part that a set is drawn from: its own if the corpus has that, and else train."""
    return part if corpus.sizes_by_part[part].any() else TRAIN


def check_has_labels(corpus: Corpus) -> None:
    """Raise InputError if no row of the corpus has a label."""
    if not corpus.class_sizes.any():
        raise InputError(
            f'dataset.label: no row of "{corpus.name}" has a label, so a sweep has nothing to test '
            "on. Label some rows, or use `cotrain label`, which needs none."
        )


def _check_every_class_has_rows(corpus: Corpus, labelled: GridSize) -> None:
    """Check that L can hold every class. One that was declared, or only voted for, may have no row."""
    class_sizes = corpus.sizes_by_part[TRAIN]
    if not class_sizes.all():
        raise InputError(
            f'grid.labelled = {labelled} needs a label of every class, but "{corpus.name}" has no row '
            f'of "{corpus.classes[class_sizes.argmin()]}" to train on. Label one, take that class out '
            "of dataset.declared_classes or dataset.classes, or sweep only labelled = 0."
        )


def _check_class_sizes(corpus: Corpus, labelled: PerClass, *, has_test_part: bool) -> None:
    """Check that every class can give L its rows, and still has one to be tested on."""
    class_sizes = corpus.sizes_by_part[TRAIN]
    smallest = int(class_sizes.argmin())
    most = int(class_sizes[smallest]) - (0 if has_test_part else 1)
    if labelled.count > max(most, 0):
        where = " in the train part" if has_test_part else ", of which the test set needs one"
        way_out = f"Lower it to {most:,}, or leave" if most > 0 else "Leave"
        raise InputError(
            f'grid.labelled = {labelled}, but the class "{corpus.classes[smallest]}" of '
            f'"{corpus.name}" has only {class_sizes[smallest]:,} rows{where}. {way_out} that class '
            "out with dataset.classes."
        )


def _check_not_too_few(corpus: Corpus, asked: dict[str, GridSize], counts: dict[str, int]) -> None:
    n_classes, name = len(corpus.classes), corpus.name
    if asked["labelled"] in (0, PerClass(0)):
        if not corpus.features.votes:
            raise InputError(
                f'grid.labelled = {asked["labelled"]} leaves nothing to learn from, as "{name}" has '
                "no view of votes or class names. Add one, or give each class 1 label or more."
            )
    elif counts["labelled"] < n_classes:
        raise InputError(
            f'grid.labelled = {asked["labelled"]} gives fewer labels than "{name}" has classes '
            f"({n_classes}). Raise it to {n_classes} rows or more."
        )
    for key in ("test", "validation"):
        if key in counts and counts[key] < n_classes:
            raise InputError(
                f'grid.{key} = {asked[key]} gives fewer rows than "{name}" has classes '
                f"({n_classes}). Raise it."
            )
    if counts.get("unlabelled") == 0 and asked["unlabelled"] != 0:
        raise InputError(
            f'grid.unlabelled = {asked["unlabelled"]} is no row of "{name}". Raise it.'
        )


def _check_not_too_many(
    corpus: Corpus, asked: dict[str, GridSize], counts: dict[str, int], n_rows: int
) -> None:
    """Check that there are enough rows for all sets, and enough labels for all but U."""
    sets = "L, U and the test set together" if corpus.parts is None else "L and U in its train part"
    n_reserved = len(corpus.classes) if asked.get("test") == "rest" else 0
    needing_labels = {key: count for key, count in counts.items() if key != "unlabelled"}
    for wanted, n_available, noun in (
        (counts, n_rows, "rows"),
        (needing_labels, n_rows - corpus.n_unlabelled, "rows with a label"),
    ):
        if sum(wanted.values()) + n_reserved > n_available:
            too_large_alone = [key for key, count in wanted.items() if count >= n_available]
            keys = " and ".join(f"grid.{key} = {asked[key]}" for key in too_large_alone or wanted)
            raise InputError(
                f'{keys}, but "{corpus.name}" has {n_available:,} {noun} for {sets}. '
                "Ask for fewer, or use a larger data set."
            )


def _check_can_test_on_u(corpus: Corpus, unlabelled: GridSize, n_hidden: int) -> None:
    if n_hidden >= len(corpus.classes):
        return
    cause = f"U has only {n_hidden:,} rows with a label to be tested on"
    if corpus.n_unlabelled:
        cause += f", as it takes the {corpus.n_unlabelled:,} rows without a label first"
    way_out = "Lower grid.labelled" if unlabelled == "rest" else "Raise grid.unlabelled"
    raise InputError(
        f'grid.test = "{TEST_ON_U}", but in "{corpus.name}" {cause}. {way_out}, so that there are '
        f"as many as classes ({len(corpus.classes)})."
    )


def _check_balance(corpus: Corpus, by_class: ClassCounts) -> None:
    if np.ptp(by_class.labelled) > 1 or np.ptp(by_class.unlabelled) > 1:
        smallest = int(corpus.sizes_by_part[TRAIN].argmin())
        raise InputError(
            f'grid.balanced: the class "{corpus.classes[smallest]}" of "{corpus.name}" has only '
            f"{corpus.sizes_by_part[TRAIN, smallest]:,} rows, too few for an equal share of L and U. "
            "Lower grid.labelled or grid.unlabelled, or set balanced = false."
        )


def draw_partition(corpus: Corpus, sizes: Sizes, seed: int) -> Partition:
    """Return the rows of each set for one seed.

    The seed shuffles the rows of each class. L is taken from the front, and U after it. The test
    set is taken from the back, and the validation set before it. So a larger L contains a smaller
    one, and has the same test set. A given draw is put at the front.
    """
    shuffled = streams.permutation(seed, "partition", len(corpus.labels))
    by_class = sizes.by_class
    if sizes.varies_by_seed:
        if sizes.draw == GIVEN:
            given = draws_of_size(corpus, sizes.labelled)[seed]
            shuffled = np.concatenate([given, shuffled[~np.isin(shuffled, given)]])
            labelled_by_class = class_sizes_of(corpus, given)
        else:
            labelled_by_class = _count_random_labelled(corpus, shuffled, sizes.labelled)
        by_class = _share_among_classes(corpus, sizes, labelled_by_class)
    without_label, rows = _group_rows(corpus, shuffled)

    labelled = _take_from_front(rows[TRAIN], by_class.labelled)
    hidden = _take_from_front(rows[TRAIN], by_class.unlabelled)
    test = _take_from_back(rows[_part_or_train(corpus, TEST)], by_class.test)
    validation = _take_from_back(rows[_part_or_train(corpus, VALIDATION)], by_class.validation)
    if sizes.is_transductive:
        test = hidden

    unlabelled = np.concatenate([without_label[: sizes.without_label], hidden])
    # Ties between rows are broken by their order, so the order of U must not tell of its classes.
    unlabelled = unlabelled[streams.permutation(seed, "order", sizes.unlabelled)]
    return Partition(labelled, unlabelled, np.sort(validation), np.sort(test))


def _count_random_labelled(corpus: Corpus, shuffled: Ints, n_labelled: int) -> Ints:
    """Return the class sizes of a random L, which is the first labelled rows of the train part.

    A class that those rows lack takes the place of the last of them.
    """
    labels = corpus.labels[shuffled]
    if corpus.parts is not None:
        labels = labels.compress(corpus.parts[shuffled] == TRAIN)
    labels = labels.compress(labels != UNLABELLED)
    first_of_each_class = np.unique(labels, return_index=True)[1]
    n_classes = len(first_of_each_class)
    other_labels = np.delete(labels, first_of_each_class)[: n_labelled - n_classes]
    return 1 + np.bincount(other_labels, minlength=n_classes)


def _group_rows(corpus: Corpus, shuffled: Ints) -> tuple[Ints, list[list[Ints]]]:
    """Return the rows without a label, and the others as `rows[part][label]`, in shuffled order."""
    n_classes = len(corpus.classes)
    # Group 0 is the rows without a label: they have the label -1, and are all in the train part.
    groups = corpus.labels[shuffled] + 1
    if corpus.parts is not None:
        groups += n_classes * corpus.parts[shuffled]
    ordered = shuffled[groups.astype(np.int16).argsort(kind="stable")]  # a radix sort, for int16
    ends = np.bincount(groups, minlength=1 + len(PARTS) * n_classes).cumsum().tolist()
    without_label, *rows = (ordered[start:end] for start, end in pairwise([0, *ends]))
    return without_label, [
        rows[start : start + n_classes] for start in range(0, len(rows), n_classes)
    ]


def _take_from_front(rows_by_class: list[Ints], counts: list[int]) -> Ints:
    """Remove the first `counts[label]` rows of each class from the list, and return them."""
    taken = []
    for label, count in enumerate(counts):
        rows = rows_by_class[label]
        taken.append(rows[:count])
        rows_by_class[label] = rows[count:]
    return np.concatenate(taken)


def _take_from_back(rows_by_class: list[Ints], counts: list[int]) -> Ints:
    """Remove the last `counts[label]` rows of each class from the list, and return them."""
    taken = []
    for label, count in enumerate(counts):
        rows = rows_by_class[label]
        taken.append(rows[len(rows) - count :])
        rows_by_class[label] = rows[: len(rows) - count]
    return np.concatenate(taken)
