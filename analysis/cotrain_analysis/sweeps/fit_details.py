"""The curves and signals of chosen fits, from the stores' large tables.

The tables `iterations`, `ca` and `measures` may not fit in memory, so they are read part by part.
Throughout, `fits` has a row for each fit, with its `fit_id`, the number of the `store` to read it
from, and the last of its `iterations` to read. A fit's *position* is its row's number in `fits`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cotrain_analysis.forecast.inputs import STORED_SIGNALS
from cotrain_analysis.intervals import Floats
from cotrain_analysis.sweeps.settings import names_with_params
from cotrain_analysis.sweeps.signals import (
    COUNTED_SIGNALS,
    WINDOWS,
    WindowMeans,
    signals_from_counts,
)
from cotrain_analysis.sweeps.stale_runs import is_from_edited_code
from cotrain_analysis.sweeps.threshold_pairs import StoredCA, ThresholdPair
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
        by_thresholds: The fits' CA at every stored pair of thresholds. Where a fit's members give
            both posteriors and margins, one pair varies and the other is the fit's own.
        curves: For each metric, "disagreement" and "ca", the curves of all fits, end to end.
        starts: Where each fit's curve begins in those arrays, and last where they end.
    """

    signals: pd.DataFrame
    label_free: list[str]
    by_thresholds: dict[ThresholdPair, StoredCA]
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
    disagreement = WindowMeans(len(fits), ["disagreement"])
    for rows in _read_rows(stores, fits, "iterations", ["fit_id", "iteration", *names]):
        points = starts[rows.position] + rows.iteration.to_numpy()
        for name in names:
            curves[name][points] = rows[name]
        disagreement.add(*_positions_and_iterations(rows), rows[["disagreement"]].to_numpy(float))
    return curves, disagreement.table()


class _CADetails(NamedTuple):
    """The parts of `FitDetails` that come from the `ca` table."""

    signals: pd.DataFrame
    is_alone: np.ndarray
    by_thresholds: dict[ThresholdPair, StoredCA]
    curves: Floats


def _read_ca(stores: Sequence[Results], fits: pd.DataFrame, starts: np.ndarray) -> _CADetails:
    """Return CA and its relatives on the test rows, averaged over the pairs of members."""
    main_thresholds = fits[CONFIDENCE_THRESHOLDS].fillna(NO_THRESHOLD).to_numpy(dtype=float)
    store_numbers = fits.store.to_numpy()
    signals = WindowMeans(len(fits), COUNTED_SIGNALS)
    is_alone = np.zeros(len(fits), dtype=bool)
    curve_sums, curve_counts = np.zeros(starts[-1]), np.zeros(starts[-1], dtype=np.int32)
    by_thresholds: dict[ThresholdPair, StoredCA] = {}

    # Another store may hold the same fit at other thresholds, so every store is read for all fits.
    for store_number, store in enumerate(stores):
        at_pairs = _CAAtPairs(fits.iterations.to_numpy(), main_thresholds)
        is_on_test = pc.field("measured_on") == "test"
        for rows in _read_rows([store], fits.assign(store=0), "ca", condition=is_on_test):
            positions = rows.position.to_numpy()
            is_alone[positions[rows.member_1.to_numpy() == rows.member_2.to_numpy()]] = True
            rows[CONFIDENCE_THRESHOLDS] = rows[CONFIDENCE_THRESHOLDS].fillna(NO_THRESHOLD)
            at_pairs.add(rows)

            is_main = (rows[CONFIDENCE_THRESHOLDS].to_numpy() == main_thresholds[positions]).all(
                axis=1
            )
            is_main &= (rows.scale == "confidence").to_numpy()
            main = rows[is_main & (store_numbers[positions] == store_number)]
            values = signals_from_counts(main)[list(COUNTED_SIGNALS)].to_numpy(dtype=float)
            signals.add(*_positions_and_iterations(main), values)

            ca = main.ca.to_numpy(dtype=float)
            points = (starts[main.position] + main.iteration.to_numpy())[~np.isnan(ca)]
            np.add.at(curve_sums, points, ca[~np.isnan(ca)])
            np.add.at(curve_counts, points, np.int32(1))
        at_pairs.merge_into(by_thresholds)

    with np.errstate(invalid="ignore"):
        curves = curve_sums / curve_counts
    on_other_scales = [_on_other_scale(by_thresholds, fits, scale) for scale in OTHER_SCALES]
    table = pd.concat([signals.table(), *on_other_scales], axis=1)
    return _CADetails(table, is_alone, by_thresholds, curves)


class _CAAtPairs:
    """CA's means at each pair of thresholds, added up from the parts of one store."""

    def __init__(self, last_iterations: np.ndarray, main_thresholds: Floats) -> None:
        self._last_iterations = last_iterations
        self._main_thresholds = main_thresholds
        self._means: dict[ThresholdPair, WindowMeans] = {}
        self._is_stored: dict[ThresholdPair, np.ndarray] = {}

    def add(self, rows: pd.DataFrame) -> None:
        """Count some rows of the `ca` table."""
        positions, iterations = _positions_and_iterations(rows)
        ca = rows[["ca"]].to_numpy(dtype=float)
        groups: dict[Any, Any] = rows.groupby(["scale", *CONFIDENCE_THRESHOLDS]).indices
        for (scale, *thresholds), numbers in groups.items():
            alpha, margin = thresholds[:2], thresholds[2:]
            # On every other scale, the table keeps its two thresholds in `alpha1` and `alpha2`.
            selections = {ThresholdPair(scale, *alpha): numbers}
            if scale == "confidence":
                is_main = self._main_thresholds[positions[numbers]] == thresholds
                selections = {
                    ThresholdPair("confidence", *alpha): numbers[is_main[:, 2:].all(axis=1)],
                    ThresholdPair("margin", *margin): numbers[is_main[:, :2].all(axis=1)],
                }
            for pair, selected in selections.items():
                if pair.alpha1 != NO_THRESHOLD:
                    self._add_at(pair, positions[selected], iterations[selected], ca[selected])

    def _add_at(
        self, pair: ThresholdPair, positions: np.ndarray, iterations: np.ndarray, ca: Floats
    ) -> None:
        if pair not in self._means:
            self._means[pair] = WindowMeans(len(self._last_iterations), ["ca"])
            self._is_stored[pair] = np.zeros(len(self._last_iterations), dtype=bool)
        self._means[pair].add(positions, iterations, ca)
        self._is_stored[pair][positions[iterations == self._last_iterations[positions]]] = True

    def merge_into(self, by_thresholds: dict[ThresholdPair, StoredCA]) -> None:
        """Enter the fits that have a pair up to their last iteration, and not only for a shorter k."""
        for pair, is_stored in self._is_stored.items():
            means = self._means.pop(pair).means()[0]
            nothing = StoredCA(np.zeros_like(is_stored), np.full_like(means, np.nan))
            stored = by_thresholds.setdefault(pair, nothing)
            stored.is_stored[is_stored] = True
            stored.means[is_stored] = means[is_stored]


def _on_other_scale(
    by_thresholds: dict[ThresholdPair, StoredCA], fits: pd.DataFrame, scale: str
) -> pd.DataFrame:
    """Return each fit's CA at its own thresholds on `scale`, in columns such as `quantile_ca_early`."""
    thresholds = fits[OTHER_SCALES[scale]].to_numpy(dtype=float)
    means = np.full((len(fits), len(WINDOWS)), np.nan)
    for pair, stored in by_thresholds.items():
        if pair.scale == scale:
            has_pair = (thresholds == pair[1:]).all(axis=1)
            means[has_pair] = stored.means[has_pair]
    return pd.DataFrame(means, columns=[f"{scale}_ca_{window}" for window in WINDOWS])


def _positions_and_iterations(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return rows.position.to_numpy(), rows.iteration.to_numpy()


def _read_measures(stores: Sequence[Results], fits: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return each stored measure's means in each window, and the measures that need no labels.

    Only a measure's highest version and latest source count.
    """
    keys = ["measure", "measure_params", "measure_version", "measured_on", "needs_labels"]
    sums: dict[Any, WindowMeans] = {}
    for rows in _read_rows(stores, fits, "measures", condition=~IS_FORECAST_SIGNAL):
        for key, group in rows.groupby(keys):
            if key not in sums:
                sums[key] = WindowMeans(len(fits), ["value"])
            sums[key].add(*_positions_and_iterations(group), group[["value"]].to_numpy(float))
    if not sums:
        return pd.DataFrame(index=range(len(fits))), []
    measures = pd.DataFrame(list(sums), columns=keys).assign(sums=list(sums.values()))
    digests = last_source_digests(store.survey for store in stores)
    measures = measures[~is_from_edited_code(measures, "measure", digests)]
    highest_version = measures.groupby("measure").measure_version.transform("max")
    measures = measures[measures.measure_version == highest_version]

    # A measure that was taken on several sets of rows names the set, unless that is the test set.
    names = names_with_params(measures, "measure")
    has_several_sets = measures.measured_on.groupby(names).transform("nunique") > 1
    names_its_set = has_several_sets & (measures.measured_on != "test")
    measures["name"] = names.mask(names_its_set, names + " on " + measures.measured_on)

    columns = {
        f"{measure.name}_{window}": column
        for measure in measures.sort_values("name").itertuples()
        for window, column in zip(WINDOWS, measure.sums.means()[0].T, strict=True)
    }
    table = pd.DataFrame(columns, index=range(len(fits)))
    return table, sorted(set(measures.name[~measures.needs_labels]))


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
            if table == "ca":
                # Its condition has fixed this column, and strings are slow to convert.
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
