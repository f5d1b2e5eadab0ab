"""Turns an estimator's parameters and labels into what a task needs."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from cotrain_core.arrays import UNLABELLED, Bools, Ints
from cotrain_core.component import DataFacts
from cotrain_core.features.task import Task, View
from cotrain_core.learners import LEARNERS
from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import Bernoulli, Multinomial
from cotrain_core.learners.scikit import ScikitLearner
from cotrain_core.splits import SPLITS
from cotrain_core.splits.base import Split

COMPILED_TWINS = {MultinomialNB: Multinomial, BernoulliNB: Bernoulli}


def learner_for(estimator: Any, has_negatives: bool, classes: Any) -> Learner:
    """Our own Naive Bayes where it would do exactly what the given one does."""
    if isinstance(estimator, str):
        if estimator not in LEARNERS:
            raise ValueError(
                f"Expected a classifier or one of {', '.join(LEARNERS)}, got {estimator!r}."
            )
        return LEARNERS[estimator]()
    if isinstance(estimator, Learner):
        return estimator
    twin = COMPILED_TWINS.get(type(estimator))
    if twin and not has_negatives:
        params = estimator.get_params()
        is_plain = params["fit_prior"] and params["class_prior"] is None
        has_one_alpha = np.ndim(params["alpha"]) == 0 and params["alpha"] >= 1e-10
        if is_plain and has_one_alpha and params.get("binarize", 0) == 0:
            return twin(float(params["alpha"]))
    return ScikitLearner(estimator, classes)


def seed_of(random_state: Any) -> int:
    random = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else random.randint(2**31 - 1))


def read_labels(y: Any) -> tuple[Any, Bools]:
    """`y` as an array, and which rows have a label. NumPy turns -1 among strings into "-1"."""
    y = column_or_1d(y, warn=True)
    if y.dtype.kind == "O" and pd.isna(y).any():
        raise ValueError("y contains None or NaN. Mark unlabelled rows with -1.")
    if y.dtype.kind in "OU" and (np.char.strip(y.astype(str)) == "").any():
        raise ValueError("y contains blank strings. Mark unlabelled rows with -1.")
    cut_short = {"U": "-", "u": 256**y.dtype.itemsize - 1}.get(y.dtype.kind)
    if (
        cut_short is not None
        and (y.dtype.kind == "u" or y.dtype == "U1")
        and (y == cut_short).any()
    ):
        message = f"y has the class {cut_short!r}. If that was -1, give y a dtype that can hold it."
        warnings.warn(message, stacklevel=3)
    is_text = y.dtype.kind in "OU"
    unlabelled = np.isin(y.astype(str), ["-1", "-1.0"]) if is_text else y == UNLABELLED
    return y, ~unlabelled


def encode_classes(labels: Any) -> tuple[Any, Ints]:
    if labels.dtype.kind == "O" and not any(isinstance(label, str) for label in labels):
        labels = np.array(labels.tolist())
    if len(labels):
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"Expected labelled rows of at least 2 classes, got {len(classes)} class(es). "
            "Note that -1 marks an unlabelled row."
        )
    return classes, codes.astype(np.int64)


def views_for(views: Any, task: Task, facts: DataFacts, names: Any) -> tuple[View, ...]:
    """From a split, its name, or lists of columns. `names` are the DataFrame's, if X was one."""
    if isinstance(views, str):
        if views not in SPLITS or views == "natural":
            options = ", ".join(repr(name) for name in SPLITS if name != "natural")
            raise ValueError(f"Expected views to be {options} or lists of columns, got {views!r}.")
        views = SPLITS[views]()
    if isinstance(views, Split):
        if reason := views.refusal(facts):
            raise ValueError(f"X cannot be split (n_features = {facts.n_features}): {reason}.")
        return views.views(task)
    if not hasattr(views, "__len__") or len(views) < 2:
        raise ValueError(
            f"Expected views to be a split's name or two lists of columns, got {views!r}."
        )
    return tuple(View(_columns(view, facts.n_features, names)) for view in views)


def _columns(view: Any, n_features: int, names: Any) -> Ints:
    if isinstance(view, slice):
        view = range(n_features)[view]
    if np.ndim(view) != 1 or not len(view):
        raise ValueError(f"Expected each of views to be a non-empty list of columns, got {view!r}.")
    if np.asarray(view).dtype == bool:
        if len(view) != n_features:
            raise ValueError(
                f"Expected a mask in views to have {n_features} values, got {len(view)}."
            )
        return _columns(np.flatnonzero(view), n_features, names)
    places = {} if names is None else {name: place for place, name in enumerate(names)}
    columns = [places.get(column, column) for column in view]
    for column in columns:
        if not isinstance(column, Integral) or not -n_features <= int(column) < n_features:
            raise ValueError(f"views names the column {column!r}, which X does not have.")
    return np.unique(np.array(columns, dtype=np.int64) % n_features)
