"""The inputs of the forecast, from the signals that a fit stores.

Three signals compare a fit with a supervised model, its *anchor*. `stay` is their agreement on U.
`judge` and `cross_validation` estimate the fit's lead over the anchor, in each metric.
`docs/forecast.md` defines them.
"""

import numpy as np
import pandas as pd

from cotrain_core.common.metrics import METRICS

# "supervised" is supervised learning with the fit's own learner; "reference" is the best
# supervised model, balanced logistic regression on all views.
ANCHORS = ("supervised", "reference")
LEAD_SIGNALS = ("judge", "cross_validation")
SIGNALS = ("stay", *LEAD_SIGNALS)
JUDGE_ALGORITHM = "smoothed-ridge"  # its predictions stand in for the true labels in `judge`


def stored_name(signal: str, anchor: str, metric: str) -> str:
    """Return a signal's name in the `measures` table, such as "reference-judge-macro-f1"."""
    name = signal
    if anchor == "reference":
        name = f"reference-{name}"
    if signal in LEAD_SIGNALS and metric != "accuracy":
        name = f"{name}-{metric}"
    return name.replace("_", "-")


# The stored names of all the signals
STORED_SIGNALS = sorted(
    {
        stored_name(signal, anchor, metric)
        for signal in SIGNALS
        for anchor in ANCHORS
        for metric in METRICS
    }
)


def select_signals(fits: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
    """Return the fits' signals for one anchor and metric, in the columns `SIGNALS`.

    A signal that is not stored is NaN. For example, with one label of each class no row can be
    held out for cross-validation.
    """
    stored = fits.reindex(columns=[stored_name(signal, anchor, metric) for signal in SIGNALS])
    return stored.set_axis(SIGNALS, axis=1).astype(float)


def gain_inputs(fits: pd.DataFrame, anchor: str, metric: str, uses_judge: bool) -> pd.DataFrame:
    """Return the inputs of the model of the gain, a row for each fit. A missing signal counts as 0."""
    inputs = select_signals(fits, anchor, metric).fillna(0.0)
    inputs = inputs.assign(
        log_labels_per_class=np.log(fits.labelled / fits.n_classes),
        log_classes=np.log(fits.n_classes),
    )
    return inputs if uses_judge else inputs.drop(columns="judge")


def miss_inputs(inputs: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs of the model of how far the forecast misses, given the `gain_inputs`."""
    leads = inputs[[signal for signal in LEAD_SIGNALS if signal in inputs]]
    return np.sqrt(leads.abs()).assign(
        log_drift=np.log(1.01 - inputs.stay),  # finite even where stay is 1
        log_labels_per_class=inputs.log_labels_per_class,
        log_classes=inputs.log_classes,
    )


def method_keys(fits: pd.DataFrame) -> pd.Series:
    """Return the name by which the rule knows each fit's method, such as "co-training, random, ridge"."""
    split = (", " + fits.split.astype("string")).fillna("")
    return fits.algorithm + split + ", " + fits.learner


def group_by_use_of_judge(fits: pd.DataFrame) -> list[tuple[bool, pd.DataFrame]]:
    """Return the fits whose forecast does not use the `judge` signal, and those whose forecast does.

    The judge always agrees with itself, so its own algorithm is forecast without that signal.
    """
    groups = fits.groupby(fits.algorithm != JUDGE_ALGORITHM)
    return [(bool(uses_judge), group) for uses_judge, group in groups]
