"""The tables behind a report."""

from dataclasses import dataclass

import pandas as pd

import cotrain_analysis as analysis
from cotrain_analysis.intervals import means_by
from cotrain_analysis.statistics.comparison import Outcomes
from cotrain_analysis.statistics.significance import Family, families
from cotrain_analysis.sweeps.sweep import Sweep

CAPTIONS = {
    "friedman": "Friedman's test of whether the ranked methods differ at all over the data sets.",
    "paired_tests": "Each pair of ranked methods, with Holm's correction within each size.",
    "overall": "The gain of each algorithm over all its cases, and its steps.",
    "by_dataset": "The same for each data set.",
    "gains": "The gain of every method, baselines and controls included, over all its settings.",
    "baselines": "Each method's lead over each of its baselines. After a colon stands the view or the "
    "learner that the baseline has alone.",
    "chosen": "With m and k chosen on the validation set; the figures are on the test set.",
    "breakdown": "Each method's gain in steps: supervised, to iteration 0 (ensemble), to no-exchange "
    "(self-labelling), to the method itself (exchange).",
    "controls": "CA and gain by algorithm and split. The controls are duplicate and noise.",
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
    cases: pd.DataFrame
    outcomes: Outcomes
    families: list[Family]

    def apart(self) -> "dict[str, Content]":
        """What belongs to each algorithm, the one with the most cases first."""
        return {
            name: Content(
                self.sweep,
                {key: t[t.algorithm == name] for key, t in self.tables.items() if "algorithm" in t},
                self.cases[self.cases.variant == name],
                self.outcomes,
                [],
            )
            for name in self.cases.variant.sort_values().value_counts().index
        }


def content_of(sweep: Sweep, apart: dict[str, Sweep] | None = None) -> Content:
    """The methods of the sweeps `apart` are set side by side."""
    steps = ["gain", "ensemble", "self_labelling", "exchange", "over_self_training"]

    def means(*by: str) -> pd.DataFrame:
        return sweep.by_algorithm(
            lambda cases: means_by(
                cases.assign(cases="all", hurt=(cases.gain < 0) * 1.0), list(by), [*steps, "hurt"]
            )
        )

    tables = {
        "overall": means("cases"),
        "by_dataset": means("dataset"),
        "gains": analysis.gains(sweep),
        "baselines": analysis.against_baselines(sweep),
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
    if sweep.runs.validation.notna().any():
        tables["chosen"] = analysis.chosen_on_validation(sweep)
    outcomes = Outcomes.side_by_side(apart) if apart else Outcomes.of(sweep)
    tested = list(families(outcomes.by_seed(sweep.metric)))
    if over_datasets := list(filter(None, (family.friedman() for family in tested))):
        tables["friedman"] = pd.DataFrame(over_datasets)
    if tested:
        tables["paired_tests"] = pd.concat([family.pairs() for family in tested], ignore_index=True)
    return Content(sweep, tables, sweep.cases, outcomes, tested)
