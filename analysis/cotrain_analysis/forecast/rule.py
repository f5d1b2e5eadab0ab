"""The rule: one linear model, with an intercept for each candidate."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cotrain_analysis.sweeps.signals import from_counts, window_means, window_sums

RULE_FILE = Path(__file__).with_name("rule.json")
SUPERVISED = "supervised"
# Candidates without a split. They are judged by the signals of co-training on the random one.
UNSPLIT = ("self-training", "vct-1", "vct-2")


def signals_of(rows: pd.DataFrame) -> pd.DataFrame:
    """The rule's inputs, from fits with their windowed signals, `labels` and `n_classes`."""
    by_chance = 1 - 1 / rows.n_classes  # the disagreement of two classifiers that guess
    return pd.DataFrame(
        {
            "log_labels_per_class": np.log(rows.labels),
            "log_classes": np.log(rows.n_classes),
            "disagreement_at_start": rows.disagreement_start / by_chance,
            "disagreement": rows.disagreement_whole / by_chance,
            "ca": rows.ca_whole.fillna(0),
            "gap_in_certainty": (rows.certain_1_whole - rows.certain_2_whole).abs(),
        }
    )


@dataclass(frozen=True)
class Rule:
    slopes: dict[str, float]
    intercepts: dict[str, float]  # by candidate: a split of co-training, or one of UNSPLIT
    # From leaving out one source corpus at a time:
    errors: dict[str, list[float]]  # by candidate, the 10% and 90% points of gain less forecast
    regret: dict[str, float]  # of the advisor, and of the rules that it is measured against
    n_corpora: int
    labels_per_class: list[float]  # the range that it was fitted on

    @classmethod
    def load(cls) -> Self:
        return cls(**json.loads(RULE_FILE.read_text(encoding="utf-8")))

    def as_json(self) -> str:
        rounded = json.loads(
            json.dumps(asdict(self)), parse_float=lambda text: round(float(text), 5)
        )
        return json.dumps(rounded, indent=2) + "\n"

    def forecast(self, candidates: pd.Series, signals: pd.DataFrame) -> pd.Series:
        return candidates.map(self.intercepts) + signals @ pd.Series(self.slopes)


def advise(
    histories: Mapping[str, pd.DataFrame], n_labelled: int, n_classes: int, rule: Rule
) -> dict[str, Any]:
    """Rank the candidates, from a probe fit of co-training on each split."""
    steps = pd.concat(histories, names=["split"]).reset_index()
    values = from_counts(steps).assign(disagreement=steps.disagreement)
    fits = window_means([window_sums(values, steps.iteration, [steps.split])])
    for name in UNSPLIT:
        fits.loc[name] = fits.loc["random"]
    signals = signals_of(fits.assign(labels=n_labelled / n_classes, n_classes=n_classes))
    ranked = [_candidate(SUPERVISED, 0.0, [0.0, 0.0], {})] + [
        _candidate(name, gain, rule.errors[name], signals.loc[name].round(4).to_dict())
        for name, gain in rule.forecast(signals.index.to_series(), signals).items()
    ]
    ranked.sort(key=lambda candidate: -candidate["expected_gain"])
    best, (fewest, most) = ranked[0], rule.labels_per_class
    if not fewest / 2 <= n_labelled / n_classes <= 2 * most:
        doubt = f"the rule was fitted on {fewest:g} to {most:g} labels per class, far from yours"
    elif best["algorithm"] == SUPERVISED:
        doubt = "a gain is possible too" if any(one["high"] > 0 for one in ranked) else ""
    else:
        doubt = "a loss is possible too" if best["low"] <= 0 else ""
    return _advice(ranked, doubt, rule)


def no_advice(reason: str, rule: Rule) -> dict[str, Any]:
    return _advice([_candidate(SUPERVISED, 0.0, [0.0, 0.0], {})], reason, rule)


def _candidate(
    name: str, gain: float, errors: list[float], signals: dict[str, float]
) -> dict[str, Any]:
    is_split = name not in (SUPERVISED, *UNSPLIT)
    return {
        "algorithm": "co-training" if is_split else name,
        "split": name if is_split else None,
        "expected_gain": round(gain, 4),
        "low": round(gain + errors[0], 4),
        "high": round(gain + errors[1], 4),
        "signals": signals,
    }


def _advice(ranked: list[dict[str, Any]], doubt: str, rule: Rule) -> dict[str, Any]:
    return {
        "verdict": "cannot tell" if doubt else ranked[0]["algorithm"],
        "reason": doubt or None,
        "choice": {key: ranked[0][key] for key in ("algorithm", "split")},
        "candidates": ranked,
        "track_record": {"corpora": rule.n_corpora, "regret": rule.regret},
    }
