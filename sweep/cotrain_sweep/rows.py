"""Turns the measures of fits into the rows that the store lacks."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cotrain_core.algorithms.base import NO_CHANGE
from cotrain_core.arrays import Floats, Ints
from cotrain_core.ca import CollaborativeAbility
from cotrain_core.measures import SETS, Measures, Thresholds
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.fitting import last_iterations, thresholds_of
from cotrain_sweep.settings import Fit, Method, run_id
from cotrain_sweep.store import schema
from cotrain_sweep.store.parts import Part, results_part
from cotrain_sweep.store.schema import Reading

NO_PAIR = (None, None)


def axis_values(fit: Fit, corpus: Corpus) -> tuple[Any, ...]:
    """The values of `schema.PARTITION_COLUMNS` and `schema.METHOD_COLUMNS`."""
    key, sizes = fit.partition, fit.partition.sizes
    return (
        *(key.id, corpus.id, corpus.name, corpus.origin, len(corpus.classes), key.seed),
        *(sizes.labelled, sizes.unlabelled, sizes.test, sizes.balanced),
        corpus.views_label(fit.method.views),
        *_method_values(fit.method),
    )


@lru_cache(maxsize=4096)
def _method_values(method: Method) -> tuple[Any, ...]:
    named = (method.algorithm, method.split, method.learner)
    length = method.doc_length
    return (
        *(text for one in named for text in ((one.name, one.params) if one else NO_PAIR)),
        ".".join(str(json.loads(one.identity)[1]) if one else "0" for one in named),
        f"{length:.15g}" if isinstance(length, float) else length,
        *(method.quota, method.select, method.m, method.pool),
    )


def table_of(rows: Sequence[tuple[Any, ...]], columns: pa.Schema) -> pa.Table:
    arrays = [
        pa.array(values, column.type, from_pandas=True)
        for values, column in zip(zip(*rows, strict=True), columns, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=columns)


class _Curves(NamedTuple):
    fit_id: str
    first: int
    n_labelled: Ints
    curves: Floats


class _Counts(NamedTuple):
    fit_id: str
    first: int
    measured_on: str
    thresholds: Thresholds
    pairs: Ints
    counts: Ints  # [iteration, pair, count]


class Rows:
    """The rows of one part."""

    def __init__(self) -> None:
        self.runs: list[tuple[Any, ...]] = []
        self.n_details = 0
        self._curves: list[_Curves] = []
        self._counts: list[_Counts] = []
        self._builds_on: set[str] = set()

    def add(self, fit: Fit, corpus: Corpus, measures: Measures, seconds: float) -> None:
        wanted, stored = last_iterations(fit.readings), last_iterations(fit.stored)
        first = max((reading.k or 0 for reading in fit.stored), default=-1) + 1
        self._curves.append(
            _Curves(fit.id, first, measures.n_labelled[first:], measures.curves[first:])
        )
        self.n_details += len(measures.curves)
        counts = dict(zip(wanted, measures.counts, strict=True))
        for thresholds, last in wanted.items():
            first = stored.get(thresholds, -1) + 1
            for measured_on, own in zip(SETS, counts[thresholds][:, first : last + 1], strict=True):
                self._counts.append(
                    _Counts(fit.id, first, measured_on, thresholds, measures.pairs, own)
                )
                self.n_details += len(own) * len(measures.pairs)
        axes = axis_values(fit, corpus)
        for reading in fit.readings:
            on_test = counts[thresholds_of(reading)[0]][0] if reading.k is not None else None
            outcome = _outcome(reading, measures, on_test)
            pairs = [alpha for pair in reading[1:] for alpha in pair or NO_PAIR]
            self.runs.append(
                (run_id(fit.id, reading), fit.id, *axes, reading.k, *pairs, *outcome, seconds)
            )
        self._builds_on.update(fit.stored_in)

    def part(self) -> Part:
        details = {"iterations": self._iterations(), "ca": self._ca()}
        return results_part(table_of(self.runs, schema.RUNS), details, self._builds_on)

    def _iterations(self) -> pa.Table:
        fit_ids, firsts, n_labelled, curves = zip(*self._curves, strict=True)
        piece, place = _pieces([len(own) for own in curves])
        columns = [
            _repeated(fit_ids, piece),
            np.array(firsts, dtype=np.int32)[piece] + place,
            np.concatenate(n_labelled, dtype=np.int32),
            *map(_nullable, np.concatenate(curves).T),
        ]
        return pa.table(columns, names=schema.ITERATIONS.names)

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


def _outcome(reading: Reading, measures: Measures, counts: Ints | None) -> tuple[Any, ...]:
    """`runs` from `iterations` to `ca`."""
    n_rounds = len(measures.curves) - 1
    last = min(reading.k or 0, n_rounds)
    accuracies = measures.curves[last, : len(schema.FINAL_ACCURACIES)].tolist()
    if counts is None:
        return last, "no-rounds", *accuracies, None
    by_pair = [
        (cu + uc) / (cc + cu + uc + uu)
        for cc, cu, uc, uu in counts[last, :, 1:5].tolist()
        if cc + cu + uc + uu
    ]
    stop_reason = (last == n_rounds and measures.stop_reason) or (
        "k" if last == reading.k else NO_CHANGE
    )
    return last, stop_reason, *accuracies, sum(by_pair) / len(by_pair) if by_pair else None


def _pieces(lengths: list[int]) -> tuple[Any, Any]:
    """For pieces of these lengths laid end to end: each row's piece, and its place in it."""
    piece = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    starts = np.cumsum([0, *lengths[:-1]], dtype=np.int32)
    return piece, np.arange(len(piece), dtype=np.int32) - np.repeat(starts, lengths)


def _repeated(texts: Sequence[str], piece: Any) -> pa.Array:
    return pa.array(texts, pa.string()).dictionary_encode().take(piece)


def _nullable(values: Floats) -> pa.Array:
    return pa.array(values, from_pandas=True)
