"""Multinomial Naive Bayes that is never refitted. It scores a row for class c as

    sum over words of  count * log(n[c, word] + smoothing)  -  length * log(N[c])  +  log prior

A new document changes n only for its own words, so the first term is kept per row and corrected
through those words' columns. The other two are applied when scores are read.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_core.engine.kernel.columns import add_columns
from cotrain_core.engine.kernel.state import LABEL, ROW, SET, Members
from cotrain_core.features.layout import Compressed, Counts
from cotrain_core.jit import entry, leaf


class State(NamedTuple):
    scale: Floats  # [member, natural view, row]
    length: Floats  # [member, row]: the sum of the scaled values that the member sees
    words: Floats  # [member, class]: the sum of the counts
    sums: Floats  # [member, natural view, score, row of the feature matrix]
    changed: NDArray[np.uint32]  # scratch: a list of columns
    steps: Floats  # scratch: by how much their weights change
    sorting: Ints  # scratch, for `add_columns`
    is_changed: Bools  # scratch: the same as a set


@entry
def measure_length(
    by_column: Compressed,
    compact: Counts,
    lengths: Floats,
    members: Members,
    state: State,
    member: int,
) -> None:
    sees, source, columns = members.sees[member], members.source[member], state.changed
    for view in range(len(lengths)):
        first = members.bounds[view]
        last = members.bounds[view + 1]
        width = members.width[member, view]
        seen = np.zeros(state.sums.shape[3])
        if width == last - first:
            for row in range(lengths.shape[1]):
                seen[row] = lengths[view, row]
        elif width:
            size = 0
            for column in range(first, last):
                columns[size] = column
                size += sees[column]
            add_columns(by_column, compact, columns[:size], np.ones(size), state.sorting, seen)
        for row in range(len(source)):
            state.length[member, row] += seen[source[row]] * state.scale[member, view, row]


@leaf
def learn(
    by_row: Compressed,
    by_column: Compressed,
    compact: Counts,
    members: Members,
    state: State,
    member: int,
    entries: Ints,
) -> None:
    """All the new documents of a score are counted before any column is touched: they share words."""
    start, columns, values = by_row
    sees = members.sees[member]
    counts = members.counts[member]
    smoothing = members.parameter[member]
    is_changed, n_scores = state.is_changed, members.weights.shape[1]
    for view in range(members.width.shape[1]):
        if not members.width[member, view]:
            continue
        low, high, changed = members.bounds[view], members.bounds[view + 1], state.changed
        for score in range(n_scores):
            n_changed = 0
            for place in range(len(entries)):
                row, label = entries[place, ROW], np.uint64(entries[place, LABEL])
                if entries[place, SET] != members.trains_on[member] or (
                    n_scores > 1 and label != score
                ):
                    continue
                source, scale = members.source[member, row], state.scale[member, view, row]
                for at in range(start[source], start[source + 1]):
                    column = columns[at]
                    # No branch on `sees`: for a random split it could not be predicted.
                    if low <= column < high:
                        counts[column, label] += values[at] * scale
                        changed[np.uint64(n_changed)] = column
                        n_changed += sees[column] & ~is_changed[column]
                        is_changed[column] = sees[column]
            weights, steps = members.weights[member, score], state.steps
            for place in range(n_changed):
                column = changed[place]
                is_changed[column] = False
                if n_scores == 1:
                    steps[place] = (counts[column, 1] + smoothing) / (counts[column, 0] + smoothing)
                else:
                    steps[place] = counts[column, score] / smoothing + 1.0
            for place in range(n_changed):
                weight = np.log(steps[place])
                steps[place], weights[changed[place]] = weight - weights[changed[place]], weight
            add_columns(
                by_column,
                compact,
                changed[:n_changed],
                steps,
                state.sorting,
                state.sums[member, view, score],
            )
    for place in range(len(entries)):
        if entries[place, SET] == members.trains_on[member]:
            state.words[member, entries[place, LABEL]] += state.length[member, entries[place, ROW]]


@leaf
def log_per_score(by_class: Floats, score: int, plus: float) -> float:
    """The logarithm of a quantity per class, in the form that scores have."""
    if len(by_class) == 2:
        return float(np.log((by_class[1] + plus) / (by_class[0] + plus)))
    return float(np.log(by_class[score] + plus))


@leaf
def read(members: Members, state: State, member: int, first: int, scores: Floats) -> None:
    source, length = members.source[member, first:], state.length[member, first:]
    smoothed = 0.0
    for width in members.width[member]:
        smoothed += members.parameter[member] * width
    for score in range(len(scores)):
        out, prior = scores[score], log_per_score(members.class_rows[member], score, 0.0)
        per_word = log_per_score(state.words[member], score, smoothed)
        for row in range(len(out)):
            out[row] = prior - length[row] * per_word
        for view in range(members.width.shape[1]):
            if members.width[member, view]:
                sums, scale = state.sums[member, view, score], state.scale[member, view, first:]
                for row in range(len(out)):
                    out[row] += sums[source[row]] * scale[row]
