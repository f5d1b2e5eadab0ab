"""Ranks the candidates by their forecast gain over the best supervised model."""

from typing import Any

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import comparisons
from cotrain_analysis.forecast.rule import Rule

REFERENCE = "supervised"
OF_THE_VIEWS = ["ca", "disagreement_at_start", "disagreement", "gap_in_certainty"]


def advise(probed: pd.DataFrame, metric: str, rule: Rule) -> dict[str, Any]:
    """`probed` has, by name, each candidate's method and its signals at the end of its fit."""
    others = probed.drop(REFERENCE)
    per_class, n_classes = others.labelled / others.n_classes, others.n_classes
    signals = comparisons(others, "reference", metric).join(others[OF_THE_VIEWS])
    signals = signals.assign(log_labels_per_class=np.log(per_class), log_classes=np.log(n_classes))
    signals[["disagreement_at_start", "disagreement"]] /= 1 - 1 / n_classes.iloc[0]  # of guessing
    signals = signals.fillna({"ca": 0.0}).round(4).astype(object)
    signals = signals.where(signals.notna(), None)
    ranked = [_reference()] + [
        {
            "name": name,
            "algorithm": others.algorithm[name],
            "split": others.split[name] if pd.notna(others.split[name]) else None,
            "expected_gain": gain,
            "low": low,
            "high": high,
            "chance": chance,
            "signals": signals.loc[name].to_dict(),
        }
        for name, gain, low, high, chance in rule.forecast(others, "reference", metric)
        .round(4)
        .itertuples()
    ]
    ranked.sort(key=lambda candidate: -candidate["expected_gain"])
    best, (fewest, most) = ranked[0], rule.range_of("labels_per_class")
    if not fewest <= per_class.iloc[0] <= 2 * most:
        doubt = (
            f"the forecast was fitted on {fewest:g} to {most:g} labels per class, far from yours"
        )
    elif n_classes.iloc[0] > (most := rule.range_of("classes")[1]):
        doubt = f"the forecast was fitted on at most {most} classes"
    elif best["name"] == REFERENCE:
        doubt = "a gain is possible too" if any(one["high"] > 0 for one in ranked) else ""
    else:
        doubt = "a loss is possible too" if best["low"] <= 0 else ""
    return _advice(ranked, doubt, metric, rule)


def no_advice(reason: str, metric: str, rule: Rule) -> dict[str, Any]:
    return _advice([_reference()], reason, metric, rule)


def _reference() -> dict[str, Any]:
    return {
        "name": REFERENCE,
        "algorithm": REFERENCE,
        "split": None,
        "chance": None,
        "signals": {},
    } | dict.fromkeys(("expected_gain", "low", "high"), 0.0)


def _advice(ranked: list[dict[str, Any]], doubt: str, metric: str, rule: Rule) -> dict[str, Any]:
    return {
        "metric": metric,
        "verdict": "cannot tell" if doubt else ranked[0]["algorithm"],
        "reason": doubt or None,
        "choice": {key: ranked[0][key] for key in ("algorithm", "split")},
        "candidates": ranked,
        "track_record": rule.track_records[metric],
    }
