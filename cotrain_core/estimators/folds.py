"""Cross-validation on partly labelled data."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, StratifiedKFold

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.estimators.arguments import encode_classes, read_labels
from cotrain_core.features.copies import exact_copies, groups_of
from cotrain_core.features.views import Features


@dataclass(eq=False, repr=False)
class LabelledKFold(BaseCrossValidator):  # type: ignore[misc]
    """Stratified folds of the labelled rows. Unlabelled ones always train, so any metric can score.

    Equal rows of X stay in one fold, or else those with the same value in `groups`.
    """

    n_splits: int = 5
    _: KW_ONLY
    shuffle: bool = False
    random_state: Any = None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        labels = pd.Series(np.ravel(np.asarray(y, dtype=object)))
        y, has_label = read_labels(
            labels.where(
                labels.notna() & (labels.astype(str).str.strip() != ""), UNLABELLED
            ).to_numpy()
        )
        rows, codes = np.flatnonzero(has_label), encode_classes(y[has_label])[1]
        groups = (
            _copies(X, rows) if groups is None else groups_of(np.asarray(groups)[rows].tolist())
        )
        kind = StratifiedKFold if len(set(groups)) == len(rows) else StratifiedGroupKFold
        folds = kind(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)
        for _, test in folds.split(rows, codes, groups if kind is StratifiedGroupKFold else None):
            yield np.setdiff1d(np.arange(len(y)), rows[test]), rows[test]


def _copies(X: Any, rows: Ints) -> Ints:
    """Return a number for each of `rows`, the same for equal rows. Texts may differ in case and spacing."""
    if X is None:
        return np.arange(len(rows))
    if sparse.issparse(X):
        return exact_copies(Features.of([sparse.csr_array(X)[rows]]), np.arange(len(rows)))
    cells = np.asarray(X if hasattr(X, "shape") else np.array(X, dtype=object))[rows]
    return groups_of(
        " ".join(" ".join(map(str, row)).casefold().split())
        if row.dtype.kind in "OU"
        else row.tobytes()
        for row in cells.reshape(len(rows), -1)
    )
