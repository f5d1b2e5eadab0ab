"""Finds leaks: columns that were filled in while labelling, such as an annotator's notes.

A leak tells the label on the labelled rows and nothing on the others, so it flatters every estimate.
One test finds them all: whether some trait of a column, such as being filled in or having a certain
word, is much commoner on the labelled rows than on the unlabelled ones, or the other way round.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import permutations
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from cotrain_core.arrays import Bools
from cotrain_core.common.labels import normalised
from cotrain_corpus.tables.numbers import MISSING_VALUES, holds_numbers, to_number

# What a message says of a sure leak and of a possible one, after the column's name
SURE_LEAK_REASON = "is filled in, or varies, mainly where the label is known"
POSSIBLE_LEAK_REASON = "is not the same on the labelled rows as on the others"

COMMONER, FAR_COMMONER = 2, 10  # ratios of a trait's rates in two groups of rows
COLUMN_LEVEL, TABLE_LEVEL = 0.01, 0.05  # of significance: for one column, and for all together
TYPICAL_SHARE = 0.75  # a word or a range is typical of a group if more than this share has it
N_WORDS_TESTED = 20  # the commonest of each group
MAX_ROWS_COMPARED = 500  # of each group, for words and ranges


class Leaks(NamedTuple):
    """The columns that are leaks, and those that only the user can judge."""

    sure: list[int]
    possible: list[int]


class _Rate(NamedTuple):
    """How many of a group's rows have some trait."""

    n_with: int
    n_rows: int

    @classmethod
    def of(cls, values: Sequence[Any], has_trait: Callable[[Any], bool]) -> Self:
        return cls(sum(map(has_trait, values)), len(values))

    @property
    def is_typical(self) -> bool:
        return self.n_with > TYPICAL_SHARE * self.n_rows

    def exceeds(self, other: "_Rate", ratio: float, level: float) -> bool:
        """Return True if this rate is over `ratio` times the other, and Fisher's exact test agrees."""
        if self.n_with * other.n_rows <= ratio * other.n_with * self.n_rows:
            return False
        from scipy.stats import hypergeom  # slow to import, and seldom needed

        n_rows, n_with = self.n_rows + other.n_rows, self.n_with + other.n_with
        return bool(hypergeom.sf(self.n_with - 1, n_rows, n_with, self.n_rows) < level)


class _Column:
    """A column's cells as texts, on the labelled and on the unlabelled rows.

    A cell counts as filled if it is not the column's default, which is its commonest value on the
    unlabelled rows. So a column of "-" or 0 that was changed while labelling is found too.
    """

    def __init__(self, cells: Sequence[Any], is_labelled: Bools) -> None:
        texts = np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)
        self.labelled: list[str] = texts[is_labelled].tolist()
        self.unlabelled: list[str] = texts[~is_labelled].tolist()
        self.is_numeric = holds_numbers(cells)

        default = Counter(self.unlabelled).most_common(1)[0][0]
        self.default_is_blank = normalised(default) in MISSING_VALUES
        unfilled = {default, ""} if self.default_is_blank else {default}
        self.filled_labelled = _Rate.of(self.labelled, lambda text: text not in unfilled)
        self.filled_unlabelled = _Rate.of(self.unlabelled, lambda text: text not in unfilled)


def find_leaks(columns: Mapping[int, Sequence[Any]], is_labelled: Bools) -> Leaks:
    """Return the columns that differ between the labelled and the unlabelled rows.

    Args:
        columns: The cells of each column, by its index.
        is_labelled: Whether each row has a label, of shape (n_rows,).
    """
    leaks = Leaks([], [])
    if is_labelled.all() or not is_labelled.any() or not columns:
        return leaks
    level = min(COLUMN_LEVEL, TABLE_LEVEL / len(columns))  # Bonferroni's correction
    n_filled = {}
    for index, cells in columns.items():
        column = _Column(cells, is_labelled)
        n_filled[index] = column.filled_unlabelled.n_with
        verdict = _judge(column, level)
        if verdict == "sure":
            leaks.sure.append(index)
        elif verdict == "possible":
            leaks.possible.append(index)

    # If every column differs, that only tells how the rows were picked for labelling. Then nothing
    # is asked, and the column that is best filled on the unlabelled rows is kept in any case.
    if len(leaks.sure) + len(leaks.possible) == len(columns):
        best_filled = max(n_filled, key=lambda index: n_filled[index])
        return Leaks([index for index in leaks.sure if index != best_filled], [])
    return leaks


def _judge(column: _Column, level: float) -> Literal["sure", "possible"] | None:
    """Return whether a column is a sure leak or a possible one, or None if it is neither."""
    labelled, unlabelled = column.filled_labelled, column.filled_unlabelled
    if not labelled.exceeds(unlabelled, COMMONER, level):
        differs = _has_other_range if column.is_numeric else _has_other_words
        samples = _sample(column.labelled), _sample(column.unlabelled)
        return "possible" if differs(*samples, level) else None
    if labelled.n_with > unlabelled.n_with:
        return "sure"
    if column.is_numeric and not column.default_is_blank:
        return None  # it may be a feature of a rare class, whose rows were sought out for labelling
    return "sure" if labelled.exceeds(unlabelled, FAR_COMMONER, level) else "possible"


def _sample(texts: list[str]) -> list[str]:
    return texts[:: len(texts) // MAX_ROWS_COMPARED + 1]


def _has_other_range(labelled: list[str], unlabelled: list[str], level: float) -> bool:
    """Return True if the labelled rows typically lie outside the range of the unlabelled ones."""
    labelled_numbers, unlabelled_numbers = _numbers_in(labelled), _numbers_in(unlabelled)
    if not labelled_numbers or not unlabelled_numbers:
        return False
    low, high = np.quantile(unlabelled_numbers, [0.01, 0.99]).tolist()

    def is_outside(number: float) -> bool:
        return not low <= number <= high

    rate = _Rate.of(labelled_numbers, is_outside)
    unlabelled_rate = _Rate.of(unlabelled_numbers, is_outside)
    return rate.is_typical and rate.exceeds(unlabelled_rate, FAR_COMMONER, level)


def _numbers_in(texts: list[str]) -> list[float]:
    numbers = (to_number(text.casefold(), ".") for text in texts)
    return [number for number in numbers if number is not None and not math.isnan(number)]


def _has_other_words(labelled: list[str], unlabelled: list[str], level: float) -> bool:
    """Return True if a word is typical of one group of rows, and hardly occurs in the other."""
    level /= 2 * N_WORDS_TESTED  # Bonferroni's correction
    groups = [_count_words(labelled), _count_words(unlabelled)]
    for (counts, n_texts), (other_counts, n_other_texts) in permutations(groups):
        for word, count in counts.most_common(N_WORDS_TESTED):
            rate, other_rate = _Rate(count, n_texts), _Rate(other_counts[word], n_other_texts)
            if rate.is_typical and rate.exceeds(other_rate, FAR_COMMONER, level):
                return True
    return False


def _count_words(texts: list[str]) -> tuple[Counter[str], int]:
    """Return in how many texts each word occurs, and how many texts are not blank."""
    word_sets = [set(re.findall(r"[^\W\d]+", text.casefold())) for text in texts if text]
    return Counter(word for words in word_sets for word in words), len(word_sets)
