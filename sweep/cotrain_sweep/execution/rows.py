"""Turns the measurements of fits into the rows that the store lacks.

A fit that is repeated, say for a longer k, is measured from its start again. Only the iterations after
the stored ones become rows. The large tables are gathered as one *piece* per fit, and their columns
are built from all the pieces at once, because a loop over their rows would take longer than the fits.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cotrain_core.algorithms.base import NO_CHANGE
from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.measuring import CA_SETS, Measured
from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.ca import COUNTS, CollaborativeAbility, Thresholds
from cotrain_core.methods import axes
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.components import NamedComponent
from cotrain_core.methods.method import Method
from cotrain_sweep.execution.fitter import (
    FitResult,
    Quality,
    ca_thresholds,
    largest_class_share,
    last_ca_iterations,
)
from cotrain_sweep.plan.fits import (
    FORECAST,
    VIEW_QUALITY,
    Fit,
    fit_id,
    fit_identity,
    run_id,
    version_suffix,
)
from cotrain_sweep.store import schema
from cotrain_sweep.store.list_columns import class_name_lists
from cotrain_sweep.store.part_files import StorePart, encode_results
from cotrain_sweep.store.stored_fits import StoredFit

NO_THRESHOLDS = (None, None)
JOINT_COUNTS = slice(COUNTS.index("n_cc"), COUNTS.index("n_uu") + 1)  # n_cc, n_cu, n_uc and n_uu


class _IterationsPiece(NamedTuple):
    fit_id: str
    first_iteration: int
    curves: dict[str, Any]  # by column: [iteration]


class _CaPiece(NamedTuple):
    fit_id: str
    first_iteration: int
    measured_on: str
    thresholds: Thresholds
    pairs: Ints  # [pair, 2]: the members, from 0
    counts: Ints  # [iteration, pair, COUNTS]


class _MeasuresPiece(NamedTuple):
    fit_id: str
    first_iteration: int
    description: tuple[Any, ...]  # the cells from `measure` to `needs_labels`
    values: Any  # [iteration]


class _PredictionsPiece(NamedTuple):
    fit_id: str
    k: int | None
    predicted: Any  # [test row]: positions in the corpus's classes


class PartBuilder:
    """Gathers the rows of a batch's fits on one corpus, and encodes them as a part of the store.

    Attributes:
        n_detail_rows: About how many rows it has for `iterations`, `ca` and `measures`.
        n_predictions: How many predicted classes it has for `predictions`.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.n_detail_rows = 0
        self.n_predictions = 0
        self._corpus = corpus
        self._runs: list[dict[str, Any]] = []
        self._baselines: list[dict[str, Any]] = []
        self._iterations: list[_IterationsPiece] = []
        self._ca: list[_CaPiece] = []
        self._measures: list[_MeasuresPiece] = []
        self._predictions: list[_PredictionsPiece] = []
        self._fits: dict[str, StoredFit] = {}
        self._builds_on: set[str] = set()

    def add(self, fit: Fit, result: FitResult, seconds: float) -> None:
        """Add the rows of a fit that took `seconds`."""
        measured, work = result.measured, fit.work
        counts = dict(zip(last_ca_iterations(work.readings), measured.counts, strict=True))
        self._add_runs(fit, result, counts, seconds)
        self._add_iterations(fit, measured)
        self._add_ca(fit, measured.pairs, counts)
        self._add_measures(fit, measured, result.signals)
        self._add_quality(fit, result.quality)
        self._add_predictions(fit, measured)
        roles = self._add_baselines(fit, result.n_views)
        last_iterations = tuple((named.identity, last) for named, last in work.measures.items())
        self._fits[fit.id] = StoredFit(
            work.readings, roles, last_iterations, frozenset(work.predictions)
        )
        self._builds_on.update(fit.stored.parts)

    def build(self) -> StorePart | None:
        """Return the encoded rows, or None if no fit was added."""
        if not self._fits:
            return None
        tables = {
            "runs": table_from_rows(self._runs, schema.RUNS),
            "iterations": _iterations_table(self._iterations),
            "ca": _ca_table(self._ca),
            "baselines": table_from_rows(self._baselines, schema.BASELINES),
            "measures": _measures_table(self._measures),
            "predictions": _predictions_table(self._predictions, self._corpus.classes),
        }
        return encode_results(tables, self._fits, self._builds_on)

    def _add_runs(
        self, fit: Fit, result: FitResult, counts: dict[Thresholds, Ints], seconds: float
    ) -> None:
        settings = setting_cells(fit, self._corpus)
        for reading in fit.work.readings:
            self._runs.append(
                {
                    "run_id": run_id(fit.id, reading),
                    **settings,
                    **_reading_cells(reading),
                    **_final_cells(reading, result.measured, counts),
                    "majority_share": result.majority_share,
                    "test_classes": result.test_classes,
                    "seconds": seconds,
                }
            )

    def _add_iterations(self, fit: Fit, measured: Measured) -> None:
        first = max((reading.k or 0 for reading in fit.stored.readings), default=-1) + 1
        curves = {column: curve[first:] for column, curve in measured.curves.items()}
        self._iterations.append(_IterationsPiece(fit.id, first, curves))
        self.n_detail_rows += measured.n_rounds + 1

    def _add_ca(self, fit: Fit, pairs: Ints, counts: dict[Thresholds, Ints]) -> None:
        """`counts` has an array [CA_SETS, iteration, pair, COUNTS] for each of the thresholds."""
        last_stored = last_ca_iterations(fit.stored.readings)
        for thresholds, last in last_ca_iterations(fit.work.readings).items():
            first = last_stored.get(thresholds, -1) + 1
            by_set = counts[thresholds][:, first : last + 1]
            for measured_on, new_counts in zip(CA_SETS, by_set, strict=True):
                self._ca.append(_CaPiece(fit.id, first, measured_on, thresholds, pairs, new_counts))
                self.n_detail_rows += len(new_counts) * len(pairs)

    def _add_measures(self, fit: Fit, measured: Measured, signals: dict[str, Floats]) -> None:
        for named, by_set in zip(fit.work.score_measures, measured.values, strict=True):
            needs_labels = named.component.needs_labels
            for measured_on, values in by_set.items():
                description = named.name, named.params, named.version, measured_on, needs_labels
                self._add_measure(fit, named, description, values)
        for name, signal in signals.items():
            description = name, FORECAST.params, FORECAST.version, "unlabelled", False
            self._add_measure(fit, FORECAST, description, signal)

    def _add_quality(self, fit: Fit, quality: Quality) -> None:
        named = VIEW_QUALITY
        groups = (quality.estimated, "unlabelled", False), (quality.true, "test", True)
        for values, measured_on, needs_labels in groups:
            for name, value in values.items():
                description = name, named.params, named.version, measured_on, needs_labels
                self._add_measure(fit, named, description, [value])

    def _add_measure(
        self, fit: Fit, named: NamedComponent[Any], description: tuple[Any, ...], values: Any
    ) -> None:
        first = dict(fit.stored.measures).get(named.identity, -1) + 1
        new_values = values[first : fit.work.measures[named] + 1]
        self._measures.append(_MeasuresPiece(fit.id, first, description, new_values))
        self.n_detail_rows += len(new_values)

    def _add_predictions(self, fit: Fit, measured: Measured) -> None:
        for k in fit.work.predictions:
            predicted = measured.predictions[min(k or 0, measured.n_rounds)]
            self._predictions.append(_PredictionsPiece(fit.id, k, predicted))
            self.n_predictions += len(predicted)

    def _add_baselines(self, fit: Fit, n_views: int) -> frozenset[tuple[Reading, str]]:
        """Pair the fit's runs with their baselines, and return the roles that are now dealt with."""
        roles = set()
        for pairing in fit.work.pairings:
            reading, role, baseline, baseline_reading, needed_views = pairing
            if needed_views not in (None, n_views):
                # This baseline picks other numbers of rows than the run. That is recorded too, or
                # every later sweep would repeat the fit to find it out.
                roles.add(pairing.mismatch_record)
                continue
            baseline_fit = fit_id(fit.partition.id, fit_identity(baseline, fit.partition.sizes))
            self._baselines.append(
                {
                    "run_id": run_id(fit.id, reading),
                    "role": role,
                    "baseline_run_id": run_id(baseline_fit, baseline_reading),
                }
            )
            roles.add((reading, role))
        return frozenset(roles)


def setting_cells(fit: Fit, corpus: Corpus) -> dict[str, Any]:
    """Return a fit's values of `fit_id` and of `schema.SETTING_COLUMNS`, by column."""
    return {
        "fit_id": fit.id,
        "partition_id": fit.partition.id,
        "corpus_id": corpus.id,
        "dataset": corpus.name,
        "origin": corpus.origin,
        "n_classes": len(corpus.classes),
        "seed": fit.partition.seed,
        **fit.partition.sizes.point,
        **_method_cells(fit.method, version_suffix(fit.method, fit.partition.sizes)),
        "views": corpus.views_label(fit.method.views),
    }


@lru_cache(maxsize=4096)
def _method_cells(method: Method, suffix: str) -> dict[str, Any]:
    components = (method.algorithm, method.split, method.learner)
    version = ".".join(str(named.version if named else 0) for named in components)
    return {**axes.cells(method.point), "method_version": version + suffix}


@lru_cache(maxsize=4096)
def _reading_cells(reading: Reading) -> dict[str, Any]:
    return axes.cells(reading._asdict())


def _final_cells(
    reading: Reading, measured: Measured, counts: dict[Thresholds, Ints]
) -> dict[str, Any]:
    """Return the cells of `runs` that describe a run's last iteration."""
    last = min(reading.k or 0, measured.n_rounds)
    cells = {column: curve[last].item() for column, curve in measured.curves.items()}
    cells["iterations"] = last
    cells["largest_class_share"] = largest_class_share(measured.predictions[last])
    cells["stop_reason"] = _stop_reason(reading, measured, last)
    if reading.k is not None:
        cells["ca"] = _mean_ca(counts[ca_thresholds(reading)[0]][CA_SETS.index("test"), last])
    return cells


def _stop_reason(reading: Reading, measured: Measured, last: int) -> str:
    if reading.k is None:
        return "no-rounds"
    if last == measured.n_rounds and measured.stop_reason:
        return measured.stop_reason
    return "k" if last == reading.k else NO_CHANGE


def _mean_ca(counts: Ints) -> float | None:
    """Return the mean CA of the pairs of members for which it is defined, from [pair, COUNTS]."""
    by_pair = [
        (n_cu + n_uc) / (n_cc + n_cu + n_uc + n_uu)
        for n_cc, n_cu, n_uc, n_uu in counts[:, JOINT_COUNTS].tolist()
        if n_cc + n_cu + n_uc + n_uu
    ]
    return sum(by_pair) / len(by_pair) if by_pair else None


def table_from_rows(rows: Sequence[dict[str, Any]], columns: pa.Schema) -> pa.Table:
    """Return the rows as a table with this schema. A cell that is missing or NaN becomes null."""
    arrays = [
        pa.array([row.get(name) for row in rows], data_type, from_pandas=True)
        for name, data_type in zip(columns.names, columns.types, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=columns)


def _iterations_table(pieces: Sequence[_IterationsPiece]) -> pa.Table:
    lengths = [len(piece.curves["accuracy"]) for piece in pieces]
    piece_of_row, offset = _lay_end_to_end(lengths)
    columns = {
        "fit_id": _text_column([piece.fit_id for piece in pieces], piece_of_row),
        "iteration": _first_iterations(pieces)[piece_of_row] + offset,
    }
    for column in schema.ITERATIONS:
        name = column.name
        if name in columns:
            continue
        if not any(name in piece.curves for piece in pieces):
            columns[name] = pa.nulls(len(piece_of_row), column.type)
            continue
        curves = [
            piece.curves[name] if name in piece.curves else np.full(length, np.nan)
            for piece, length in zip(pieces, lengths, strict=True)
        ]
        columns[name] = _nan_as_null(np.concatenate(curves)).cast(column.type)
    return pa.table(columns)


def _measures_table(pieces: Sequence[_MeasuresPiece]) -> pa.Table:
    if not pieces:
        return schema.MEASURES.empty_table()
    piece_of_row, offset = _lay_end_to_end([len(piece.values) for piece in pieces])
    description_columns = zip(*(piece.description for piece in pieces), strict=True)
    columns = [
        pa.array([piece.fit_id for piece in pieces]).take(piece_of_row),
        _first_iterations(pieces)[piece_of_row] + offset,
        *(pa.array(cells).take(piece_of_row) for cells in description_columns),
        _nan_as_null(np.concatenate([piece.values for piece in pieces])),
    ]
    return pa.table(columns, schema=schema.MEASURES)


def _predictions_table(pieces: Sequence[_PredictionsPiece], classes: Sequence[str]) -> pa.Table:
    if not pieces:
        return schema.PREDICTIONS.empty_table()
    fit_ids, ks, predicted = zip(*pieces, strict=True)
    columns = [pa.array(fit_ids), pa.array(ks, schema.COUNT), class_name_lists(predicted, classes)]
    return pa.table(columns, names=schema.PREDICTIONS.names)


def _ca_table(pieces: Sequence[_CaPiece]) -> pa.Table:
    if not pieces:
        return schema.CA.empty_table()
    # A piece has a row for each iteration and, within that, for each pair of members.
    piece_of_row, offset = _lay_end_to_end(
        [len(piece.counts) * len(piece.pairs) for piece in pieces]
    )
    n_pairs = np.array([len(piece.pairs) for piece in pieces], dtype=np.int32)
    iteration_in_piece, pair_in_piece = np.divmod(offset, n_pairs[piece_of_row])

    all_pairs = np.concatenate([piece.pairs for piece in pieces], dtype=np.int32)
    first_pair_of_piece = np.cumsum(n_pairs, dtype=np.int32) - n_pairs
    pair_of_row = first_pair_of_piece[piece_of_row] + pair_in_piece
    first_members, second_members = all_pairs.T + np.int32(1)  # The table counts members from 1.

    thresholds = [piece.thresholds for piece in pieces]
    alphas = [
        (*(levels.alpha or NO_THRESHOLDS), *(levels.margin_alpha or NO_THRESHOLDS))
        for levels in thresholds
    ]
    counts = np.concatenate(  # [COUNTS, row]
        [piece.counts.reshape(-1, len(COUNTS)).T for piece in pieces], axis=1, dtype=np.int32
    )
    columns = [
        _text_column([piece.fit_id for piece in pieces], piece_of_row),
        _first_iterations(pieces)[piece_of_row] + iteration_in_piece,
        first_members[pair_of_row],
        second_members[pair_of_row],
        _text_column([piece.measured_on for piece in pieces], piece_of_row),
        _text_column([levels.scale for levels in thresholds], piece_of_row),
        *(pa.array(cells, pa.float64()).take(piece_of_row) for cells in zip(*alphas, strict=True)),
        *counts,
        _nan_as_null(CollaborativeAbility(*counts).ca),
    ]
    return pa.table(columns, names=schema.CA.names)


def _lay_end_to_end(lengths: list[int]) -> tuple[Any, Any]:
    """Return each row's piece, and its offset in that piece, for pieces of these lengths.

    For the lengths [2, 3], those are [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2].
    """
    piece_of_row = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    starts = np.cumsum([0, *lengths[:-1]], dtype=np.int32)
    return piece_of_row, np.arange(len(piece_of_row), dtype=np.int32) - np.repeat(starts, lengths)


def _first_iterations(pieces: Sequence[_IterationsPiece | _CaPiece | _MeasuresPiece]) -> Any:
    return np.array([piece.first_iteration for piece in pieces], dtype=np.int32)


def _text_column(text_of_piece: Sequence[str], piece_of_row: Any) -> pa.Array:
    """Return each piece's text for each of its rows, dictionary-coded so that none is copied."""
    return pa.array(text_of_piece, pa.string()).dictionary_encode().take(piece_of_row)


def _nan_as_null(values: Floats) -> pa.Array:
    return pa.array(values, from_pandas=True)
