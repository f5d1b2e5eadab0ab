"""The tables behind a report."""

from dataclasses import dataclass

import pandas as pd

import cotrain_analysis as analysis
from cotrain_analysis.intervals import means_by
from cotrain_analysis.sweep import Sweep

CAPTIONS = {
    "overall": "The gain of co-training over all cases, and its steps.",
    "by_dataset": "The same for each data set.",
    "gains": "The gain of every method, baselines and controls included, over all its settings.",
    "breakdown": "Each method's gain in steps: supervised, to iteration 0 (ensemble), to no-exchange "
    "(self-labelling), to the method itself (exchange).",
    "controls": "CA and gain by split. Duplicate and noise are controls, and are in no other figure on CA.",
    "predictors": "Rank correlations with the gain or the exchange step, and the AUC for whether it is positive.",
    "thresholds": "CA's mean, and its rank correlation with gain, at each pair of thresholds.",
    "calibration": "The same by learner and document length.",
    "regret": "Rules for whether to co-train: their gain, and what they lose against hindsight.",
    "stopping": "Rules for when to stop, against running to the end.",
    "axes": "The change in gain from moving one axis, with the others held fixed.",
}


@dataclass(frozen=True, eq=False)
class Content:
    sweep: Sweep
    tables: dict[str, pd.DataFrame]


def content_of(sweep: Sweep) -> Content:
    steps = ["gain", "ensemble", "self_labelling", "exchange", "over_self_training"]
    cases = sweep.cases.assign(cases="all", hurt=(sweep.cases.gain < 0).astype(float))
    tables = {
        "overall": means_by(cases, ["cases"], [*steps, "hurt"]),
        "by_dataset": means_by(cases, ["dataset"], [*steps, "hurt"]),
        "gains": analysis.gains(sweep),
        "breakdown": analysis.breakdown(sweep),
        "controls": analysis.controls(sweep),
        "predictors": pd.concat(
            [analysis.predictors(sweep, t) for t in ("gain", "exchange")], ignore_index=True
        ),
        "thresholds": analysis.threshold_sensitivity(sweep),
        "calibration": analysis.calibration(sweep),
        "regret": analysis.regret(sweep),
        "stopping": analysis.stopping(sweep),
        "axes": analysis.axis_effects(sweep),
    }
    return Content(sweep, tables)
