"""Statistics, figures and the report, from result tables alone.

Each function takes a folder of results, a list of folders or a `Sweep`, and returns a tidy
DataFrame whose `estimate` lies between `low` and `high` with 95% confidence.
"""

from cotrain_analysis.decisions import regret, stopping
from cotrain_analysis.effects import axis_effects, breakdown, controls, gains
from cotrain_analysis.prediction import calibration, predictors, threshold_sensitivity
from cotrain_analysis.sweep import Sweep

__all__ = [
    "Sweep",
    "axis_effects",
    "breakdown",
    "calibration",
    "controls",
    "gains",
    "predictors",
    "regret",
    "stopping",
    "threshold_sensitivity",
]
