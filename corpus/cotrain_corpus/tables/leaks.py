"""Columns that were filled in while labelling. They tell the labels, and say nothing of other rows."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cotrain_core.arrays import Bools
from cotrain_core.common.labels import identity
from cotrain_corpus.tables.numbers import MISSING, holds_numbers, to_number

LEAK = "is filled in, or varies, mainly where the label is known"
UNLIKE = "is not the same on the labelled rows as on the others"
RATE_RATIO, SURE_RATE_RATIO = 2, 10
LEVEL, FAMILY_LEVEL = 0.01, 0.05  # of the test for one column, and for all of a table's together
MOST_COMPARED = 500  # rows of each kind, for words and ranges


class Leaks(NamedTuple):
    sure: list[int]  # columns to leave out
    possible: list[int]  # columns that only the user can judge


class _Counts(NamedTuple):
    """How many of the labelled and of the unlabelled rows have some trait."""

    labelled: int
    n_labelled: int
    unlabelled: int
    n_unlabelled: int

    @classmethod
    def of(
        cls, on_labelled: Sequence[Any], on_unlabelled: Sequence[Any], trait: Callable[[Any], bool]
    ) -> "_Counts":
        return cls(
            sum(map(trait, on_labelled)),
            len(on_labelled),
            sum(map(trait, on_unlabelled)),
            len(on_unlabelled),
        )

    @classmethod
    def of_others(
        cls, on_labelled: Sequence[str], on_unlabelled: Sequence[str], usual: set[str]
    ) -> "_Counts":
        return cls.of(on_labelled, on_unlabelled, lambda text: text not in usual)

    def is_commoner_on_labelled(self, ratio: float, level: float) -> bool:
        """Return True if the trait is over `ratio` times as common there, by Fisher's exact test."""
        if self.labelled * self.n_unlabelled <= ratio * self.unlabelled * self.n_labelled:
            return False
        from scipy.stats import hypergeom  # slow to import, and seldom needed

        n_rows, n_with = self.n_labelled + self.n_unlabelled, self.labelled + self.unlabelled
        return bool(hypergeom.sf(self.labelled - 1, n_rows, n_with, self.n_labelled) < level)


def find_leaks(columns: Mapping[int, Sequence[Any]], is_labelled: Bools) -> Leaks:
    """Return the keys of the columns that differ between the labelled and the unlabelled rows.

    Where all do, that tells how rows were picked for labelling, and at least the best filled one is kept.
    """
    leaks = Leaks([], [])
    if is_labelled.all() or not is_labelled.any() or not columns:
        return leaks
    level, n_filled = min(LEVEL, FAMILY_LEVEL / len(columns)), {}
    for key, cells in columns.items():
        texts = np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)
        labelled, unlabelled = texts[is_labelled].tolist(), texts[~is_labelled].tolist()
        usual = Counter(unlabelled).most_common(1)[0][0]
        is_blank = identity(usual) in MISSING
        varies = _Counts.of_others(labelled, unlabelled, {usual, ""} if is_blank else {usual})
        n_filled[key], is_numeric = varies.unlabelled, holds_numbers(cells)
        if varies.is_commoner_on_labelled(RATE_RATIO, level):
            if varies.labelled > varies.unlabelled:
                leaks.sure.append(key)
            elif (
                is_blank or not is_numeric
            ):  # or it may mark a rare class, whose rows were sought out
                is_sure = varies.is_commoner_on_labelled(SURE_RATE_RATIO, level)
                (leaks.sure if is_sure else leaks.possible).append(key)
        elif (_has_other_range if is_numeric else _has_other_words)(
            _some(labelled), _some(unlabelled), level
        ):
            leaks.possible.append(key)
    if sum(map(len, leaks)) == len(columns):
        data = max(n_filled, key=n_filled.__getitem__)
        return Leaks([key for key in leaks.sure if key != data], [])
    return leaks


def _some(texts: list[str]) -> list[str]:
    return texts[:: len(texts) // MOST_COMPARED + 1]


def _has_other_range(labelled: list[str], unlabelled: list[str], level: float) -> bool:
    """Return True if most labelled rows lie outside the range of the unlabelled ones."""
    known, others = (
        [
            number
            for text in texts
            if (number := to_number(text.casefold(), ".")) is not None and number == number
        ]
        for texts in (labelled, unlabelled)
    )
    if not known or not others:
        return False
    low, high = np.quantile(others, [0.01, 0.99]).tolist()
    outside = _Counts.of(known, others, lambda number: not low <= number <= high)
    return outside.labelled > 0.75 * len(known) and outside.is_commoner_on_labelled(
        SURE_RATE_RATIO, level
    )


def _has_other_words(labelled: list[str], unlabelled: list[str], level: float) -> bool:
    """Return True if most rows of one kind have a word that hardly any of the other kind has."""
    sides = [
        [set(re.findall(r"[^\W\d]+", text.casefold())) for text in texts if text]
        for texts in (labelled, unlabelled)
    ]
    counts = [Counter(word for words in side for word in words) for side in sides]
    for one, other in ((0, 1), (1, 0)):
        for word, n_with in counts[one].most_common(20):
            found = _Counts(n_with, len(sides[one]), counts[other][word], len(sides[other]))
            if n_with > 0.75 * len(sides[one]) and found.is_commoner_on_labelled(
                SURE_RATE_RATIO, level / 40
            ):
                return True
    return False
