"""A compiled product of a tall matrix with a thin one, as when dense rows are scored.

With so few columns in the result, BLAS spends most of its time copying the tall matrix. Importing
this module imports numba, so `rows.times` does that only when it needs the product.
"""

import numpy as np

from cotrain_core.arrays import Floats
from cotrain_core.jit import entry, in_any_order


@entry
def thin_product(rows: Floats, by_class: Floats) -> Floats:
    """Return `rows[:, : by_class.shape[1]] @ by_class.T`, as [row, class].

    It reads `rows` once for every four classes, and repeats the last class to fill a group of four.
    """
    last = len(by_class) - 1
    product = np.empty((len(rows), len(by_class)))
    for first in range(0, len(by_class), 4):
        a, b = by_class[first], by_class[min(first + 1, last)]
        c, d = by_class[min(first + 2, last)], by_class[min(first + 3, last)]
        for row in range(len(rows)):
            dot_products = _four_dot_products(rows[row], a, b, c, d)
            for offset in range(min(4, len(by_class) - first)):
                product[row, first + offset] = dot_products[offset]
    return product


@in_any_order
def _four_dot_products(
    row: Floats, a: Floats, b: Floats, c: Floats, d: Floats
) -> tuple[float, float, float, float]:
    with_a = with_b = with_c = with_d = 0.0
    for column in range(len(a)):
        with_a += row[column] * a[column]
        with_b += row[column] * b[column]
        with_c += row[column] * c[column]
        with_d += row[column] * d[column]
    return with_a, with_b, with_c, with_d
