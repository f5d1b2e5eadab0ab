"""The curves and signals of chosen fits, from the stores' large tables.

The tables `iterations`, `ca` and `measures` may not fit in memory, so they are read part by part.
Throughout, `fits` has a row for each outcome, with its `fit_id`, the number of the `store` to read it
from, and the last of its `iterations` to read. A fit may have several rows, in the order that `Spans`
describes, and one pass over a table serves them all.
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
from cotrain_analysis.sweeps.spans import Spans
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
        curves: For each metric, "disagreement", "n_labelled" and "ca", the value at each point.
        spans: Which of those points each row covers.
    """

    signals: pd.DataFrame
    label_free: list[str]
    by_thresholds: dict[ThresholdPair, StoredCA]
    curves: dict[str, Floats]
    spans: Spans

    def at_iteration_zero(self, name: str) -> Floats:
        """Return the first value of every fit's curve."""
        values: Floats = self.curves[name][self.spans.starts]
        return values

    def at_last_iteration(self, name: str) -> Floats:
        """Return the last value of every fit's curve."""
        values: Floats = self.curves[name][self.spans.starts + self.spans.last_iterations]
        return values

    def curve_matrix(self, name: str, positions: np.ndarray, length: int) -> Floats:
        """Return some fits' curves as [fit, iteration]. A fit that ended early keeps its last value."""
        iterations = np.minimum(np.arange(length), self.spans.last_iterations[positions, None])
        matrix: Floats = self.curves[name][self.spans.starts[positions, None] + iterations]
        return matrix


def read_details(stores: Sequence[Results], fits: pd.DataFrame, metric: str) -> FitDetails:
    """Return the details of `fits`, which also has the `THRESHOLD_COLUMNS` to read each at."""
    spans = Spans(fits)
    curves, disagreement = _read_iterations(stores, fits, spans, metric)
    ca = _read_ca(stores, fits, spans)
    measures, label_free = _read_measures(stores, fits, spans)
    signals = pd.concat([ca.signals, disagreement, measures], axis=1).assign(is_alone=ca.is_alone)
    return FitDetails(signals, label_free, ca.by_thresholds, {**curves, "ca": ca.curves}, spans)


def _read_iterations(
    stores: Sequence[Results], fits: pd.DataFrame, spans: Spans, metric: str
) -> tuple[dict[str, Floats], pd.DataFrame]:
    """Return the curves of the `iterations` table, and the means of disagreement in each window."""
    names = [*METRICS, "disagreement", "n_labelled"]
    curves: dict[str, Floats] = {}
    for name in names:
        is_only_drawn = name in METRICS and name != metric
        curves[name] = np.full(spans.n_points, np.nan, np.float32 if is_only_drawn else np.float64)
    disagreement = WindowMeans(spans, ["disagreement"])
    for rows in _read_rows(stores, fits, spans, "iterations", ["fit_id", "iteration", *names]):
        points = spans.starts[rows.position] + rows.iteration.to_numpy()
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


def _read_ca(stores: Sequence[Results], fits: pd.DataFrame, spans: Spans) -> _CADetails:
    """Return CA and its relatives on the test rows, averaged over the pairs of members."""
    main_thresholds = fits[CONFIDENCE_THRESHOLDS].fillna(NO_THRESHOLD).to_numpy(dtype=float)
    store_numbers = fits.store.to_numpy()
    signals = WindowMeans(spans, COUNTED_SIGNALS)
    is_alone = np.zeros(len(spans.fit_ids), dtype=bool)
    curve_sums, curve_counts = np.zeros(spans.n_points), np.zeros(spans.n_points, dtype=np.int32)
    by_thresholds: dict[ThresholdPair, StoredCA] = {}

    # Another store may hold the same fit at other thresholds, so every store is read for all fits.
    for store_number, store in enumerate(stores):
        at_pairs = _CAAtPairs(spans, main_thresholds)
        is_on_test = pc.field("measured_on") == "test"
        for rows in _read_rows([store], fits.assign(store=0), spans, "ca", condition=is_on_test):
            positions = rows.position.to_numpy()
            has_one_member = rows.member_1.to_numpy() == rows.member_2.to_numpy()
            is_alone[spans.fit[positions[has_one_member]]] = True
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
            points = (spans.starts[main.position] + main.iteration.to_numpy())[~np.isnan(ca)]
            np.add.at(curve_sums, points, ca[~np.isnan(ca)])
            np.add.at(curve_counts, points, np.int32(1))
        at_pairs.merge_into(by_thresholds)

    with np.errstate(invalid="ignore"):
        curves = curve_sums / curve_counts
    on_other_scales = [_on_other_scale(by_thresholds, fits, scale) for scale in OTHER_SCALES]
    table = pd.concat([signals.table(), *on_other_scales], axis=1)
    return _CADetails(table, is_alone[spans.fit], by_thresholds, curves)


class _CAAtPairs:
    """CA's means at each pair of thresholds, added up from the parts of one store."""

    def __init__(self, spans: Spans, main_thresholds: Floats) -> None:
        self._spans = spans
        self._main_thresholds = main_thresholds
        self._means: dict[ThresholdPair, WindowMeans] = {}
        self._last_stored: dict[ThresholdPair, np.ndarray] = {}  # an iteration for each fit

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
            self._means[pair] = WindowMeans(self._spans, ["ca"])
            self._last_stored[pair] = np.full(len(self._spans.fit_ids), -1, iterations.dtype)
        self._means[pair].add(positions, iterations, ca)
        np.maximum.at(self._last_stored[pair], self._spans.fit[positions], iterations)

    def merge_into(self, by_thresholds: dict[ThresholdPair, StoredCA]) -> None:
        """Enter the fits that have a pair up to their last iteration, and not only for a shorter k."""
        for pair, last_stored in self._last_stored.items():
            is_stored = last_stored[self._spans.fit] >= self._spans.last_iterations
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


def _read_measures(
    stores: Sequence[Results], fits: pd.DataFrame, spans: Spans
) -> tuple[pd.DataFrame, list[str]]:
    """Return each stored measure's means in each window, and the measures that need no labels.

    Only a measure's highest version and latest source count. One that is taken only at iteration 0
    has only the window `start`.
    """
    keys = ["measure", "measure_params", "measure_version", "measured_on", "needs_labels"]
    sums: dict[Any, WindowMeans] = {}
    taken_later = set()
    for rows in _read_rows(stores, fits, spans, "measures", condition=~IS_FORECAST_SIGNAL):
        for key, group in rows.groupby(keys):
            if key not in sums:
                sums[key] = WindowMeans(spans, ["value"])
            sums[key].add(*_positions_and_iterations(group), group[["value"]].to_numpy(float))
            if group.iteration.any() or not spans.last_iterations.any():
                taken_later.add(key)
    if not sums:
        return pd.DataFrame(index=range(len(fits))), []
    measures = pd.DataFrame(list(sums), columns=keys).assign(
        sums=list(sums.values()), is_taken_later=[key in taken_later for key in sums]
    )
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
        if measure.is_taken_later or window == "start"
    }
    table = pd.DataFrame(columns, index=range(len(fits)))
    return table, sorted(set(measures.name[~measures.needs_labels]))


def has_old_forecast_signals(store: Results) -> bool:
    """Return True if the store has signals of the forecast, but only of version 1, without `change`."""
    has_any = False
    for piece in store.read_in_pieces("measures", ["measure"]):
        names = piece.filter(IS_FORECAST_SIGNAL)["measure"].unique().to_pylist()
        if "change" in names:
            return False
        has_any |= bool(names)
    return has_any


def read_forecast_signals(stores: Sequence[Results], fits: pd.DataFrame) -> pd.DataFrame:
    """Return the forecast's signals at the end of each fit, under their stored names.

    The table has the index of `fits`, but lacks the fits for which none are stored.
    """
    columns = ["fit_id", "iteration", "measure", "measure_version", "value"]
    spans = Spans(fits)
    final_rows = [
        rows[rows.iteration == spans.last_iterations[rows.position]]
        for rows in _read_rows(stores, fits, spans, "measures", columns, IS_FORECAST_SIGNAL)
    ]
    if not final_rows:
        return pd.DataFrame(index=fits.index[:0])
    rows = pd.concat(final_rows)
    rows = rows[rows.measure_version == rows.measure_version.max()]
    table = rows.pivot(index="position", columns="measure", values="value")
    # Once U is empty, several values of k end at the same iteration, and share its signals.
    positions = spans.first_spanning(spans.fit, spans.last_iterations)
    has_signals = np.isin(positions, table.index)
    return table.loc[positions[has_signals]].set_axis(fits.index[has_signals])


def _read_rows(
    stores: Sequence[Results],
    fits: pd.DataFrame,
    spans: Spans,
    table: str,
    columns: list[str] | None = None,
    condition: pc.Expression | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield a table's rows for `fits` in chunks, with a `position` in place of each fit's id.

    The position is that of the fit's shortest outcome that spans the row's iteration.
    """
    store_numbers = fits.store.to_numpy()[spans.longest]
    last_iterations = spans.last_iterations[spans.longest]
    for store_number, store in enumerate(stores):
        for chunk in _in_chunks(store.read_in_pieces(table, columns)):
            if condition is not None:
                chunk = chunk.filter(condition)
            if table == "measures" and not len(chunk):
                continue
            if table == "ca":
                # Its condition has fixed this column, and strings are slow to convert.
                chunk = chunk.drop_columns("measured_on")

            # Each distinct id is looked up once. One that is not in `fits` gets the number -1.
            encoded_ids = chunk["fit_id"].combine_chunks().dictionary_encode()
            distinct_numbers = spans.fit_ids.get_indexer(encoded_ids.dictionary.to_pylist())
            numbers = distinct_numbers[encoded_ids.indices.to_numpy()]
            iterations = chunk["iteration"].to_numpy()

            kept = np.flatnonzero(numbers >= 0)
            kept = kept[store_numbers[numbers[kept]] == store_number]
            kept = kept[iterations[kept] <= last_iterations[numbers[kept]]]
            rows = chunk.drop_columns("fit_id").take(kept).to_pandas()
            yield rows.assign(position=spans.first_spanning(numbers[kept], iterations[kept]))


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
