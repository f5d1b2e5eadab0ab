"""Statistics, figures and the report, computed from the stored results alone.

The names in `__all__` are the public API, which `docs/analysis.md` describes. An analysis takes a
folder of results, a list of folders or a `Sweep`. It returns a tidy DataFrame whose `estimate` has
a 95% confidence interval from `low` to `high`.
"""

from cotrain_analysis.forecast.regression import fit_forecast, held_out_forecasts
from cotrain_analysis.intervals import mean_interval, means_by
from cotrain_analysis.report.drawing import save_chart
from cotrain_analysis.report.map_chart import exchange_map_chart
from cotrain_analysis.report.table_charts import heat_chart, interval_chart
from cotrain_analysis.statistics.association import auc, rank_correlation
from cotrain_analysis.statistics.combination import combined_predictor
from cotrain_analysis.statistics.comparison import (
    best_settings,
    gains_by_setting,
    methods_by_dataset,
)
from cotrain_analysis.statistics.dataset_auc import auc_within
from cotrain_analysis.statistics.decisions import best_elsewhere, regret, stopping
from cotrain_analysis.statistics.effects import (
    against_baselines,
    axis_effects,
    breakdown,
    controls,
    gains,
)
from cotrain_analysis.statistics.exchange_map import exchange_map
from cotrain_analysis.statistics.prediction import calibration, predictors, threshold_sensitivity
from cotrain_analysis.statistics.significance import by_class, paired_tests
from cotrain_analysis.statistics.validation import chosen_on_validation, chosen_runs
from cotrain_analysis.statistics.verdicts import verdicts
from cotrain_analysis.sweeps.sweep import METRICS, Sweep, cases_by_k, signals_and_gains

__all__ = [
    "METRICS",
    "Sweep",
    "against_baselines",
    "auc",
    "auc_within",
    "axis_effects",
    "best_elsewhere",
    "best_settings",
    "breakdown",
    "by_class",
    "calibration",
    "cases_by_k",
    "chosen_on_validation",
    "chosen_runs",
    "combined_predictor",
    "controls",
    "exchange_map",
    "exchange_map_chart",
    "fit_forecast",
    "gains",
    "gains_by_setting",
    "heat_chart",
    "held_out_forecasts",
    "interval_chart",
    "mean_interval",
    "means_by",
    "methods_by_dataset",
    "paired_tests",
    "predictors",
    "rank_correlation",
    "regret",
    "save_chart",
    "signals_and_gains",
    "stopping",
    "threshold_sensitivity",
    "verdicts",
]
