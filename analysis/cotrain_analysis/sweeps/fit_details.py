"""The curves and signals of chosen fits, from the stores' large tables.

The tables `iterations`, `ca` and `measures` may not fit in memory, so they are read part by part.
Throughout, `fits` has a row for each fit, with its `fit_id`, the number of the `store` to read it
from, and the last of its `iterations` to read. A fit's *position* is its row's number in `fits`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cotrain_analysis.forecast.inputs import STORED_SIGNALS
from cotrain_analysis.intervals import Floats
from cotrain_analysis.sweeps.settings import names_with_params
from cotrain_analysis.sweeps.signals import (
    WINDOWS,
    signals_from_counts,
    window_means,
    window_sums,
)
from cotrain_analysis.sweeps.stale_runs import is_from_edited_code
from cotrain_core.common.metrics import METRICS
from cotrain_sweep.store.results import Results
from cotrain_sweep.store.survey import last_source_digests

# The columns of `runs` that hold CA's thresholds: on the confidence scale, and on the other scales
CONFIDENCE_THRESHOLDS = ["alpha1", "alpha2", "margin_alpha1", "margin_alpha2"]
OTHER_SCALES = {
    "quantile": ["quantile_alpha1", "quantile_alpha2"],
    "calibrated": ["calibrated_alpha1", "calibrated_alpha2"],
}
THRESHOLD_COLUMNS = [*CONFIDENCE_THRESHOLDS, *OTHER_SCALES["quantile"], *OTHER_SCALES["calibrated"]]
NO_THRESHOLD = -1.0  # stands for null, which could not be compared or grouped by

ROWS_AT_A_TIME = 200_000
IS_FORECAST_SIGNAL = pc.field("measure").isin(STORED_SIGNALS)


@dataclass(frozen=True, eq=False)
class FitDetails:
    """What the analyses need of each fit beyond its row in `runs`.

    Attributes:
        signals: A row for each fit, with each signal's mean in each window, at the fit's own
            thresholds. `is_alone` marks a single classifier, whose CA is that with itself.
        label_free: The names of the stored measures among the signals that need no labels.
        by_thresholds: CA in each window, for each fit's `position` and every stored pair of
            thresholds.
        curves: For each metric, "disagreement" and "ca", the curves of all fits, end to end.
        starts: Where each fit's curve begins in those arrays, and last where they end.
    """

    signals: pd.DataFrame
    label_free: list[str]
    by_thresholds: pd.DataFrame
    curves: dict[str, Floats]
    starts: np.ndarray

    def at_iteration_zero(self, name: str) -> Floats:
        """Return the first value of every fit's curve."""
        values: Floats = self.curves[name][self.starts[:-1]]
        return values

    def curve_matrix(self, name: str, positions: np.ndarray, length: int) -> Floats:
        """Return some fits' curves as [fit, iteration]. A fit that ended early keeps its last value."""
        last_iterations = np.diff(self.starts)[positions, None] - 1
        iterations = np.minimum(np.arange(length), last_iterations)
        matrix: Floats = self.curves[name][self.starts[positions, None] + iterations]
        return matrix


def read_details(stores: Sequence[Results], fits: pd.DataFrame, metric: str) -> FitDetails:
    """Return the details of `fits`, which also has the `THRESHOLD_COLUMNS` to read each at."""
    starts = np.concatenate([[0], np.cumsum(fits.iterations.to_numpy() + 1)])
    curves, disagreement = _read_iterations(stores, fits, starts, metric)
    ca = _read_ca(stores, fits, starts)
    measures, label_free = _read_measures(stores, fits)
    signals = pd.concat([ca.signals, disagreement, measures], axis=1).assign(is_alone=ca.is_alone)
    return FitDetails(signals, label_free, ca.by_thresholds, {**curves, "ca": ca.curves}, starts)


def _read_iterations(
    stores: Sequence[Results], fits: pd.DataFrame, starts: np.ndarray, metric: str
) -> tuple[dict[str, Floats], pd.DataFrame]:
    """Return the curves of the metrics and of disagreement, and the latter's means in each window."""
    names = [*METRICS, "disagreement"]
    curves: dict[str, Floats] = {}
    for name in names:
        is_analysed = name in (metric, "disagreement")  # the others are only drawn
        curves[name] = np.full(starts[-1], np.nan, np.float64 if is_analysed else np.float32)
    sums = []
    for rows in _read_rows(stores, fits, "iterations", ["fit_id", "iteration", *names]):
        points = starts[rows.position] + rows.iteration.to_numpy()
        for name in names:
            curves[name][points] = rows[name]
        sums.append(window_sums(rows[["disagreement"]], rows.iteration, [rows.position]))
    return curves, window_means(sums).reindex(range(len(fits)))


class _CADetails(NamedTuple):
    """The parts of `FitDetails` that come from the `ca` table."""

    signals: pd.DataFrame
    is_alone: np.ndarray
    by_thresholds: pd.DataFrame
    curves: Floats


def _read_ca(stores: Sequence[Results], fits: pd.DataFrame, starts: np.ndarray) -> _CADetails:
    """Return CA and its relatives on the test rows, averaged over the pairs of members."""
    thresholds = {
        scale: fits[columns].fillna(NO_THRESHOLD).to_numpy()
        for scale, columns in {"confidence": CONFIDENCE_THRESHOLDS, **OTHER_SCALES}.items()
    }
    sums_by_scale: dict[str, list[pd.DataFrame]] = {scale: [] for scale in thresholds}
    sums_by_thresholds = []
    is_alone = np.zeros(len(fits), dtype=bool)
    curves = np.full(starts[-1], np.nan)

    for rows in _read_rows(stores, fits, "ca", condition=pc.field("measured_on") == "test"):
        is_alone[rows.position[rows.member_1 == rows.member_2]] = True
        rows[CONFIDENCE_THRESHOLDS] = rows[CONFIDENCE_THRESHOLDS].fillna(NO_THRESHOLD)

        chosen = _at_thresholds(rows, "confidence", thresholds["confidence"])
        sums_by_scale["confidence"].append(
            window_sums(signals_from_counts(chosen), chosen.iteration, [chosen.position])
        )
        points = starts[chosen.position] + chosen.iteration.to_numpy()
        mean_over_pairs = chosen.ca.groupby(points).mean()
        curves[mean_over_pairs.index] = mean_over_pairs

        for scale in OTHER_SCALES:
            chosen, sums = _at_thresholds(rows, scale, thresholds[scale]), sums_by_scale[scale]
            if len(chosen) or not sums:  # one empty table is needed, for the names of its columns
                ca = chosen[["ca"]].add_prefix(f"{scale}_")
                sums.append(window_sums(ca, chosen.iteration, [chosen.position]))

        chosen = rows[(rows.scale == "confidence") & (rows.alpha1 != NO_THRESHOLD)]
        keys = [chosen.position, chosen.alpha1, chosen.alpha2]
        sums_by_thresholds.append(window_sums(chosen[["ca"]], chosen.iteration, keys))

    means = [window_means(sums).reindex(range(len(fits))) for sums in sums_by_scale.values()]
    by_thresholds = window_means(sums_by_thresholds).reset_index()
    return _CADetails(pd.concat(means, axis=1), is_alone, by_thresholds, curves)


def _at_thresholds(ca: pd.DataFrame, scale: str, thresholds: Floats) -> pd.DataFrame:
    """Return the rows of `ca` that are on `scale`, at their fit's `thresholds` [fit, threshold]."""
    # On every scale but confidence, the table keeps its two thresholds in `alpha1` and `alpha2`.
    columns = CONFIDENCE_THRESHOLDS if scale == "confidence" else ["alpha1", "alpha2"]
    matches = (ca[columns].to_numpy() == thresholds[ca.position]).all(axis=1)
    return ca[matches & (ca.scale == scale)]


def _read_measures(stores: Sequence[Results], fits: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return each stored measure's means in each window, and the measures that need no labels.

    Only a measure's highest version and latest source count.
    """
    keys = [
        "measure", "measure_params", "measure_version", "measured_on", "needs_labels", "position",
    ]  # fmt: skip
    sums = [
        window_sums(rows[["value"]], rows.iteration, [rows[key] for key in keys])
        for rows in _read_rows(stores, fits, "measures", condition=~IS_FORECAST_SIGNAL)
        if len(rows)
    ]
    if not sums:
        return pd.DataFrame(index=range(len(fits))), []
    means = window_means(sums).reset_index()
    digests = last_source_digests(store.survey for store in stores)
    means = means[~is_from_edited_code(means, "measure", digests)]
    highest_version = means.groupby("measure").measure_version.transform("max")
    means = means[means.measure_version == highest_version]

    # A measure that was taken on several sets of rows names the set, unless that is the test set.
    names = names_with_params(means, "measure")
    has_several_sets = means.measured_on.groupby(names).transform("nunique") > 1
    names_its_set = has_several_sets & (means.measured_on != "test")
    means["name"] = names.mask(names_its_set, names + " on " + means.measured_on)

    value_columns = [f"value_{window}" for window in WINDOWS]
    table = means.pivot(index="position", columns="name", values=value_columns)
    table.columns = [name + column.removeprefix("value") for column, name in table.columns]
    return table.reindex(range(len(fits))), sorted(set(means.name[~means.needs_labels]))


def read_forecast_signals(stores: Sequence[Results], fits: pd.DataFrame) -> pd.DataFrame:
    """Return the forecast's signals at the end of each fit, under their stored names.

    The table has the index of `fits`, but lacks the fits for which none are stored.
    """
    columns = ["fit_id", "iteration", "measure", "measure_version", "value"]
    last_iterations = fits.iterations.to_numpy()
    final_rows = [
        rows[rows.iteration == last_iterations[rows.position]]
        for rows in _read_rows(stores, fits, "measures", columns, IS_FORECAST_SIGNAL)
    ]
    if not final_rows:
        return pd.DataFrame(index=fits.index[:0])
    rows = pd.concat(final_rows)
    rows = rows[rows.measure_version == rows.measure_version.max()]
    table = rows.pivot(index="position", columns="measure", values="value")
    return table.set_axis(fits.index[table.index])


def _read_rows(
    stores: Sequence[Results],
    fits: pd.DataFrame,
    table: str,
    columns: list[str] | None = None,
    condition: pc.Expression | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield a table's rows for `fits` in chunks, with each fit's `position` in place of its id."""
    fit_ids = pd.Index(fits.fit_id)
    store_numbers, last_iterations = fits.store.to_numpy(), fits.iterations.to_numpy()
    for store_number, store in enumerate(stores):
        for chunk in _in_chunks(store.read_in_pieces(table, columns)):
            if condition is not None:
                chunk = chunk.filter(condition)
            if table == "measures" and not len(chunk):
                continue
            if (
                table == "ca"
            ):  # its condition has fixed this column, and strings are slow to convert
                chunk = chunk.drop_columns("measured_on")

            # Each distinct id is looked up once. One that is not in `fits` gets the position -1.
            encoded_ids = chunk["fit_id"].combine_chunks().dictionary_encode()
            distinct_positions = fit_ids.get_indexer(encoded_ids.dictionary.to_pylist())
            positions = distinct_positions[encoded_ids.indices.to_numpy()]

            kept = np.flatnonzero(positions >= 0)
            kept = kept[store_numbers[positions[kept]] == store_number]
            kept = kept[chunk["iteration"].to_numpy()[kept] <= last_iterations[positions[kept]]]
            rows = chunk.drop_columns("fit_id").take(kept).to_pandas()
            yield rows.assign(position=positions[kept])


def _in_chunks(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Yield the parts with small ones joined, since pandas has a fixed cost for each table."""
    waiting: list[pa.Table] = []
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting)) >= ROWS_AT_A_TIME:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)
