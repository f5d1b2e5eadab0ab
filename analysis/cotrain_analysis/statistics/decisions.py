"""What following a rule costs: whether to co-train at all, and when to stop."""

from functools import partial

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import NON_NEGATIVE, UNBOUNDED, Estimate, Floats, Units
from cotrain_analysis.statistics.jackknife import mean_intervals
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_sweep.store.derived_measures import NEVER, stopping_iteration

SHENS_THRESHOLD = 0.3
SHENS_RULE = f"CA > {SHENS_THRESHOLD}"
# The thresholds among which a rule is chosen. A rule with the first always co-trains.
THRESHOLDS = np.array([-1, *np.geomspace(0.002, 0.1, 18), *np.arange(0.125, 1.001, 0.025)])
STOP_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
PATIENCE = 3

# The signals that rules are made from, and their columns, each with its name in a rule
SIGNAL_NAMES = {"ca": "CA", "disagreement": "disagreement"}
DECIDING_COLUMNS = {
    "ca_whole": "CA",
    "ca_start": "CA at iteration 0",
    "disagreement_whole": "disagreement",
    "disagreement_start": "disagreement at iteration 0",
}
NON_NEGATIVE_MEASURES = ("regret", "rounds_saved")


def best_elsewhere(cases: pd.DataFrame, outcomes: Floats) -> Floats:
    """Return each case's outcome under the option that did best in all the other units.

    Args:
        cases: A table with the columns `origin` and `seed`.
        outcomes: The outcomes as [case, option]. Higher is better.
    """
    units = Units.of(cases)
    if units.count < 2:
        return np.full(len(cases), np.nan)
    sums = units.sums(outcomes)
    best_option = (sums.sum(axis=0) - sums).argmax(axis=1)
    chosen: Floats = outcomes[np.arange(len(cases)), best_option[units.number]]
    return chosen


def regret(source: Source) -> pd.DataFrame:
    """Return what each rule for whether to co-train gains, and loses against hindsight.

    The table has a row for each algorithm, `rule` and `measure`: `gain`, `regret` or
    `against_always`.
    """
    return Sweep.of(source).by_algorithm(price_rules)


def price_rules(cases: pd.DataFrame) -> pd.DataFrame:
    """Return the `regret` of one algorithm's cases."""
    gain = cases.gain.to_numpy(dtype=float)
    outcomes = {
        "always": gain,
        "never": np.zeros_like(gain),
        SHENS_RULE: np.where(cases.ca_whole > SHENS_THRESHOLD, gain, 0.0),
    }
    for column, name in DECIDING_COLUMNS.items():
        is_above = cases[column].fillna(0).to_numpy()[:, None] > THRESHOLDS
        by_threshold = np.where(is_above, gain[:, None], 0.0)
        outcomes[f"{name} > the best threshold elsewhere"] = best_elsewhere(cases, by_threshold)
    outcomes["hindsight"] = np.maximum(gain, 0)

    measures = {}
    for rule, outcome in outcomes.items():
        measures[rule, "gain"] = outcome
        measures[rule, "regret"] = outcomes["hindsight"] - outcome
        measures[rule, "against_always"] = outcome - gain
    return _table_of_means(cases, measures)


def stopping(source: Source) -> pd.DataFrame:
    """Return what each rule for stopping early changes, against running to the end.

    The table has a row for each algorithm, `rule` and `measure`: `change` or `rounds_saved`. The
    rule "hindsight" picks the best round on the test set. No user can, so it only bounds what a
    rule could win.
    """
    sweep = Sweep.of(source)
    return sweep.by_algorithm(partial(_price_stops, sweep))


def _price_stops(sweep: Sweep, cases: pd.DataFrame) -> pd.DataFrame:
    rules = [(signal, threshold) for signal in SIGNAL_NAMES for threshold in STOP_THRESHOLDS]
    changes, rounds_saved = _outcomes_of_stops(sweep, cases, rules)
    rule_names = [f"{SIGNAL_NAMES[signal]} < {threshold}" for signal, threshold in rules]

    measures = {}
    for number, rule in enumerate([*rule_names, "hindsight"]):
        measures[rule, "change"] = changes[:, number]
        measures[rule, "rounds_saved"] = rounds_saved[:, number]
    never_stopping = np.zeros(len(cases))
    for signal, name in SIGNAL_NAMES.items():
        numbers = [number for number, rule in enumerate(rules) if rule[0] == signal]
        options = np.column_stack([never_stopping, changes[:, numbers]])
        measures[f"{name} < the best threshold elsewhere", "change"] = best_elsewhere(
            cases, options
        )
    return _table_of_means(cases, measures)


def _outcomes_of_stops(
    sweep: Sweep, cases: pd.DataFrame, rules: list[tuple[str, float]]
) -> tuple[Floats, Floats]:
    """Return the changes in the metric and the rounds saved as [case, rule], with hindsight last."""
    changes, rounds_saved = np.zeros((2, len(cases), len(rules) + 1))
    for last, numbers in cases.groupby("iterations").indices.items():
        positions = cases.index.to_numpy()[numbers]
        curves = {
            name: sweep.details.curve_matrix(name, positions, last + 1)
            for name in (*SIGNAL_NAMES, sweep.metric)
        }
        scores = curves[sweep.metric]
        by_rule = [
            stopping_iteration(curves[signal], threshold, PATIENCE) for signal, threshold in rules
        ]
        last_best_iteration = last - scores[:, ::-1].argmax(axis=1)
        stops = np.column_stack([*by_rule, last_best_iteration])
        stops[stops == NEVER] = last
        changes[numbers] = np.take_along_axis(scores, stops, axis=1) - scores[:, -1:]
        rounds_saved[numbers] = last - stops
    return changes, rounds_saved


def _table_of_means(cases: pd.DataFrame, measures: dict[tuple[str, str], Floats]) -> pd.DataFrame:
    """Return a row for each rule and measure, with the mean of its values over the cases."""
    records = []
    means = mean_intervals(cases, list(measures.values()))
    for (rule, measure), mean in zip(measures, means, strict=True):
        if pd.notna(mean.estimate):
            bounds = NON_NEGATIVE if measure in NON_NEGATIVE_MEASURES else UNBOUNDED
            low, high = np.clip([mean.low, mean.high], *bounds)
            records.append((rule, measure, mean.estimate, low, high, mean.over))
    return pd.DataFrame(records, columns=["rule", "measure", *Estimate._fields])
