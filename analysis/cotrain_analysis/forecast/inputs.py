"""From the signals that a fit stores to the inputs of the forecast."""

import numpy as np
import pandas as pd

METRICS = ("accuracy", "balanced_accuracy", "macro_f1")
# What a gain is over: supervised learning with the fit's own learner, or the best supervised model.
ANCHORS = ("supervised", "reference")
LEADS = ("judge", "cross_validation")  # each is stored for every metric
COMPARISONS = ("stay", *LEADS)
JUDGE = "smoothed-ridge"


def stored_name(signal: str, anchor: str, metric: str) -> str:
    prefix = ["reference"] * (anchor == "reference")
    suffix = [metric] * (signal in LEADS and metric != "accuracy")
    return "-".join([*prefix, signal, *suffix]).replace("_", "-")


STORED = sorted({stored_name(s, a, m) for s in COMPARISONS for a in ANCHORS for m in METRICS})


def comparisons(rows: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
    """NaN where a signal is not stored: with one label of each class, none can be held out."""
    stored = rows.reindex(columns=[stored_name(own, anchor, metric) for own in COMPARISONS])
    return stored.set_axis(COMPARISONS, axis=1).astype(float)


def inputs_of(rows: pd.DataFrame, anchor: str, metric: str, has_judge: bool) -> pd.DataFrame:
    inputs = comparisons(rows, anchor, metric).fillna(0.0)
    inputs = inputs.assign(
        log_labels_per_class=np.log(rows.labelled / rows.n_classes),
        log_classes=np.log(rows.n_classes),
    )
    return inputs if has_judge else inputs.drop(columns="judge")


def doubts_of(inputs: pd.DataFrame) -> pd.DataFrame:
    """The inputs of the interval's width."""
    sizes = inputs.drop(columns=["stay", "log_labels_per_class", "log_classes"]).abs()
    return np.sqrt(sizes).assign(
        log_drift=np.log(1.01 - inputs.stay),
        log_labels_per_class=inputs.log_labels_per_class,
        log_classes=inputs.log_classes,
    )


def methods_of(rows: pd.DataFrame) -> pd.Series:
    return rows.algorithm + (", " + rows.split.astype("string")).fillna("") + ", " + rows.learner
