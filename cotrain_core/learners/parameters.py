"""A learner's parameters as JSON, to compare and to hash."""

import inspect
from functools import partial
from typing import Any

import numpy as np


def parameters(estimator: Any) -> dict[str, Any]:
    """As JSON. scikit-learn's own defaults are left out, as each of its releases adds some."""
    cls = type(estimator)
    is_scikit_learns = cls.__module__.startswith("sklearn.")
    known = inspect.signature(cls).parameters if is_scikit_learns else {}
    return {
        name: value
        for name, value in described(estimator.get_params(deep=False)).items()
        if name not in known or value != described(known[name].default)
    }


def described(value: Any) -> Any:
    """A parameter as JSON that is the same in every process."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): described(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [described(own) for own in value]
    if hasattr(value, "__qualname__"):  # a class or a function
        return value.__qualname__
    if hasattr(value, "get_params"):
        return {type(value).__qualname__: parameters(value)}
    if isinstance(value, partial):
        return described([value.func, value.args, value.keywords])
    import joblib

    try:
        return joblib.hash(value)
    except Exception:  # it holds something that cannot be pickled, such as a lambda
        return type(value).__qualname__
