"""Fits the forecast to a study. Each row is a fit, with its `origin`, its stored signals and its `gain`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import GammaRegressor, Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from cotrain_analysis.forecast.inputs import JUDGE, doubts_of, inputs_of, methods_of
from cotrain_analysis.forecast.rule import LEVELS, Linear, Model, Rule, model_name

PENALTY = 0.03  # on standardised inputs, with weights that sum to 1
SMALLEST_MISS = 0.002


def _design(inputs: pd.DataFrame, methods: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Standardised inputs beside an indicator for each method, and what they were divided by."""
    scale = inputs.std().clip(lower=1e-6)
    return pd.concat([inputs / scale, pd.get_dummies(methods, dtype=float)], axis=1), scale


def _linear(fitted: Any, scale: pd.Series) -> Linear:
    weights = pd.Series(fitted.coef_, index=fitted.feature_names_in_)
    slopes, by_method = weights[scale.index] / scale, weights.drop(scale.index)
    return Linear(float(fitted.intercept_), slopes.to_dict(), by_method.to_dict())


def _model(rows: pd.DataFrame, inputs: pd.DataFrame) -> Model:
    """Every source weighs the same. Misses are taken on sources that the line has not seen."""
    weight = (1 / rows.groupby("origin").gain.transform("size") / rows.origin.nunique()).to_numpy()
    methods, line = methods_of(rows), Ridge(alpha=PENALTY)
    X, scale = _design(inputs, methods)
    misses = rows.gain - cross_val_predict(
        line,
        X.to_numpy(),
        rows.gain,
        groups=pd.factorize(rows.origin, sort=True)[0],
        cv=GroupKFold(5),
        params={"sample_weight": weight},
    )
    doubts, doubts_scale = _design(doubts_of(inputs), methods)
    size = GammaRegressor(alpha=PENALTY, solver="newton-cholesky")
    size.fit(doubts, misses.abs() + SMALLEST_MISS, weight)
    scaled = misses / size.predict(doubts)
    return Model(
        limits={name: [own.min(), own.max()] for name, own in inputs.items()},
        gain=_linear(line.fit(X, rows.gain, weight), scale),
        log_miss=_linear(size, doubts_scale),
        misses=np.quantile(scaled, LEVELS, weights=weight, method="inverted_cdf").tolist(),
    )


def fit_models(rows: pd.DataFrame, anchor: str, metric: str) -> dict[str, Model]:
    return {
        model_name(anchor, metric, bool(has_judge)): _model(
            own, inputs_of(own, anchor, metric, bool(has_judge))
        )
        for has_judge, own in rows.groupby(rows.algorithm != JUDGE)
    }


def forecast_from(known: pd.DataFrame, new: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
    return Rule(fit_models(known, anchor, metric), {}).forecast(new, anchor, metric)


def out_of_fold(rows: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
    """Each row's forecast and interval by models that never saw its source."""
    parts = [
        forecast_from(rows[rows.origin != origin], own, anchor, metric)
        for origin, own in rows.groupby("origin")
    ]
    return pd.concat(parts).reindex(rows.index)
