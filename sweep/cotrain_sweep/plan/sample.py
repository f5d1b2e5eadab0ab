"""The key `sample` of a [grid] block: a random subset of the block's settings.

A *setting* is one value on each axis but `dataset`, `seed` and CA's thresholds. The settings are
numbered and never listed, so a sample costs the same however large the grid is.
"""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from cotrain_core.methods import axes
from cotrain_sweep.spec import Grid

SAMPLED_AXES = (*(axis.name for axis in (*axes.PARTITION, *axes.METHOD) if axis.check), "k")
# An algorithm ignores each of these, unless its `axes` name it.
OPTIONAL_AXES = ("split", "k", *(axis.name for axis in axes.SETTINGS if not axis.settle))


def sample_grid(grid: Grid) -> Iterator[Grid]:
    """Yield a grid for each sampled setting, or the grid itself if it asks for all its settings.

    The grid's components must be resolved. The sample depends on nothing but the sampled axes.
    """
    if grid["sample"] is None:
        yield grid
        return
    choices = [_choices(grid, algorithm) for algorithm in _distinct(grid["algorithm"])]
    counts = [math.prod(map(len, by_axis.values())) for by_axis in choices]
    *starts, n_settings = accumulate(counts, initial=0)
    if grid["sample"] >= n_settings:
        yield grid
        return
    for number in sorted(draw_numbers(grid["sample"], n_settings)):
        position = bisect_right(starts, number) - 1
        rest, setting = number - starts[position], {}
        for axis, values in reversed(choices[position].items()):
            rest, index = divmod(rest, len(values))
            setting[axis] = [values[index]]
        yield grid | setting


def draw_numbers(n_drawn: int, n_all: int) -> Iterator[int]:
    """Yield `n_drawn` different numbers below `n_all`. A larger draw begins with a smaller one.

    These are the first steps of a Fisher-Yates shuffle. Its random numbers are hashes, which unlike a
    library's generator will be the same in every version, and can exceed 64 bits.
    """
    moved: dict[int, int] = {}  # the number at each position that no longer holds its own
    for step in range(n_drawn):
        random_number = int.from_bytes(hashlib.blake2b(f"sample {step}".encode()).digest())
        position = step + random_number % (n_all - step)
        yield moved.get(position, position)
        moved[position] = moved.get(step, step)


def _choices(grid: Grid, algorithm: Any) -> dict[str, Sequence[Any]]:
    """Return the values of each sampled axis that make a difference to this algorithm."""
    choices = {axis: _distinct(grid[axis]) for axis in SAMPLED_AXES}
    for axis in choices:
        if axis in OPTIONAL_AXES and axis not in algorithm.component.axes:
            choices[axis] = choices[axis][:1]
    return choices | {"algorithm": [algorithm]}


def _distinct(values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(values, range):
        return values
    # A learner for each view is a dict, which cannot be hashed.
    keys = [frozenset(value.items()) if isinstance(value, dict) else value for value in values]
    return list(dict(zip(keys, values, strict=True)).values())
