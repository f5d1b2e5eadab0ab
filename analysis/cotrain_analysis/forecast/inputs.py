"""The inputs of the forecast, from the signals that a fit stores.

Four signals compare a fit with a supervised model, its *anchor*. `stay` is their agreement on U,
and `change` the share of U on which they differ.
`judge` and `cross_validation` estimate the fit's lead over the anchor, in each metric.
`docs/forecast.md` defines them.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cotrain_core.common.metrics import METRICS

# "supervised" is supervised learning with the fit's own learner; "reference" is the best
# supervised model, balanced logistic regression on all views.
ANCHORS = ("supervised", "reference")
LEAD_SIGNALS = ("judge", "cross_validation")
SIGNALS = ("stay", "change", *LEAD_SIGNALS)
RULE_SIGNALS = ("change", *LEAD_SIGNALS)
WITHOUT_JUDGE = ("change", "cross_validation")
SETTINGS = ("log_labels_per_class", "log_classes")
SMALLEST_SIZE = 0.01  # added to the size of a signal, so that its logarithm is finite
JUDGE_ALGORITHMS = ("blend", "vote-blend")  # the judge is a part of these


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


def rule_inputs(
    fits: pd.DataFrame, anchor: str, metric: str, signals: Sequence[str]
) -> pd.DataFrame:
    """Return these signals and the settings, a row for each fit. A missing signal counts as 0."""
    inputs = select_signals(fits, anchor, metric)[list(signals)].fillna(0.0)
    return inputs.assign(
        log_labels_per_class=np.log(fits.labelled / fits.n_classes),
        log_classes=np.log(fits.n_classes),
    )


def gain_terms(inputs: pd.DataFrame) -> pd.DataFrame:
    """Return the terms of the model of the gain: the leads, and `change` alone and times each setting.

    So a fit that changes no prediction is expected to gain nothing. Without signals, `change` is 1.
    """
    change = inputs.get("change", 1.0)
    by_setting = {f"change * {setting}": change * inputs[setting] for setting in SETTINGS}
    return inputs.filter(LEAD_SIGNALS).assign(change=change, **by_setting)


def miss_terms(inputs: pd.DataFrame) -> pd.DataFrame:
    """Return the terms of the model of the logarithm of the miss."""
    sizes = inputs.filter(RULE_SIGNALS).abs() + SMALLEST_SIZE
    return np.log(sizes).add_prefix("log_").join(inputs.filter(SETTINGS))


def method_keys(fits: pd.DataFrame) -> pd.Series:
    """Return the name by which the rule knows each fit's method, such as "co-training, random, ridge"."""
    split = (", " + fits.split.astype("string")).fillna("")
    return fits.algorithm + split + ", " + fits.learner


def group_by_signals(fits: pd.DataFrame, *, signals: bool) -> dict[tuple[str, ...], pd.DataFrame]:
    """Return the fits by the signals that their forecast uses, which are none unless `signals`.

    The judge would agree with itself, so the algorithms that contain it are forecast without it.
    """
    if not signals:
        return {(): fits}
    groups = fits.groupby(fits.algorithm.isin(JUDGE_ALGORITHMS))
    return {WITHOUT_JUDGE if is_judge else RULE_SIGNALS: group for is_judge, group in groups}
