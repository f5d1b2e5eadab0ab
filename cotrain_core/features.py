"""A corpus's feature matrix, stored by row and by column in arrays that processes can share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cotrain_core.arrays import Floats, Ints, Matrix

DocLength: TypeAlias = float | Literal["mean", "raw"]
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
            _frozen(matrix.indptr, np.uint32),
            _frozen(matrix.indices, np.uint32),
            _frozen(matrix.data, np.float64),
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
        return cls(_frozen(slot, np.int64), _frozen(block, np.uint8), _frozen(packed, np.uint32))


def _frozen(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    # Ray hands out read-only arrays. Making all of them so lets one compiled kernel serve.
    frozen: NDArray[Any] = np.ascontiguousarray(array, dtype=dtype).view()
    frozen.flags.writeable = False
    return frozen


@dataclass(frozen=True, eq=False)
class Features:
    """The natural views side by side: view `v` has the columns `bounds[v]:bounds[v + 1]`."""

    by_row: Compressed
    by_column: Compressed
    compact: Counts
    bounds: Ints
    lengths: Floats  # [natural view, row]: the sum of the row's values
    mean_lengths: Floats  # of the whole corpus, even in a subset of its rows
    dense: bool  # it came as arrays, so learners get arrays

    @classmethod
    def of(cls, views: Sequence[Matrix]) -> Self:
        blocks = [sparse.csr_array(view, dtype=np.float64) for view in views]
        matrix = sparse.hstack(blocks, format="csr")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        lengths = np.array([block.sum(axis=1) for block in blocks])
        return cls(
            by_row=Compressed.of(matrix),
            by_column=Compressed.of(by_column := matrix.tocsc()),
            compact=Counts.of(by_column),
            bounds=_frozen(np.cumsum([0] + [block.shape[1] for block in blocks]), np.int64),
            lengths=_frozen(lengths, np.float64),
            mean_lengths=lengths.mean(axis=1),
            dense=not any(sparse.issparse(view) for view in views),
        )

    @property
    def n_rows(self) -> int:
        return len(self.by_row.start) - 1

    @property
    def n_columns(self) -> int:
        return int(self.bounds[-1])

    @property
    def has_negatives(self) -> bool:
        return any(map(self.view_has_negatives, range(len(self.lengths))))

    def view_has_negatives(self, natural_view: int) -> bool:
        first, last = self.by_column.start[self.bounds[natural_view : natural_view + 2]]
        return bool(self.by_column.value[first:last].min(initial=0) < 0)

    def columns_of(self, natural_view: int) -> Ints:
        return np.arange(self.bounds[natural_view], self.bounds[natural_view + 1])

    def csr(self) -> Matrix:
        """The whole matrix, without a copy."""
        start, column, value = self.by_row
        arrays = (value, column.view(np.int32), start.view(np.int32))
        return sparse.csr_array(arrays, shape=(self.n_rows, self.n_columns))

    def subset(self, rows: Ints) -> Self:
        matrix = self.csr()[rows]
        return replace(
            self,
            by_row=Compressed.of(matrix),
            by_column=Compressed.of(by_column := matrix.tocsc()),
            compact=Counts.of(by_column),
            lengths=_frozen(self.lengths[:, rows], np.float64),
        )

    def scales(self, rows: Ints, doc_length: DocLength) -> Floats:
        """[natural view, row]: the factors that bring these rows to `doc_length`."""
        if doc_length == "raw":
            return np.ones((len(self.lengths), len(rows)))
        lengths = self.lengths.take(rows, axis=1)
        target = self.mean_lengths[:, None] if doc_length == "mean" else doc_length
        return target / np.where(lengths > 0, lengths, np.inf)

    def select(self, rows: Ints, columns: Ints, doc_length: DocLength = "raw") -> Matrix:
        """A private copy of part of the matrix, scaled before any column is dropped."""
        matrix = self.csr()[rows]
        if doc_length != "raw":
            natural_view = np.searchsorted(self.bounds, matrix.indices, side="right") - 1
            row = np.repeat(np.arange(len(rows)), np.diff(matrix.indptr))
            matrix.data = matrix.data * self.scales(rows, doc_length)[natural_view, row]
        matrix = matrix[:, columns]
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
        return matrix.toarray() if self.dense else matrix
