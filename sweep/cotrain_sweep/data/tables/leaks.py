"""Columns that were filled in while labelling. They tell the labels, and say nothing of other rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cotrain_core.arrays import Bools
from cotrain_sweep.data.labels import identity
from cotrain_sweep.data.tables.numbers import MISSING, holds_numbers

LEAK = "is filled in, or varies, mainly where the label is known"
RATE_RATIO = 2
LEVEL, FAMILY_LEVEL = 0.01, 0.05  # of the test for one column, and for all of a table's together


def leaking(columns: Mapping[int, Sequence[Any]], is_labelled: Bools) -> list[int]:
    """Return the keys of the columns that are filled, or vary, mainly where the label is known.

    A cell stands out if it differs from its column's commonest value on the unlabelled rows. A
    column leaks if that happens at least twice as often on labelled rows, and not by chance.
    """
    if is_labelled.all() or not is_labelled.any():
        return []
    level = min(LEVEL, FAMILY_LEVEL / max(len(columns), 1))
    return [key for key, cells in columns.items() if _leaks(cells, is_labelled, level)]


def n_telling(cells: Sequence[Any], is_labelled: Bools) -> tuple[int, int, bool]:
    """Count the labelled and the unlabelled rows that stand out; say if the others are blank."""
    texts = list(map(str, cells))
    usual = Counter(text for text, known in zip(texts, is_labelled, strict=True) if not known)
    commonest = usual.most_common(1)[0][0]
    is_blank = commonest == "None" or identity(commonest) in MISSING
    alike = {"None", "", commonest} if is_blank else {commonest}
    stands_out = np.array([text not in alike for text in texts])
    return int(stands_out[is_labelled].sum()), int(stands_out[~is_labelled].sum()), is_blank


def _leaks(cells: Sequence[Any], is_labelled: Bools, level: float) -> bool:
    n_labelled, n_unlabelled, is_blank = n_telling(cells, is_labelled)
    share = is_labelled.mean()
    if n_labelled / share <= RATE_RATIO * n_unlabelled / (1 - share):
        return False
    # A sound feature of a rare class stands out too, where labels were sought for that class. But
    # most of its rows are then unlabelled.
    if not is_blank and n_labelled <= n_unlabelled and holds_numbers(cells):
        return False
    from scipy.stats import hypergeom  # slow to import, and seldom needed

    return bool(
        hypergeom.sf(n_labelled - 1, len(cells), n_labelled + n_unlabelled, is_labelled.sum())
        < level
    )
