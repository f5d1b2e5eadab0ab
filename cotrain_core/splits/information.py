"""The mutual information of each two features, compiled."""

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.layout import Compressed
from cotrain_core.jit import entry


@entry
def fill_lower_triangle(
    by_row: Compressed,
    by_column: Compressed,
    classes: Ints,
    sizes: Ints,
    n_log_n: Floats,
    information: Floats,
) -> None:
    """Of binary columns, given the class, in nats. `sizes` are the classes', and rows are sorted."""
    n_classes, n_features = len(sizes), len(information)
    ones, both = (
        np.zeros((n_classes, n_features), np.uint32),
        np.zeros((n_classes, n_features), np.uint32),
    )
    alone = np.empty((n_classes, n_features))
    for first in range(n_features):
        for row in by_column.other[by_column.start[first] : by_column.start[first + 1]]:
            own = both[classes[row]]
            ones[classes[row], first] += 1
            for second in by_row.other[by_row.start[row] : by_row.start[row + 1]]:
                if second >= first:
                    break
                own[second] += 1
        out = information[first]
        for label in range(n_classes):
            n, one = np.uint32(sizes[label]), ones[label, first]
            alone[label, first] = n_log_n[one] + n_log_n[n - one]
            same = n_log_n[n] - alone[label, first]
            for second in range(first if one else 0):
                two, other = both[label, second], ones[label, second]
                cells = n_log_n[two] + n_log_n[one - two] + n_log_n[other - two]
                out[second] += cells + n_log_n[n + two - one - other] + same - alone[label, second]
                both[label, second] = 0
        for second in range(first):
            out[second] = max(out[second], 0.0) / len(classes)
