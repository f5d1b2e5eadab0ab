"""What following a rule costs: whether to co-train at all, and when to stop."""

from functools import partial

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import (
    NON_NEGATIVE,
    UNBOUNDED,
    Estimate,
    Floats,
    Units,
    mean_interval,
)
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_sweep.store.derived_measures import NEVER, stopping_iteration

SHENS_THRESHOLD = 0.3
SHENS_RULE = f"CA > {SHENS_THRESHOLD}"
THRESHOLDS = np.array([-1, *np.geomspace(0.002, 0.1, 18), *np.arange(0.125, 1.001, 0.025)])
STOP_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
PATIENCE = 3
NAMES = {"ca": "CA", "disagreement": "disagreement"}
DECIDERS = {
    f"{signal}_{window}": name + when
    for signal, name in NAMES.items()
    for window, when in (("whole", ""), ("start", " at iteration 0"))
}


def best_elsewhere(cases: pd.DataFrame, outcomes: Floats) -> Floats:
    """Each case's outcome under the option (a column) that did best in all the other units."""
    units = Units.of(cases)
    if units.count < 2:
        return np.full(len(cases), np.nan)
    sums = units.sums(outcomes)
    choice = (sums.sum(axis=0) - sums).argmax(axis=1)
    chosen: Floats = outcomes[np.arange(len(cases)), choice[units.number]]
    return chosen


def regret(source: Source) -> pd.DataFrame:
    """For rules that decide whether to co-train: the gain, and the gain lost against hindsight."""
    return Sweep.of(source).by_algorithm(price_rules)


def price_rules(cases: pd.DataFrame) -> pd.DataFrame:
    gain = cases.gain.to_numpy()
    outcomes = {
        "always": gain,
        "never": 0 * gain,
        SHENS_RULE: gain * (cases.ca_whole > SHENS_THRESHOLD),
    }
    for column, name in DECIDERS.items() if len(cases) else ():
        above = cases[column].fillna(0).to_numpy()[:, None] > THRESHOLDS
        outcomes[f"{name} > the best threshold elsewhere"] = best_elsewhere(
            cases, gain[:, None] * above
        )
    outcomes["hindsight"] = np.maximum(gain, 0)
    table = [
        (
            rule,
            measure,
            *mean_interval(cases, values, NON_NEGATIVE if measure == "regret" else UNBOUNDED),
        )
        for rule, outcome in outcomes.items()
        for measure, values in (
            ("gain", outcome),
            ("regret", outcomes["hindsight"] - outcome),
            ("against_always", outcome - gain),
        )
    ]
    return pd.DataFrame(table, columns=["rule", "measure", *Estimate._fields]).dropna(
        subset="estimate"
    )


def stopping(source: Source) -> pd.DataFrame:
    """For rules that stop a fit early: the change against running to the end, and rounds saved.

    Hindsight picks the best round on the test set. No user can; it only bounds what a rule could win.
    """
    sweep = Sweep.of(source)
    return sweep.by_algorithm(partial(_price_stops, sweep))


def _price_stops(sweep: Sweep, cases: pd.DataFrame) -> pd.DataFrame:
    details = sweep.details
    rules = [(signal, threshold) for signal in NAMES for threshold in STOP_THRESHOLDS]
    changes, saved = np.zeros((2, len(cases), len(rules) + 1))
    for last, group in cases.groupby("iterations").indices.items():
        places = cases.index.to_numpy()[group]
        curves = {
            name: details.curve_matrix(name, places, last + 1) for name in (*NAMES, sweep.metric)
        }
        accuracy = curves[sweep.metric]
        stops = [stopping_iteration(curves[signal], bar, PATIENCE) for signal, bar in rules]
        at = np.column_stack([*stops, last - accuracy[:, ::-1].argmax(axis=1)])
        at[at == NEVER] = last
        changes[group] = np.take_along_axis(accuracy, at, axis=1) - accuracy[:, -1:]
        saved[group] = last - at
    names = [*(f"{NAMES[signal]} < {bar}" for signal, bar in rules), "hindsight"]
    table = [
        (name, measure, *mean_interval(cases, values[:, column], bounds))
        for column, name in enumerate(names)
        for measure, values, bounds in (
            ("change", changes, UNBOUNDED),
            ("rounds_saved", saved, NON_NEGATIVE),
        )
    ]
    for signal, name in NAMES.items() if len(cases) else ():
        options = changes[:, [n for n, rule in enumerate(rules) if rule[0] == signal]]
        chosen = best_elsewhere(cases, np.column_stack([np.zeros(len(cases)), options]))
        table.append(
            (f"{name} < the best threshold elsewhere", "change", *mean_interval(cases, chosen))
        )
    return pd.DataFrame(table, columns=["rule", "measure", *Estimate._fields]).dropna(
        subset="estimate"
    )
