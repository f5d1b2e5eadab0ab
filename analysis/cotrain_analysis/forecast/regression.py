"""Fitting the forecast to fits whose gain is known.

Every table of fits here has a row for each fit, with the columns that `Rule.forecast` needs, its
source corpus (`origin`), and its `gain` in the given metric over the given anchor.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import (
    gain_inputs,
    group_by_use_of_judge,
    method_keys,
    miss_inputs,
    select_signals,
)
from cotrain_analysis.forecast.rule import (
    QUANTILE_LEVELS,
    GainModel,
    LinearModel,
    Rule,
    model_name,
)

PENALTY = 0.03  # on standardised inputs, with sample weights that sum to 1
N_FOLDS = 5
SMALLEST_MISS = 0.002  # added to every miss, since gamma regression needs positive targets
SMALLEST_SCALE = 1e-6  # stands in for the standard deviation of a constant input


def fit_forecast(
    fits_by_target: Mapping[tuple[str, str], pd.DataFrame],
    track_records: Mapping[str, Any] | None = None,
) -> Rule:
    """Return a rule fitted for each (anchor, metric) to its table of fits, of five sources or more.

    The rule keeps `track_records` as they are, for `cotrain advise` to quote.
    """
    models: dict[str, GainModel] = {}
    for (anchor, metric), fits in fits_by_target.items():
        models |= fit_models(fits, anchor, metric)
    return Rule(models, dict(track_records or {}))


def held_out_forecasts(
    fits: pd.DataFrame, anchor: str, metric: str, training_fits: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return the fits, with their three signals and a forecast by a rule that has not seen them.

    The rule is fitted to `training_fits`. Without those, each source is left out of `fits` in turn.
    """
    if training_fits is None:
        forecasts = out_of_fold(fits, anchor, metric)
    else:
        forecasts = forecast_from(training_fits, fits, anchor, metric)
    return fits.assign(**select_signals(fits, anchor, metric)).join(forecasts)


def out_of_fold(fits: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
    """Return each fit's forecast by a rule that was fitted to all the other sources."""
    forecasts = [
        forecast_from(fits[fits.origin != origin], left_out, anchor, metric)
        for origin, left_out in fits.groupby("origin")
    ]
    return pd.concat(forecasts).reindex(fits.index)


def forecast_from(
    training_fits: pd.DataFrame, new_fits: pd.DataFrame, anchor: str, metric: str
) -> pd.DataFrame:
    """Return the forecast for `new_fits` by a rule that was fitted to `training_fits`."""
    return fit_forecast({(anchor, metric): training_fits}).forecast(new_fits, anchor, metric)


def fit_models(fits: pd.DataFrame, anchor: str, metric: str) -> dict[str, GainModel]:
    """Return the models of one anchor and metric, with and without the judge, by `model_name`."""
    models = {}
    for uses_judge, group in group_by_use_of_judge(fits):
        inputs = gain_inputs(group, anchor, metric, uses_judge)
        models[model_name(anchor, metric, uses_judge)] = _fit_model(group, inputs)
    return models


def _fit_model(fits: pd.DataFrame, inputs: pd.DataFrame) -> GainModel:
    """Fit ridge regression to the gains, and gamma regression to its misses on unseen sources."""
    # Imported here, as scikit-learn takes a second to load and only this function needs it.
    from sklearn.linear_model import GammaRegressor, Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    source_sizes = fits.groupby("origin").gain.transform("size")
    weights = (1 / source_sizes / fits.origin.nunique()).to_numpy()  # all sources weigh the same
    methods = method_keys(fits)

    ridge = Ridge(alpha=PENALTY)
    gain_design, gain_scales = _design_matrix(inputs, methods)
    misses = fits.gain - cross_val_predict(
        ridge,
        gain_design.to_numpy(),
        fits.gain,
        groups=pd.factorize(fits.origin, sort=True)[0],
        cv=GroupKFold(N_FOLDS),
        params={"sample_weight": weights},
    )
    ridge.fit(gain_design, fits.gain, weights)

    gamma = GammaRegressor(alpha=PENALTY, solver="newton-cholesky")
    miss_design, miss_scales = _design_matrix(miss_inputs(inputs), methods)
    gamma.fit(miss_design, misses.abs() + SMALLEST_MISS, weights)
    relative_misses = misses / gamma.predict(miss_design)
    quantiles = np.quantile(
        relative_misses, QUANTILE_LEVELS, weights=weights, method="inverted_cdf"
    )
    return GainModel(
        limits={name: [column.min(), column.max()] for name, column in inputs.items()},
        gain=_linear_model(ridge, gain_scales),
        log_miss=_linear_model(gamma, miss_scales),
        misses=quantiles.tolist(),
    )


def _design_matrix(inputs: pd.DataFrame, methods: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Return the scaled inputs beside an indicator for each method, and each input's scale."""
    scales = inputs.std().clip(lower=SMALLEST_SCALE)
    return pd.concat([inputs / scales, pd.get_dummies(methods, dtype=float)], axis=1), scales


def _linear_model(estimator: Any, scales: pd.Series) -> LinearModel:
    """Return the coefficients of an estimator fitted to a `_design_matrix`, for unscaled inputs."""
    coefficients = pd.Series(estimator.coef_, index=estimator.feature_names_in_)
    slopes = coefficients[scales.index] / scales
    offsets = coefficients.drop(scales.index)
    return LinearModel(float(estimator.intercept_), slopes.to_dict(), offsets.to_dict())
