"""Bernoulli Naive Bayes that is never refitted.

A word's weight, log(n + smoothing) - log(class size - n + smoothing), moves for every word when its
class grows. But it depends on the word only through its count n, and most counts are small. So each
row keeps, for each small level, how many of its words have reached that count, and its score is a
short sum over the levels. The few words that have passed the top level are added one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.kernel.columns import add_lanes
from cotrain_core.engine.kernel.state import LABEL, ROW, SET, Members
from cotrain_core.features.layout import LANES, Compressed
from cotrain_core.jit import entry, inner


class State(NamedTuple):
    logs: Floats  # [member, n]: log(n + smoothing)
    reached: NDArray[np.uint16 | np.uint32]  # [member, class, level, row of the matrix]; padded
    n_reached: Floats  # [member, class, level]: the same for a row with every word
    frequent: NDArray[np.uint32]  # [member, class, place]: columns past the top level
    n_frequent: Ints  # [member, class]


@entry
def count_words(by_column: Compressed, members: Members, state: State, member: int) -> None:
    """Every word has reached level 0."""
    start, rows, _ = by_column
    reached = state.reached[member, :, 0]
    for column in range(members.sees.shape[1]):
        if members.sees[member, column]:
            state.n_reached[member, 0, 0] += 1
            for at in range(start[column], start[column + 1]):
                reached[0, rows[at]] += 1
    for label in range(1, len(reached)):
        state.n_reached[member, label, 0] = state.n_reached[member, 0, 0]
        for row in range(reached.shape[1]):
            reached[label, row] = reached[0, row]


@inner
def learn(
    by_row: Compressed,
    by_column: Compressed,
    members: Members,
    state: State,
    member: int,
    entries: Ints,
) -> None:
    start, rows, _ = by_column
    sees, counts, n_levels = members.sees[member], members.counts[member], state.reached.shape[2]
    for place in range(len(entries)):
        if entries[place, SET] != members.trains_on[member]:
            continue
        source, label = members.source[member, entries[place, ROW]], entries[place, LABEL]
        reached = state.reached[member, label]
        for column in by_row.other[by_row.start[source] : by_row.start[source + 1]]:
            if not sees[column]:
                continue
            counts[column, label] += 1
            level = np.uint32(counts[column, label])
            if level < n_levels:
                state.n_reached[member, label, level] += 1
                for at in range(start[column], start[column + 1]):
                    reached[level, rows[at]] += np.uint16(1)
            elif level == n_levels:
                state.frequent[member, label, state.n_frequent[member, label]] = column
                state.n_frequent[member, label] += 1


@inner
def read(
    by_column: Compressed, members: Members, state: State, member: int, first: int, scores: Floats
) -> None:
    start, rows, _ = by_column
    logs = state.logs[member]
    counts = members.counts[member]
    source = members.source[member, first:]
    n_classes, n_levels, n_rows = state.reached.shape[1:]
    sums, bias = np.zeros(n_rows), 0.0
    for label in range(n_classes):
        if n_classes > 2:
            sums, bias = np.zeros(n_rows), 0.0
        sign = -1.0 if n_classes == 2 and label == 0 else 1.0
        size = int(members.class_rows[member, label])
        bias += sign * np.log(size)
        weight, absent = 0.0, np.log(size + 2 * members.parameter[member])  # as of the level before
        steps, level = np.zeros(n_levels), 0
        while level < n_levels and state.n_reached[member, label, level]:
            steps[level] = sign * (logs[level] - logs[size - level] - weight)
            bias += sign * (logs[size - level] - absent) * state.n_reached[member, label, level]
            weight, absent = logs[level] - logs[size - level], logs[size - level]
            level += 1
        reached = state.reached[member, label]
        for at in range(0, level, 4):
            theirs = steps[at], steps[at + 1], steps[at + 2], steps[at + 3]
            for row in range(0, n_rows, LANES):
                add_lanes(sums, reached, row, (at, at + 1, at + 2, at + 3), theirs)
        for column in state.frequent[member, label, : state.n_frequent[member, label]]:
            count = int(counts[column, label])
            step = sign * (logs[count] - logs[size - count] - weight)
            for at in range(start[column], start[column + 1]):
                sums[rows[at]] += step
            bias += sign * (logs[size - count] - absent)
        if sign > 0:
            out = scores[label if n_classes > 2 else 0]
            for row in range(len(out)):
                out[row] = bias + sums[source[row]]
