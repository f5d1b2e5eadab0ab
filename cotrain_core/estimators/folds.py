"""Cross-validation on partly labelled data."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, StratifiedKFold

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.estimators.arguments import encode_classes, read_labels


@dataclass(eq=False, repr=False)
class LabelledKFold(BaseCrossValidator):  # type: ignore[misc]
    """Stratified folds of the labelled rows. Unlabelled ones always train, so any metric can score."""

    n_splits: int = 5
    _: KW_ONLY
    shuffle: bool = False
    random_state: Any = None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        labels = pd.Series(np.ravel(np.asarray(y, dtype=object)))
        y, has_label = read_labels(
            labels.where(labels.notna() & (labels != ""), UNLABELLED).to_numpy()
        )
        rows, codes = np.flatnonzero(has_label), encode_classes(y[has_label])[1]
        folds = StratifiedKFold(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)
        for _, test in folds.split(rows, codes):
            yield np.setdiff1d(np.arange(len(y)), rows[test]), rows[test]
