"""Turns the measures of fits into the rows that the store lacks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cotrain_core.algorithms.base import NO_CHANGE
from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.measuring import CA_SETS, Measured
from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.ca import CollaborativeAbility, Thresholds
from cotrain_core.methods import axes
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.method import Method
from cotrain_sweep.execution.fitter import last_iterations, thresholds_of
from cotrain_sweep.plan.fits import FORECAST, Fit, fit_id, fit_identity, run_id, version_suffix
from cotrain_sweep.store import schema
from cotrain_sweep.store.parts import Part, results_part
from cotrain_sweep.store.stored_fits import StoredFit

NO_PAIR = (None, None)


def axis_values(fit: Fit, corpus: Corpus) -> dict[str, Any]:
    """The cells of `fit_id` and `schema.SETTING_COLUMNS`."""
    return {
        "fit_id": fit.id,
        "partition_id": fit.partition.id,
        "corpus_id": corpus.id,
        "dataset": corpus.name,
        "origin": corpus.origin,
        "n_classes": len(corpus.classes),
        "seed": fit.partition.seed,
        **fit.partition.sizes.point,
        **_method_values(fit.method, version_suffix(fit.method, fit.partition.sizes)),
        "views": corpus.views_label(fit.method.views),
    }


@lru_cache(maxsize=4096)
def _method_values(method: Method, suffix: str) -> dict[str, Any]:
    named = (method.algorithm, method.split, method.learner)
    version = ".".join(str(one.version if one else 0) for one in named)
    return axes.cells(method.point) | {"method_version": version + suffix}


def table_of(rows: Sequence[dict[str, Any]], columns: pa.Schema) -> pa.Table:
    arrays = [
        pa.array([row.get(name) for row in rows], kind, from_pandas=True)
        for name, kind in zip(columns.names, columns.types, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=columns)


class _Curves(NamedTuple):
    fit_id: str
    first: int
    curves: dict[str, Any]


class _Counts(NamedTuple):
    fit_id: str
    first: int
    measured_on: str
    thresholds: Thresholds
    pairs: Ints
    counts: Ints  # [iteration, pair, count]


class _Values(NamedTuple):
    fit_id: str
    first: int
    cells: tuple[Any, ...]  # of the columns between `iteration` and `value`
    values: Any


class Rows:
    """The rows of one part."""

    def __init__(self) -> None:
        self.n_details = 0
        self.holdings: dict[str, StoredFit] = {}
        self._runs: list[dict[str, Any]] = []
        self._baselines: list[dict[str, Any]] = []
        self._measures: list[_Values] = []
        self._curves: list[_Curves] = []
        self._counts: list[_Counts] = []
        self._builds_on: set[str] = set()

    def add(
        self,
        fit: Fit,
        corpus: Corpus,
        measured: Measured,
        n_views: int,
        signals: dict[str, Floats],
        seconds: float,
    ) -> None:
        work, stored = fit.work, fit.stored
        first = max((reading.k or 0 for reading in stored.readings), default=-1) + 1
        self._curves.append(
            _Curves(fit.id, first, {name: own[first:] for name, own in measured.curves.items()})
        )
        self.n_details += measured.n_rounds + 1
        counts = self._add_counts(fit, measured)
        self._add_measures(fit, measured, signals)
        settings = axis_values(fit, corpus) | {"seconds": seconds}
        for reading in work.readings:
            on_test = counts[thresholds_of(reading)[0]][0] if reading.k is not None else None
            own = {"run_id": run_id(fit.id, reading), **_reading_values(reading)}
            self._runs.append(settings | own | _outcome(reading, measured, on_test))
        pairings = [pairing for pairing in work.pairings if pairing.n_views in (None, n_views)]
        self._baselines += (
            {
                "run_id": run_id(fit.id, reading),
                "role": role,
                "baseline_run_id": run_id(
                    fit_id(fit.partition.id, fit_identity(baseline, fit.partition.sizes)),
                    its_reading,
                ),
            }
            for reading, role, baseline, its_reading, _ in pairings
        )
        self.holdings[fit.id] = StoredFit(
            work.readings,
            frozenset(
                own[:2] if own.n_views in (None, n_views) else own.tried for own in work.pairings
            ),
            tuple((named.identity, last) for named, last in work.measures.items()),
        )
        self._builds_on.update(stored.parts)

    def _add_counts(self, fit: Fit, measured: Measured) -> dict[Thresholds, Ints]:
        wanted, stored = last_iterations(fit.work.readings), last_iterations(fit.stored.readings)
        counts = dict(zip(wanted, measured.counts, strict=True))
        for thresholds, last in wanted.items():
            first = stored.get(thresholds, -1) + 1
            for name, own in zip(CA_SETS, counts[thresholds][:, first : last + 1], strict=True):
                self._counts.append(_Counts(fit.id, first, name, thresholds, measured.pairs, own))
                self.n_details += len(own) * len(measured.pairs)
        return counts

    def _add_measures(self, fit: Fit, measured: Measured, signals: dict[str, Floats]) -> None:
        found: list[tuple[Any, ...]] = [
            (named, named.name, measured_on, named.component.needs_labels, values)
            for named, by_set in zip(fit.work.of_scores, measured.values, strict=True)
            for measured_on, values in by_set.items()
        ]
        found += [(FORECAST, name, "unlabelled", False, own) for name, own in signals.items()]
        for named, name, measured_on, needs_labels, values in found:
            first = dict(fit.stored.measures).get(named.identity, -1) + 1
            cells = name, named.params, named.version, measured_on, needs_labels
            own = values[first : fit.work.measures[named] + 1]
            self._measures.append(_Values(fit.id, first, cells, own))
            self.n_details += len(own)

    def part(self) -> Part:
        tables = {
            "runs": table_of(self._runs, schema.RUNS),
            "iterations": self._iterations(),
            "ca": self._ca(),
            "baselines": table_of(self._baselines, schema.BASELINES),
            "measures": self._measured(),
        }
        return results_part(tables, self.holdings, self._builds_on)

    def _iterations(self) -> pa.Table:
        fit_ids, firsts, curves = zip(*self._curves, strict=True)
        lengths = [len(own["accuracy"]) for own in curves]
        piece, place = _pieces(lengths)
        columns = {
            "fit_id": _repeated(fit_ids, piece),
            "iteration": np.array(firsts, dtype=np.int32)[piece] + place,
        }
        for column in list(schema.ITERATIONS)[len(columns) :]:
            if not any(column.name in own for own in curves):
                columns[column.name] = pa.nulls(len(piece), column.type)
                continue
            values = [
                own[column.name] if column.name in own else np.full(length, np.nan)
                for own, length in zip(curves, lengths, strict=True)
            ]
            columns[column.name] = _nullable(np.concatenate(values)).cast(column.type)
        return pa.table(columns)

    def _measured(self) -> pa.Table:
        if not self._measures:
            return schema.MEASURES.empty_table()
        fit_ids, firsts, cells, values = zip(*self._measures, strict=True)
        piece, place = _pieces(list(map(len, values)))
        columns = [
            pa.array(fit_ids).take(piece),
            np.array(firsts, dtype=np.int32)[piece] + place,
            *(pa.array(own).take(piece) for own in zip(*cells, strict=True)),
            _nullable(np.concatenate(values)),
        ]
        return pa.table(columns, schema=schema.MEASURES)

    def _ca(self) -> pa.Table:
        if not self._counts:
            return schema.CA.empty_table()
        fit_ids, firsts, sets, thresholds, pairs, counts = zip(*self._counts, strict=True)
        piece, place = _pieces([own.shape[0] * own.shape[1] for own in counts])
        n_pairs = np.array([len(own) for own in pairs], dtype=np.int32)
        step, pair = np.divmod(place, n_pairs[piece])
        members = np.concatenate(pairs, dtype=np.int32).T + np.int32(1)
        pair += (np.cumsum(n_pairs, dtype=np.int32) - n_pairs)[piece]
        alphas = [(*(t.alpha or NO_PAIR), *(t.margin_alpha or NO_PAIR)) for t in thresholds]
        by_count = np.concatenate([own.reshape(-1, 9).T for own in counts], axis=1, dtype=np.int32)
        columns = [
            _repeated(fit_ids, piece),
            np.array(firsts, dtype=np.int32)[piece] + step,
            *(member[pair] for member in members),
            _repeated(sets, piece),
            _repeated([own.scale for own in thresholds], piece),
            *(pa.array(alpha, pa.float64()).take(piece) for alpha in zip(*alphas, strict=True)),
            *by_count,
            _nullable(CollaborativeAbility(*by_count).ca),
        ]
        return pa.table(columns, names=schema.CA.names)


@lru_cache(maxsize=4096)
def _reading_values(reading: Reading) -> dict[str, Any]:
    return axes.cells(reading._asdict())


def _outcome(reading: Reading, measured: Measured, counts: Ints | None) -> dict[str, Any]:
    """What `runs` has of the run's last iteration."""
    last = min(reading.k or 0, measured.n_rounds)
    outcome = {name: own[last].item() for name, own in measured.curves.items()} | {
        "iterations": last
    }
    if counts is None:
        return outcome | {"stop_reason": "no-rounds"}
    by_pair = [
        (cu + uc) / (cc + cu + uc + uu)
        for cc, cu, uc, uu in counts[last, :, 1:5].tolist()
        if cc + cu + uc + uu
    ]
    stop_reason = (last == measured.n_rounds and measured.stop_reason) or (
        "k" if last == reading.k else NO_CHANGE
    )
    return outcome | {
        "stop_reason": stop_reason,
        "ca": sum(by_pair) / len(by_pair) if by_pair else None,
    }


def _pieces(lengths: list[int]) -> tuple[Any, Any]:
    """For pieces of these lengths laid end to end: each row's piece, and its place in it."""
    piece = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    starts = np.cumsum([0, *lengths[:-1]], dtype=np.int32)
    return piece, np.arange(len(piece), dtype=np.int32) - np.repeat(starts, lengths)


def _repeated(texts: Sequence[str], piece: Any) -> pa.Array:
    return pa.array(texts, pa.string()).dictionary_encode().take(piece)


def _nullable(values: Floats) -> pa.Array:
    return pa.array(values, from_pandas=True)
