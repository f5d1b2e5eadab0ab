"""Texts and other raw rows, where a pipeline's own first steps turn them into numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline


def _is_raw(X: Any) -> bool:
    if sparse.issparse(X):
        return False
    if isinstance(X, pd.DataFrame):
        return not all(map(pd.api.types.is_numeric_dtype, X.dtypes))
    first = next(iter(X), None) if hasattr(X, "__iter__") else None
    return isinstance(first, str | dict) or np.asarray(first).dtype.kind == "U"


def vectorised(estimator: Any, X: Any) -> tuple[Pipeline | None, Any]:
    """The steps that it takes, fitted on all rows and on no label, and X after them."""
    steps = []
    for name, step in estimator.steps[:-1] if isinstance(estimator, Pipeline) else ():
        if not _is_raw(X):
            break
        steps.append((name, step if step in (None, "passthrough") else clone(step)))
        X = Pipeline(steps[-1:]).fit_transform(X)
    return Pipeline(steps) if steps else None, X
