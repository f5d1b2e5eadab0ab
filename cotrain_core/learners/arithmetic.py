"""The two loops in which linear learners spend their time, compiled."""

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.jit import entry, in_any_order


@in_any_order
def _four_products(
    row: Floats, a: Floats, b: Floats, c: Floats, d: Floats
) -> tuple[float, float, float, float]:
    with_a = with_b = with_c = with_d = 0.0
    for at in range(len(a)):
        with_a += row[at] * a[at]
        with_b += row[at] * b[at]
        with_c += row[at] * c[at]
        with_d += row[at] * d[at]
    return with_a, with_b, with_c, with_d


@entry
def thin_product(rows: Floats, by_class: Floats) -> Floats:
    """`rows[:, : by_class.shape[1]] @ by_class.T`. For so few classes BLAS mostly copies `rows`."""
    last = len(by_class) - 1
    product = np.empty((len(rows), len(by_class)))
    for first in range(0, len(by_class), 4):
        a, b = by_class[first], by_class[min(first + 1, last)]
        c, d = by_class[min(first + 2, last)], by_class[min(first + 3, last)]
        for row in range(len(rows)):
            four = _four_products(rows[row], a, b, c, d)
            for place in range(min(4, len(by_class) - first)):
                product[row, first + place] = four[place]
    return product


@entry
def conjugate_step(
    state: Floats,
    biases: Floats,
    scores: Floats,
    weighted: Floats,
    posteriors: Floats,
    kept: float,
    size: float,
) -> None:
    """One step of `Dual.newton_step`, whose names these are. `scores` are those of what is left."""
    left, way, way_scores, step, step_scores = state[0], state[1], state[2], state[3], state[4]
    left_bias, way_bias, step_bias = biases[0], biases[1], biases[2]
    n_rows, n_scores = scores.shape
    bent, curvature = np.empty((n_rows, n_scores)), 0.0
    for score in range(n_scores):
        way_bias[score] = left_bias[score] / n_rows**0.5 + kept * way_bias[score]
    for row in range(n_rows):
        mean = 0.0
        for score in range(n_scores):
            way[row, score] = left[row, score] + kept * way[row, score]
            way_scores[row, score] = scores[row, score] + kept * way_scores[row, score]
            mean += posteriors[row, score] * (way_scores[row, score] + way_bias[score])
        for score in range(n_scores):
            moved = way_scores[row, score] + way_bias[score]
            bent[row, score] = weighted[row, score] * (moved - mean)
            curvature += way[row, score] * way_scores[row, score] + moved * bent[row, score]
    length = size / curvature
    for score in range(n_scores):
        step_bias[score] += length * way_bias[score]
    for row in range(n_rows):
        for score in range(n_scores):
            step[row, score] += length * way[row, score]
            step_scores[row, score] += length * (way_scores[row, score] + way_bias[score])
            left[row, score] -= length * (way[row, score] + bent[row, score])
            left_bias[score] -= length * bent[row, score]
