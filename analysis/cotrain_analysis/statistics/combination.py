"""Several predictors combined into one, by a regression that never sees the source it predicts."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import Floats, Units
from cotrain_analysis.tables import as_columns, as_numbers, group_numbers, require_columns
from cotrain_core.common.errors import InputError

# Of the ridge, where every feature has the variance 1 and the rows' weights sum to 1
PENALTY = 0.01
NO_VARIATION = 1e-9


def combined_predictor(
    rows: pd.DataFrame,
    predictors: Sequence[str],
    target: str,
    within: Sequence[str],
    training_rows: pd.DataFrame | None = None,
) -> pd.Series:
    """Return by how much each row's `target` is predicted to exceed the mean of its group.

    The prediction is a ridge regression on the predictors and their pairwise products, fitted to
    differences within groups, in which every source weighs the same. It has no intercept: one that
    is fitted to all other sources falls as the source's own target rises, and would bias any
    statistic that compares rows of different sources.

    Args:
        rows: A table that also has the column `origin`.
        predictors: The columns to combine. None may have a missing value.
        target: The column to predict. A row without it is predicted, but not trained on.
        within: The columns in which the rows of a group agree, beside `origin`.
        training_rows: The rows to fit to, in place of `rows`. A row's own source is left out of
            these too.
    """
    predictors, within = as_columns(predictors), as_columns(within)
    training = rows if training_rows is None else training_rows
    if not predictors:
        raise InputError("predictors is empty. Name at least one column.")
    require_columns(rows, ["origin", *predictors, *within])
    require_columns(training, ["origin", "seed", *predictors, *within, target])
    training = training.loc[training[target].notna()]
    values, training_values = _values(rows, predictors), _values(training, predictors)
    groups = group_numbers(rows, ["origin", *within])
    training_groups = group_numbers(training, ["origin", *within])
    differences = _centred(as_numbers(training, target)[:, None], training_groups)[:, 0]
    weights = Units.of(training).weight

    predictions = np.full(len(rows), np.nan)
    for origin, own in rows.groupby("origin").indices.items():
        others = (training.origin != origin).to_numpy()
        if not others.any():
            raise InputError(
                f'No source but "{origin}" has training rows with {target}, and a source is never '
                "predicted from itself. Add rows of other sources."
            )
        weight = weights[others] / weights[others].sum()
        means = weight @ training_values[others]
        features = _centred(_features(training_values[others] - means), training_groups[others])
        slopes = _ridge(features, differences[others], weight)
        predictions[own] = _centred(_features(values[own] - means), groups[own]) @ slopes
    return pd.Series(predictions, rows.index, name=" + ".join(predictors))


def _values(rows: pd.DataFrame, predictors: list[str]) -> Floats:
    """Return the predictors as [row, predictor], or refuse them if any is missing."""
    values = np.column_stack([as_numbers(rows, name) for name in predictors])
    for name, n_missing in zip(predictors, (~np.isfinite(values)).sum(axis=0), strict=True):
        if n_missing:
            raise InputError(
                f'The predictor "{name}" is missing in {n_missing:,} of {len(rows):,} rows. Leave '
                "those out with rows.dropna(subset=predictors), and judge its rivals on the same rows."
            )
    return values


def _features(values: Floats) -> Floats:
    """Return the columns, followed by the product of each pair of them."""
    return np.column_stack([values, *(one * other for one, other in combinations(values.T, 2))])


def _centred(values: Floats, groups: np.ndarray) -> Floats:
    """Return `values` [row, column] less the means of each row's group."""
    sizes = np.bincount(groups)[groups]
    return np.column_stack(
        [column - np.bincount(groups, column)[groups] / sizes for column in values.T]
    )


def _ridge(features: Floats, target: Floats, weight: Floats) -> Floats:
    """Return the slopes of a ridge regression without an intercept, whatever each feature's unit."""
    covariances = (features.T * weight) @ features
    variances = covariances.diagonal()
    # A feature that is constant in each group holds only rounding errors, and gets no slope.
    penalties = np.where(np.sqrt(variances) > NO_VARIATION, PENALTY * variances, 1.0)
    slopes: Floats = np.linalg.solve(covariances + np.diag(penalties), (target * weight) @ features)
    return slopes
