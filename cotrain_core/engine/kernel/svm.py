"""A linear SVM that goes on from its last solution.

It solves the problem of scikit-learn's `LinearSVC` (squared hinge loss, penalised intercept, one class
against the rest) by coordinate descent on the dual, to the same tolerance. New rows start at 0.

While the training set is small, the products of its rows with each other are kept. A step then costs
one short vector operation, and checking a row costs nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_core.engine.kernel.columns import add_columns
from cotrain_core.engine.kernel.state import LABEL, ROW, SET, Members
from cotrain_core.features.layout import Compressed, Counts
from cotrain_core.jit import entry, inner, leaf

TOLERANCE, MAX_PASSES, COUPLING = 1e-4, 1000, 30.0


class State(NamedTuple):
    scale: Floats  # [member, row]: what brings it to unit length, or 0 if it is empty
    duals: Floats  # [member, score, place in its training set]
    intercept: Floats  # [member, score]
    dual_sum: Floats  # [member, score]
    gram: NDArray[np.float32]  # [member, place, place], for as many places as there is room
    n_in_gram: Ints  # [member]


@entry
def measure_length(by_row: Compressed, members: Members, state: State, member: int) -> None:
    start, columns, values = by_row
    for row, source in enumerate(members.source[member]):
        total = 0.0
        for at in range(start[source], start[source + 1]):
            total += values[at] ** 2 * members.sees[member, columns[at]]
        state.scale[member, row] = 1 / np.sqrt(total) if total else 0.0


@leaf
def _dot(by_row: Compressed, source: int, weights: Floats) -> float:
    """In four chains, which the processor can overlap. Their order is fixed, and so is the result."""
    start, columns, values = by_row
    at, end, one = np.uint64(start[source]), np.uint64(start[source + 1]), np.uint64(1)
    a = b = c = d = 0.0
    while at + one + one + one < end:
        a += values[at] * weights[columns[at]]
        b += values[at + one] * weights[columns[at + one]]
        at += one + one
        c += values[at] * weights[columns[at]]
        d += values[at + one] * weights[columns[at + one]]
        at += one + one
    for rest in range(at, end):
        a += values[rest] * weights[columns[rest]]
    return (a + b) + (c + d)


@leaf
def _add_row(by_row: Compressed, sees: Bools, source: int, factor: float, weights: Floats) -> None:
    start, columns, values = by_row
    for at in range(start[source], start[source + 1]):
        weights[columns[at]] += factor * values[at] * sees[columns[at]]


@leaf
def _add_scaled(values: NDArray[np.float32], factor: np.float32, sums: NDArray[np.float32]) -> None:
    for at in range(len(sums)):
        sums[at] += factor * values[at]


@inner
def _extend_gram(
    by_row: Compressed,
    by_column: Compressed,
    compact: Counts,
    members: Members,
    state: State,
    member: int,
    rows: Ints,
) -> None:
    sources, scales, gram = members.source[member], state.scale[member], state.gram[member]
    for place in range(state.n_in_gram[member], len(rows)):
        source, scale = sources[rows[place]], scales[rows[place]]
        first, last = by_row.start[source], by_row.start[source + 1]
        columns, values = np.empty(last - first, np.uint32), np.empty(last - first)
        for at in range(len(columns)):
            columns[at] = by_row.other[first + at]
            values[at] = scale * by_row.value[first + at] * members.sees[member, columns[at]]
        products = np.zeros(compact.block.shape[1])
        scratch = np.empty((2, len(columns) + 1), np.int64)
        add_columns(by_column, compact, columns, values, scratch, products)
        for other in range(place + 1):
            product = scales[rows[other]] * products[sources[rows[other]]]
            gram[place, other] = gram[other, place] = product
    state.n_in_gram[member] = len(rows)


@inner
def learn(
    by_row: Compressed,
    by_column: Compressed,
    compact: Counts,
    members: Members,
    state: State,
    member: int,
    ledger: Ints,
) -> None:
    rows, labels, size = np.empty(len(ledger), np.int64), np.empty(len(ledger), np.int64), 0
    for place in range(len(ledger)):
        rows[size], labels[size] = ledger[place, ROW], ledger[place, LABEL]
        size += ledger[place, SET] == members.trains_on[member]
    if size <= state.gram.shape[1]:
        _extend_gram(by_row, by_column, compact, members, state, member, rows[:size])
    for score in range(members.weights.shape[1]):
        _solve(by_row, members, state, member, score, rows[:size], labels)


@inner
def _solve(
    by_row: Compressed,
    members: Members,
    state: State,
    member: int,
    score: int,
    rows: Ints,
    labels: Ints,
) -> None:
    sees, sources, scales = members.sees[member], members.source[member], state.scale[member]
    weights, duals = members.weights[member, score], state.duals[member, score]
    intercept, dual_sum = state.intercept[member, score], state.dual_sum[member, score]
    positive = 1 if members.weights.shape[1] == 1 else score
    softness = 0.5 / members.parameter[member]
    size = n_active = random = len(rows)
    order, gram, has_gram = np.arange(size), state.gram[member], size <= state.gram.shape[1]
    # With the products, each row's score is kept in `at_start + moved`, and `weights` are owed the steps.
    at_start, owed, moved = np.empty(size), np.zeros(size), np.zeros(size, np.float32)
    for place in range(size if has_gram else 0):
        at_start[place] = scales[rows[place]] * _dot(by_row, sources[rows[place]], weights)
    # At the solution the intercept is the signed sum of the duals. Holding it to that at every step
    # ties all rows together and takes three times the passes, so it is only drawn toward it.
    coupling = min(1.0, COUPLING / size)
    for _ in range(MAX_PASSES):
        pull = coupling * (dual_sum - intercept)
        intercept += pull
        highest, lowest, at, is_full = max(pull, 0.0), min(pull, 0.0), 0, n_active == size
        while at < n_active:
            random = (random * 48271 + 1) & (2**31 - 1)  # a fixed order would converge slowly
            other = at + (random * (n_active - at) >> 31)
            order[at], order[other] = order[other], order[at]
            place = order[at]
            source, scale = sources[rows[place]], scales[rows[place]]
            sign = 1.0 if labels[place] == positive else -1.0
            own = (
                at_start[place] + moved[place]
                if has_gram
                else scale * _dot(by_row, source, weights)
            )
            slope = sign * (own + intercept) - 1 + softness * duals[place]
            if duals[place] == 0 and slope > 0:  # no support vector: set aside until the last pass
                n_active -= 1
                order[at], order[n_active] = order[n_active], order[at]
                continue
            at, highest, lowest = at + 1, max(highest, slope), min(lowest, slope)
            if abs(slope) < TOLERANCE / 4:  # near enough already
                continue
            step = max(-slope / ((scale > 0) + coupling + softness), -duals[place])
            duals[place] += step
            intercept, dual_sum = intercept + coupling * sign * step, dual_sum + sign * step
            if has_gram:
                owed[place] += sign * step
                _add_scaled(gram[place], np.float32(sign * step), moved)
            else:
                _add_row(by_row, sees, source, sign * step * scale, weights)
        if highest - lowest <= TOLERANCE:
            if is_full:
                break
            n_active = size
    for place in range(size):
        if owed[place]:
            _add_row(by_row, sees, sources[rows[place]], owed[place] * scales[rows[place]], weights)
    state.intercept[member, score], state.dual_sum[member, score] = intercept, dual_sum


@leaf
def read(
    by_row: Compressed, members: Members, state: State, member: int, first: int, scores: Floats
) -> None:
    source, scale = members.source[member, first:], state.scale[member, first:]
    for score in range(len(scores)):
        out = scores[score]
        weights = members.weights[member, score]
        intercept = state.intercept[member, score]
        for row in range(len(out)):
            out[row] = scale[row] * _dot(by_row, source[row], weights) + intercept
