"""A scikit-learn splitter for partly labelled data.

scikit-learn expects exactly `n_splits` folds, shuffled by its own `random_state`, so this hands the
labelled rows to its splitters. The algorithms' own folds are in `features/cross_validation.py`.
"""

from collections.abc import Hashable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, StratifiedKFold

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.estimators.arguments import encode_classes, read_labels
from cotrain_core.features.copies import equal_keys, exact_copies
from cotrain_core.features.features import Features


@dataclass(eq=False, repr=False)
class LabelledKFold(BaseCrossValidator):  # type: ignore[misc]
    """Stratified k-fold cross-validation that tests on labelled rows only.

    Unlabelled rows are in every training set, so any metric can score the folds. Equal rows of `X`
    stay in one fold; if `groups` is given, rows with the same group do instead.

    Attributes:
        n_splits: The number of folds.
        shuffle: Whether to shuffle each class's rows first.
        random_state: The seed of that shuffle.
    """

    n_splits: int = 5
    _: KW_ONLY
    shuffle: bool = False
    random_state: Any = None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield each fold's training rows and test rows. In `y`, -1 or a blank means unlabelled."""
        y, has_label = read_labels(_blanks_as_unlabelled(y))
        labelled = np.flatnonzero(has_label)
        _, classes = encode_classes(y[has_label])
        if groups is None:
            groups = _equal_rows(X, labelled)
        else:
            given_groups = np.asarray(groups)[labelled].tolist()
            groups = equal_keys(given_groups)

        options = {"shuffle": self.shuffle, "random_state": self.random_state}
        if len(set(groups)) < len(labelled):
            folds = StratifiedGroupKFold(self.n_splits, **options).split(labelled, classes, groups)
        else:
            folds = StratifiedKFold(self.n_splits, **options).split(labelled, classes)
        for _, test in folds:
            yield np.setdiff1d(np.arange(len(y)), labelled[test]), labelled[test]


def _blanks_as_unlabelled(y: Any) -> Any:
    labels = pd.Series(np.ravel(np.asarray(y, dtype=object)))
    is_blank = labels.isna() | (labels.astype(str).str.strip() == "")
    return labels.mask(is_blank, UNLABELLED).to_numpy()


def _equal_rows(X: Any, rows: Ints) -> Ints:
    """Return a number for each of `rows`, the same for those that are equal in `X`."""
    positions = np.arange(len(rows))
    if X is None:
        return positions
    if sparse.issparse(X):
        return exact_copies(Features.of([sparse.csr_array(X)[rows]]), positions)
    cells = np.asarray(X) if hasattr(X, "shape") else np.array(X, dtype=object)
    return equal_keys(_row_key(row) for row in cells[rows].reshape(len(rows), -1))


def _row_key(row: Any) -> Hashable:
    """Return a key that equal rows share. Texts count as equal whatever their case and spacing."""
    is_text = row.dtype.kind in "OU"
    if is_text:
        return " ".join(" ".join(map(str, row)).casefold().split())
    return bytes(row.tobytes())
