"""Turns a component's parameters into JSON values, so that they can be compared and hashed."""

import inspect
from functools import partial
from typing import Any

import numpy as np


def estimator_parameters(estimator: Any) -> dict[str, Any]:
    """Return the parameters of a scikit-learn estimator as JSON values.

    For scikit-learn's own classes, those at their default are left out. Its releases add
    parameters, and that must not change any id.
    """
    cls = type(estimator)
    signature = inspect.signature(cls).parameters if cls.__module__.startswith("sklearn.") else {}
    return {
        name: value
        for name, value in as_json_value(estimator.get_params(deep=False)).items()
        if name not in signature or value != as_json_value(signature[name].default)
    }


def as_json_value(value: Any) -> Any:
    """Return a JSON value that stands for `value`, and is the same in every process."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): as_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_value(item) for item in value]
    if hasattr(value, "__qualname__"):  # a class or a function
        return value.__qualname__
    if hasattr(value, "get_params"):
        return {type(value).__qualname__: estimator_parameters(value)}
    if isinstance(value, partial):
        return as_json_value([value.func, value.args, value.keywords])
    import joblib

    try:
        return joblib.hash(value)
    except Exception:  # it holds something that cannot be pickled, such as a lambda
        return type(value).__qualname__
