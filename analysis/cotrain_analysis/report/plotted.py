"""The rows behind the page's charts. They are bounded, however large the sweep is."""

import numpy as np
import pandas as pd

from cotrain_analysis.report.content import Content
from cotrain_analysis.statistics.comparison import CELL
from cotrain_analysis.statistics.prediction import BEFORE_ANY_RUN
from cotrain_analysis.sweeps.signals import FORECAST_SIGNALS, SIGNALS, WINDOWS
from cotrain_core.common.metrics import METRICS

MOST_CELLS, MOST_CURVES, MOST_STEPS, MOST_POINTS = 9000, 1500, 16, 4000


def plotted(content: Content, cells: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """By the name that charts know them by. A column for each metric ends in its name."""
    outcomes = content.outcomes.rows.sort_values("k").drop_duplicates(
        ["fit_id", "method"], keep="last"
    )
    tables, shown = content.tables, _cells(cells, content.sweep.metric)
    regret = tables["regret"].query("measure == 'regret' and rule != 'hindsight'")
    return {
        "cells": shown,
        "curves": _curves(content, outcomes.merge(shown[CELL].assign(order=shown.index))),
        "points": _points(content, outcomes),
        "gains": tables["by_dataset"].query(
            "measure in ('gain', 'over_self_training', 'exchange')"
        ),
        "predictors": _predictors(content),
        "thresholds": tables["thresholds"].query("statistic == 'across' and window == 'whole'"),
        "regret": regret,
    }


def _cells(cells: dict[str, pd.DataFrame], metric: str) -> pd.DataFrame:
    """Where there are too many, those of the methods that rank best."""
    table = cells[metric][[*CELL, "labelled", "is_ranked", "seeds", "lacks_seeds"]]
    for name, own in cells.items():
        values = own.set_index(CELL)[["mean", "sd", "gain", "low", "high"]]
        table = table.join(values.astype(float).add_suffix(f"_{name}"), on=CELL)
    return _best(table, MOST_CELLS)


def _best(cells: pd.DataFrame, most: int) -> pd.DataFrame:
    """Of cells in the order of their ranks, so many that every data set and size keeps its best."""
    place = cells.groupby(CELL[:2]).cumcount()
    return cells.loc[place.sort_values(kind="stable").index[:most].sort_values()]


def _curves(content: Content, outcomes: pd.DataFrame) -> pd.DataFrame:
    """For each cell, the mean over seeds at its commonest m."""
    fits, details = content.sweep.fits, content.sweep.details
    rows = outcomes.assign(place=pd.Index(fits.fit_id).get_indexer(outcomes.fit_id))
    rows = rows[rows.place >= 0].sort_values(["dataset", "size_order", "order", "place"])
    curves = []
    best = _best(rows.drop_duplicates(CELL), MOST_CURVES)
    for key, own in rows[rows.order.isin(best.order)].groupby(CELL, sort=False):
        m = own.m.mode().min()
        places = (own.place if pd.isna(m) else own.place[own.m == m]).to_numpy()
        last = int(fits.iterations.to_numpy()[places].max())
        steps = np.unique(np.linspace(0, last, MOST_STEPS).round().astype(int))
        means = {
            f"mean_{name}": details.curve_matrix(name, places, last + 1)[:, steps].mean(
                axis=0, dtype=float
            )
            for name in (*METRICS, "ca")
        }
        if fits.is_alone.iloc[places[0]]:
            means["mean_ca"][:] = np.nan
        if last:
            curves.append(
                pd.DataFrame(
                    {**dict(zip(CELL, key, strict=True)), "m": m, "iteration": steps, **means}
                )
            )
    return pd.concat(curves) if curves else pd.DataFrame()


def _points(content: Content, outcomes: pd.DataFrame) -> pd.DataFrame:
    cases = content.cases.dropna(subset="ca_whole")
    # Fits lie in the order of their hashes, so the first ones are a fair sample.
    cases = cases.head(MOST_POINTS)[["fit_id", "variant", "ca_whole", "store"]]
    gains = [f"gain_{name}" for name in METRICS]
    rows = cases.merge(outcomes[["fit_id", "run_id", "seed", "m", "k", *CELL, *gains]])
    return rows.drop(columns="fit_id").rename(columns={"variant": "algorithm"})


def _predictors(content: Content) -> pd.DataFrame:
    table = content.tables["predictors"].query("target == 'gain' and statistic == 'auc'")
    names = SIGNALS | FORECAST_SIGNALS | BEFORE_ANY_RUN
    windows = WINDOWS | {"before": "before any run", "end": "at the end"}
    return table.assign(
        predictor=table.predictor.map(lambda own: names.get(own, own)),
        window=table.window.map(windows),
    )
