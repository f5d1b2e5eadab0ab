"""Fitting the forecast to fits whose gain is known.

Every table of fits here has a row for each fit, with the columns that `Rule.forecast` needs, its
source corpus (`origin`), and its `gain` in the given metric over the given anchor.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import (
    JUDGE_ALGORITHMS,
    RULE_SIGNALS,
    WITHOUT_JUDGE,
    gain_terms,
    group_by_signals,
    method_keys,
    miss_terms,
    rule_inputs,
    select_signals,
)
from cotrain_analysis.forecast.rule import (
    QUANTILE_LEVELS,
    GainModel,
    LinearModel,
    Rule,
    model_name,
)
from cotrain_core.common.errors import InputError

PENALTY = 0.03  # on scaled terms, with sample weights that sum to 1
N_FOLDS = 5
SMALLEST_MISS = 0.002  # added to every miss, since gamma regression needs positive targets
SMALLEST_SCALE = 1e-6  # stands in for the scale of a term that has none


def fit_forecast(
    fits_by_target: Mapping[tuple[str, str], pd.DataFrame],
    track_records: Mapping[str, Any] | None = None,
    *,
    signals: bool = True,
) -> Rule:
    """Return a rule fitted for each (anchor, metric) to its table of fits, of five sources or more.

    The rule keeps `track_records` as they are, for `cotrain advise` to quote. With `signals=False`
    it knows only the settings: the method, the labels per class and the number of classes.
    """
    signal_sets = (RULE_SIGNALS, WITHOUT_JUDGE) if signals else ((),)
    models: dict[str, GainModel] = {}
    for (anchor, metric), fits in fits_by_target.items():
        models |= _fit_models(fits, anchor, metric, signal_sets)
    return Rule(models, dict(track_records or {}), signals)


def held_out_forecasts(
    fits: pd.DataFrame,
    anchor: str,
    metric: str,
    training_fits: pd.DataFrame | None = None,
    *,
    signals: bool = True,
) -> pd.DataFrame:
    """Return the fits, with their signals and a forecast by a rule that has not seen them.

    The rule is fitted to `training_fits`. Without those, each source is left out of `fits` in turn.
    `signals` is as in `fit_forecast`.
    """
    if training_fits is None:
        forecasts = out_of_fold(fits, anchor, metric, signals=signals)
    else:
        forecasts = forecast_from(training_fits, fits, anchor, metric, signals=signals)
    return fits.assign(**select_signals(fits, anchor, metric)).join(forecasts)


def out_of_fold(
    fits: pd.DataFrame, anchor: str, metric: str, *, signals: bool = True
) -> pd.DataFrame:
    """Return each fit's forecast by a rule that was fitted to all the other sources."""
    forecasts = [
        forecast_from(fits[fits.origin != origin], left_out, anchor, metric, signals=signals)
        for origin, left_out in fits.groupby("origin")
    ]
    return pd.concat(forecasts).reindex(fits.index)


def forecast_from(
    training_fits: pd.DataFrame,
    new_fits: pd.DataFrame,
    anchor: str,
    metric: str,
    *,
    signals: bool = True,
) -> pd.DataFrame:
    """Return the forecast for `new_fits` by a rule that was fitted to `training_fits`."""
    signal_sets = group_by_signals(new_fits, signals=signals)
    models = _fit_models(training_fits, anchor, metric, signal_sets)
    return Rule(models, {}, signals).forecast(new_fits, anchor, metric)


def _fit_models(
    fits: pd.DataFrame, anchor: str, metric: str, signal_sets: Iterable[tuple[str, ...]]
) -> dict[str, GainModel]:
    """Return a model of one anchor and metric for each set of signals, by `model_name`."""
    models = {}
    for signals in signal_sets:
        if signals and select_signals(fits, anchor, metric).change.isna().any():
            raise InputError(
                "some fits lack the signal `change`, so no forecast can be fitted to them. Run "
                "their sweep again with `forecast = true`."
            )
        usable = fits[~fits.algorithm.isin(JUDGE_ALGORITHMS)] if "judge" in signals else fits
        inputs = rule_inputs(usable, anchor, metric, signals)
        models[model_name(anchor, metric, signals)] = _fit_model(usable, inputs)
    return models


def _fit_model(fits: pd.DataFrame, inputs: pd.DataFrame) -> GainModel:
    """Fit ridge regression to the gains, and gamma regression to its misses on unseen sources."""
    # Imported here, as scikit-learn takes a second to load and only this function needs it.
    from sklearn.linear_model import GammaRegressor, Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    source_sizes = fits.groupby("origin").gain.transform("size")
    weights = (1 / source_sizes / fits.origin.nunique()).to_numpy()  # all sources weigh the same
    methods = pd.get_dummies(method_keys(fits), dtype=float)

    ridge, terms = Ridge(alpha=PENALTY, fit_intercept=False), gain_terms(inputs)
    gain_scales = np.sqrt((terms**2).mean()).clip(lower=SMALLEST_SCALE)
    # The offsets share the scale of `change`, so that a rare method's is drawn toward 0.
    gain_scales = pd.concat([gain_scales, pd.Series(gain_scales.change, methods.columns)])
    gain_design = terms.join(methods.mul(terms.change, axis=0)) / gain_scales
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
    terms = miss_terms(inputs)
    miss_scales = pd.concat(
        [terms.std().clip(lower=SMALLEST_SCALE), pd.Series(1.0, methods.columns)]
    )
    miss_design = terms.join(methods) / miss_scales
    gamma.fit(miss_design, misses.abs() + SMALLEST_MISS, weights)
    relative_misses = misses / gamma.predict(miss_design)
    quantiles = np.quantile(
        relative_misses, QUANTILE_LEVELS, weights=weights, method="inverted_cdf"
    )
    return GainModel(
        limits={name: [column.min(), column.max()] for name, column in inputs.items()},
        gain=_linear_model(ridge, gain_scales, methods.columns),
        log_miss=_linear_model(gamma, miss_scales, methods.columns),
        misses=quantiles.tolist(),
    )


def _linear_model(estimator: Any, scales: pd.Series, methods: pd.Index) -> LinearModel:
    """Return the coefficients for the terms as they were before they were divided by `scales`."""
    coefficients = pd.Series(estimator.coef_, index=estimator.feature_names_in_) / scales
    slopes, offsets = coefficients.drop(methods), coefficients[methods]
    return LinearModel(float(estimator.intercept_), slopes.to_dict(), offsets.to_dict())
