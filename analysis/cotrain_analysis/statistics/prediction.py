"""CA and its rivals as predictors of a gain."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from cotrain_analysis.intervals import UNKNOWN, ZERO_TO_ONE, Estimate, mean_interval
from cotrain_analysis.statistics.association import auc, rank_correlation
from cotrain_analysis.sweeps.settings import names_with_params
from cotrain_analysis.sweeps.signals import FORECAST_SIGNALS, SIGNALS, WINDOWS
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_core.common.errors import InputError

BEFORE_ANY_RUN = {"labels": "labels per class", "settings": "the settings alone"}
TARGETS = ("gain", "exchange", "over_self_training")


def predictors(source: Source, target: str = "gain") -> pd.DataFrame:
    """For each algorithm, predictor and window, five statistics against `target`.

    `across` and `within` are rank correlations over all cases, and inside each data set.
    `beyond_headroom` holds the other seeds' supervised accuracy fixed. `beyond_rivals` compares
    fits of one setting, with disagreement held fixed (for disagreement itself, CA). `auc` is for whether
    there is a gain at all.
    """
    if target not in TARGETS:
        raise InputError(f"target must be one of {', '.join(TARGETS)}, got {target!r}.")
    sweep = Sweep.of(source)
    return sweep.by_algorithm(lambda cases: race(cases, target, sweep.details.label_free))


def race(cases: pd.DataFrame, target: str, measures: Sequence[str] = ()) -> pd.DataFrame:
    entrants = [
        (signal, window, f"{signal}_{window}")
        for signal in (*SIGNALS, *measures)
        for window in WINDOWS
    ]
    entrants += [(name, "end", name) for name in FORECAST_SIGNALS]
    entrants += [(name, "before", name) for name in BEFORE_ANY_RUN]
    table = []
    for predictor, window, column in entrants:
        if column not in cases:
            continue
        rival = f"{'ca' if predictor == 'disagreement' else 'disagreement'}_{window}"
        statistics = {
            "across": rank_correlation(cases, column, target),
            "within": rank_correlation(cases, column, target, within="dataset"),
            "beyond_headroom": rank_correlation(cases, column, target, ["start_of_others"]),
            "beyond_rivals": rank_correlation(cases, column, target, [rival], fixed="setting")
            if rival in cases
            else UNKNOWN,
            "auc": auc(cases, column, target),
        }
        table += [
            (target, predictor, window, name, *found)
            for name, found in statistics.items()
            if pd.notna(found.estimate) and pd.notna(statistics["across"].estimate)
        ]
    return pd.DataFrame(
        table, columns=["target", "predictor", "window", "statistic", *Estimate._fields]
    )


def _level_and_correlation(rows: pd.DataFrame, signal: str) -> list[tuple[object, ...]]:
    return [
        (window, name, *found)
        for window in WINDOWS
        for name, found in (
            ("mean", mean_interval(rows, rows[f"{signal}_{window}"], ZERO_TO_ONE)),
            ("across", rank_correlation(rows, f"{signal}_{window}", "gain")),
        )
        if pd.notna(found.estimate)
    ]


def threshold_sensitivity(source: Source) -> pd.DataFrame:
    """CA's mean, and its rank correlation with gain, at each pair of thresholds.

    Where some fits have more pairs stored than others, only those with the most are used, so that
    the pairs are compared on the same fits.
    """
    sweep = Sweep.of(source)
    return sweep.by_algorithm(partial(_by_thresholds, sweep.details.by_thresholds))


def _by_thresholds(stored: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    rows = stored.join(cases[["origin", "seed", "gain"]], on="position", how="inner")
    n_pairs = rows.groupby("position").alpha1.transform("size")
    table = [
        (*alphas, *found)
        for alphas, own in rows[n_pairs == n_pairs.max()].groupby(["alpha1", "alpha2"])
        for found in _level_and_correlation(own, "ca")
    ]
    return pd.DataFrame(
        table, columns=["alpha1", "alpha2", "window", "statistic", *Estimate._fields]
    )


def calibration(source: Source) -> pd.DataFrame:
    """The same by learner and document length, which set how sure a classifier claims to be."""
    return Sweep.of(source).by_algorithm(_by_learner)


def _by_learner(cases: pd.DataFrame) -> pd.DataFrame:
    table = [
        (*setting, signal, *found)
        for setting, own in cases.groupby(
            [names_with_params(cases, "learner"), "doc_length"], dropna=False
        )
        for signal in ("ca", "quantile_ca", "calibrated_ca", "disagreement")
        for found in _level_and_correlation(own, signal)
    ]
    return pd.DataFrame(
        table,
        columns=["learner", "doc_length", "predictor", "window", "statistic", *Estimate._fields],
    )


def predictor_table(
    sweep: Sweep, targets: Sequence[str], by: str | None = None, only_aucs: bool = False
) -> pd.DataFrame:
    """Return `predictors` for several targets."""
    table = pd.concat([predictors(sweep, target) for target in targets], ignore_index=True)
    return table.assign(dataset="").iloc[:0] if by else table


def threshold_table(
    sweep: Sweep, targets: Sequence[str], by: str | None = None, only_aucs: bool = False
) -> pd.DataFrame:
    """Return `threshold_sensitivity` for several targets."""
    table = threshold_sensitivity(sweep).assign(target="gain", scale="confidence", thresholds="")
    return table.assign(dataset="").iloc[:0] if by else table
