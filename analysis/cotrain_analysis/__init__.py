"""Statistics, figures and the report, from result tables alone.

Each function takes a folder of results, a list of folders or a `Sweep`, and returns a tidy
DataFrame whose `estimate` lies between `low` and `high` with 95% confidence.
"""

from cotrain_analysis.statistics.choosing import chosen_on_validation, chosen_runs
from cotrain_analysis.statistics.comparison import methods_by_dataset
from cotrain_analysis.statistics.decisions import regret, stopping
from cotrain_analysis.statistics.effects import (
    against_baselines,
    axis_effects,
    breakdown,
    controls,
    gains,
)
from cotrain_analysis.statistics.prediction import calibration, predictors, threshold_sensitivity
from cotrain_analysis.sweeps.sweep import Sweep

__all__ = [
    "Sweep",
    "against_baselines",
    "axis_effects",
    "breakdown",
    "calibration",
    "chosen_on_validation",
    "chosen_runs",
    "controls",
    "gains",
    "methods_by_dataset",
    "predictors",
    "regret",
    "stopping",
    "threshold_sensitivity",
]
