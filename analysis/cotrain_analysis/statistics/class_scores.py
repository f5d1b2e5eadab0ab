"""Precision, recall and F1 of each class, from stored predictions."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cotrain_analysis.intervals import UPPER_QUANTILE, Floats
from cotrain_analysis.statistics.influence import CLASS_MEASURES, class_influence
from cotrain_analysis.statistics.stored_predictions import (
    Integers,
    Predicted,
    stored_predictions,
)
from cotrain_analysis.statistics.uncertainty import Uncertainty, figures_over_rows, units_behind
from cotrain_analysis.sweeps.sweep import Source, Sweep

CLASS_COLUMNS = [
    "size", "dataset", "method", "class", "measure", "estimate", "low", "high", "change",
    "change_low", "change_high", "support", "seeds", "over",
]  # fmt: skip


def by_class(source: Source) -> pd.DataFrame:
    """Return the precision, recall and F1 of each class, for each size, data set and method.

    The `estimate` is a mean over the `seeds` whose predictions are stored, and `change` is its lead
    over the method's supervised baseline. Their 95% intervals are over seeds and test rows.
    `support` is the class's mean number of test rows. Without `predictions = true` in the spec, the
    table has no rows.
    """
    sweep = Sweep.of(source)
    return class_table(sweep, sweep.results)


def class_table(sweep: Sweep, results: pd.DataFrame) -> pd.DataFrame:
    """Return `by_class` of a table like `Sweep.results`, whose fits are those of `sweep`."""
    stored = stored_predictions(sweep)
    if not stored.predicted:
        return pd.DataFrame(columns=CLASS_COLUMNS)
    results = results.sort_values(["size_order", "dataset", "name", "seed"])
    runs = stored.of_runs(results.partition_id, results.fit_id, results.k)
    baselines = stored.of_runs(results.partition_id, results.reference_fit_id, results.reference_k)
    class_names = np.array(list(stored.class_numbers), dtype=object)
    cells = results.groupby(["size", "dataset", "name"], sort=False, observed=True).indices
    tables = []
    for (size, dataset, name), places in sorted(cells.items(), key=lambda cell: cell[1][0]):
        seeds = [(run, baselines[place]) for place in places if (run := runs[place])]
        if seeds:
            figures = class_figures([run for run, _ in seeds], [other for _, other in seeds])
            figures["class"] = class_names[figures["class"]]
            table = pd.DataFrame({"size": size, "dataset": dataset, "method": name, **figures})
            tables.append(table.sort_values("class", kind="stable"))
    if not tables:
        return pd.DataFrame(columns=CLASS_COLUMNS)
    return pd.concat(tables, ignore_index=True)[CLASS_COLUMNS]


def class_figures(runs: list[Predicted], baselines: list[Predicted | None]) -> dict[str, Any]:
    """Return the columns of `by_class` for one cell, given each seed's run and its baseline.

    Classes are given by number. The change is NaN unless every seed has a baseline.
    """
    known_baselines = [baseline for baseline in baselines if baseline]
    truth = np.concatenate([run.truth for run in runs])
    predicted = np.concatenate([run.classes for run in (*runs, *known_baselines)])
    classes = np.union1d(truth, predicted)
    source_rows = np.unique(np.concatenate([run.rows for run in runs]))
    scores, influence = class_influence(runs, classes, source_rows)
    levels, is_one_draw = figures_over_rows(scores, influence)

    changes = Uncertainty(*np.full((3, scores.shape[1]), np.nan))
    if len(known_baselines) == len(runs):
        their_scores, their_influence = class_influence(known_baselines, classes, source_rows)
        changes, _ = figures_over_rows(scores - their_scores, influence - their_influence)

    # The number of distinct rows in each figure's denominator
    entries, n_rows = influence.tocoo(), len(source_rows)
    figure_and_row = (entries.row % scores.shape[1]).astype(np.int64) * n_rows + entries.col
    n_counted = np.bincount(np.unique(figure_and_row) // n_rows, minlength=scores.shape[1])
    low, high = _wilson_interval(levels, n_counted)
    support = np.bincount(classes.searchsorted(truth), minlength=len(classes)) / len(runs)
    return {
        "class": np.tile(classes, len(CLASS_MEASURES)),
        "measure": np.repeat(CLASS_MEASURES, len(classes)),
        "estimate": levels.mean,
        "low": low,
        "high": high,
        "change": changes.mean,
        "change_low": (changes.mean - changes.margin).clip(-1, 1),
        "change_high": (changes.mean + changes.margin).clip(-1, 1),
        "support": np.tile(support, len(CLASS_MEASURES)),
        "seeds": len(runs),
        "over": units_behind(len(runs), n_rows, is_one_draw=is_one_draw),
    }


def _wilson_interval(shares: Uncertainty, n_counted: Integers) -> tuple[Floats, Floats]:
    """Return Wilson's interval for as many independent rows as would give each share its margin.

    Unlike the mean plus or minus the margin, it holds near 0 and 1. At 0 and 1 themselves, the rows
    are those that were counted.
    """
    share, spread = shares.mean, shares.mean * (1 - shares.mean)
    with np.errstate(divide="ignore", invalid="ignore"):
        # This is z^2 / n in Wilson's formula.
        pull = np.where(
            spread > 0, shares.margin**2 / spread, ndtri(UPPER_QUANTILE) ** 2 / n_counted
        )
        centre = (share + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    return (centre - margin).clip(0, share), (centre + margin).clip(share, 1)
