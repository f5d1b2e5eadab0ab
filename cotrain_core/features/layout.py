"""Sparse values by row and by column, in arrays that processes share and the kernel reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Floats, Ints, Matrix

PACKED, PLAIN = -1, -2
LANES = 8
COMMON_SHARE = 1 / 8  # of the rows: above it, a column is cheaper dense


class Compressed(NamedTuple):
    """A CSR or CSC matrix's arrays. Unsigned, to spare kernels a test for negative indices."""

    start: NDArray[np.uint32]
    other: NDArray[np.uint32]  # the column of each value of a row, or the reverse
    value: Floats

    @classmethod
    def of(cls, matrix: Matrix) -> "Compressed":
        return cls(
            frozen(matrix.indptr, np.uint32),
            frozen(matrix.indices, np.uint32),
            frozen(matrix.data, np.float64),
        )


class Counts(NamedTuple):
    """The columns that hold only small whole numbers, as word counts are, in forms that add up faster.

    Adding columns is bound by memory, so the commonest are dense bytes and the rest take 4 bytes an
    entry instead of 12.
    """

    slot: Ints  # [column]: its row of `block`, or PACKED, or PLAIN
    block: NDArray[np.uint8]  # [slot, row], padded to a multiple of LANES
    packed: NDArray[np.uint32]  # row * 256 + count, entry for entry as in the matrix by column

    @classmethod
    def of(cls, by_column: Matrix) -> "Counts":
        (n_rows, n_columns), start = by_column.shape, by_column.indptr
        with np.errstate(invalid="ignore"):
            counts = by_column.data.astype(np.uint8)
        slot = np.full(n_columns, PACKED if n_rows <= 2**24 else PLAIN)
        slot[np.searchsorted(start, np.flatnonzero(counts != by_column.data), side="right") - 1] = (
            PLAIN
        )
        packed = by_column.indices.astype(np.uint32) << 8 | counts if PACKED in slot else counts[:0]
        common = np.flatnonzero((np.diff(start) > COMMON_SHARE * n_rows) & (slot == PACKED))
        slot[common] = np.arange(len(common))
        block = np.zeros((len(common), -(-n_rows // LANES) * LANES), dtype=np.uint8)
        block[:, :n_rows] = by_column[:, common].astype(np.uint8).T.toarray()
        return cls(frozen(slot, np.int64), frozen(block, np.uint8), frozen(packed, np.uint32))


def frozen(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    # Ray hands out read-only arrays. Making all of them so lets one compiled kernel serve.
    frozen: NDArray[Any] = np.ascontiguousarray(array, dtype=dtype).view()
    frozen.flags.writeable = False
    return frozen
