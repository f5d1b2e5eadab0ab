"""Sparse matrices as tuples of read-only arrays, which processes can share and numba can read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Floats, Ints, Matrix

PACKED, PLAIN = -1, -2  # the values of `Counts.slot` for a column that is not kept dense
LANES = 8  # the rows that the kernel adds up in one vector operation
COMMON_SHARE = 1 / 8  # a column that is filled in more of the rows than this is kept dense
MAX_PACKED_ROWS = 2**24  # a packed entry has 24 bits for its row, and 8 for its count


class Compressed(NamedTuple):
    """The three arrays of a CSR matrix, or with rows and columns swapped, of a CSC matrix.

    The indices are unsigned, which spares compiled code the test for a negative index.
    """

    start: NDArray[np.uint32]  # where each row's entries begin: SciPy's `indptr`
    other: NDArray[np.uint32]  # the column of each entry: SciPy's `indices`
    value: Floats  # the value of each entry: SciPy's `data`

    @classmethod
    def of(cls, matrix: Matrix) -> "Compressed":
        """Return the arrays of a SciPy matrix in CSR or CSC format."""
        return cls(
            read_only(matrix.indptr, np.uint32),
            read_only(matrix.indices, np.uint32),
            read_only(matrix.data, np.float64),
        )


class Counts(NamedTuple):
    """Compact copies of the columns that hold only whole numbers below 256, as word counts do.

    Adding up columns is limited by the speed of memory. So the commonest are kept dense, at one byte
    a row, and the others are packed into 4 bytes an entry instead of 12.

    Attributes:
        slot: For each column, its index in `block`; or `PACKED`; or `PLAIN` if it has no copy.
        block: The dense columns, as [slot, row], with the rows padded to a multiple of `LANES`.
        packed: row * 256 + count, for each entry of the CSC matrix.
    """

    slot: Ints
    block: NDArray[np.uint8]
    packed: NDArray[np.uint32]

    @classmethod
    def of(cls, by_column: Matrix) -> "Counts":
        """Return the compact copies of the columns of a CSC matrix."""
        n_rows, n_columns = by_column.shape
        with np.errstate(invalid="ignore"):
            counts = by_column.data.astype(np.uint8)
        slot = np.full(n_columns, PACKED if n_rows <= MAX_PACKED_ROWS else PLAIN)
        inexact_entries = np.flatnonzero(counts != by_column.data)
        slot[np.searchsorted(by_column.indptr, inexact_entries, side="right") - 1] = PLAIN
        packed = by_column.indices.astype(np.uint32) << 8 | counts if PACKED in slot else counts[:0]

        is_common = np.diff(by_column.indptr) > COMMON_SHARE * n_rows
        dense_columns = np.flatnonzero(is_common & (slot == PACKED))
        slot[dense_columns] = np.arange(len(dense_columns))
        n_padded_rows = (n_rows + LANES - 1) // LANES * LANES
        block = np.zeros((len(dense_columns), n_padded_rows), dtype=np.uint8)
        block[:, :n_rows] = by_column[:, dense_columns].astype(np.uint8).T.toarray()
        return cls(
            read_only(slot, np.int64), read_only(block, np.uint8), read_only(packed, np.uint32)
        )


def read_only(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Return a contiguous, read-only view of `array` with this dtype, copying it only if necessary.

    Ray hands out read-only arrays, and numba would compile the kernel again for writable ones.
    """
    view: NDArray[Any] = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view
