"""A corpus's natural views. Each is a block of sparse counts, or of dense floats."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.features.layout import Compressed, Counts, frozen
from cotrain_core.learners.rows import unit_length

DocLength: TypeAlias = float | Literal["mean", "raw"]
EMBEDDING_LENGTH = (0.65 / 0.35) ** 0.5  # beside 1 for words: of a product, it then makes 65%


class Form(NamedTuple):
    """How rows are handed to a learner."""

    doc_length: DocLength = "raw"
    arrays: bool = True  # dense views come as arrays; if not, all rows come sparse
    tfidf: bool = False  # for sparse views
    centre: Literal["embeddings", "dense"] | None = None  # which views


@dataclass(frozen=True, eq=False)
class Features:
    """Columns are numbered through all views: view `v` has `bounds[v]:bounds[v + 1]`."""

    by_row: Compressed  # the sparse views side by side; a dense view's columns are empty here
    by_column: Compressed
    compact: Counts
    arrays: tuple[NDArray[Any] | None, ...]  # [view]: its values, if it is dense
    bounds: Ints
    lengths: Floats  # [view, row]: the sum of the row's values
    # These stay as they are in a subset of the rows:
    mean_lengths: Floats
    idf: Floats  # [column]
    means: tuple[Floats | None, ...]  # [view]: a dense one's mean row
    negatives: tuple[bool, ...]
    embeddings: tuple[int, ...]  # the dense views whose rows are directions in one space
    _for_kernel: dict[tuple[int, ...], "Features"] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, views: Sequence[Matrix], embeddings: Iterable[int] = (), training: Ints | None = None
    ) -> Self:
        """What is learned from the corpus as a whole comes from the rows `training`, if given."""
        blocks = [
            sparse.csr_array(view, dtype=np.float64)
            if sparse.issparse(view)
            else frozen(view, np.float32 if view.dtype == np.float32 else np.float64)
            for view in views
        ]
        arrays = tuple(None if sparse.issparse(block) else block for block in blocks)
        counts = [b if sparse.issparse(b) else sparse.csr_array(b.shape) for b in blocks]
        lengths = np.array([block.sum(axis=1, dtype=np.float64) for block in blocks])
        laid_out = _laid_out(matrix := sparse.hstack(counts, format="csr"))
        seen = slice(None) if training is None else training
        matrix = matrix if training is None else matrix[training]
        n_holding = np.bincount(matrix.indices, minlength=matrix.shape[1])
        return cls(
            **laid_out,
            idf=1 + np.log((1 + matrix.shape[0]) / (1 + n_holding)),
            means=tuple(
                None if a is None else a[seen].mean(axis=0, dtype=np.float64) for a in arrays
            ),
            arrays=arrays,
            bounds=frozen(np.cumsum([0] + [block.shape[1] for block in blocks]), np.int64),
            lengths=frozen(lengths, np.float64),
            mean_lengths=lengths[:, seen].mean(axis=1),
            negatives=tuple(bool(block.min() < 0) for block in blocks),
            embeddings=tuple(embeddings),
        )

    @property
    def n_rows(self) -> int:
        return len(self.by_row.start) - 1

    @property
    def n_columns(self) -> int:
        return int(self.bounds[-1])

    @property
    def has_negatives(self) -> bool:
        return any(self.negatives)

    @property
    def all_dense(self) -> bool:
        return all(array is not None for array in self.arrays)

    def kind_of(self, view: int) -> str:
        if view in self.embeddings:
            return "embedding"
        return "sparse" if self.arrays[view] is None else "dense"

    def columns_of(self, view: int) -> Ints:
        return np.arange(self.bounds[view], self.bounds[view + 1])

    def views_of(self, columns: Ints) -> list[int]:
        """Those in which these columns lie."""
        return [
            view
            for view, (first, last) in enumerate(pairwise(self.bounds))
            if ((first <= columns) & (columns < last)).any()
        ]

    def block(self, view: int) -> Matrix:
        """One view, as it was given."""
        array = self.arrays[view]
        return self.csr()[:, slice(*self.bounds[view : view + 2])] if array is None else array

    def csr(self) -> Matrix:
        """The sparse views, without a copy."""
        start, column, value = self.by_row
        arrays = (value, column.view(np.int32), start.view(np.int32))
        return sparse.csr_array(arrays, shape=(self.n_rows, self.n_columns))

    def sparse_rows(self, rows: Ints, views: Collection[int]) -> Matrix:
        """A copy of these rows of `csr`, with the dense ones among `views` filled in."""
        matrix = self.csr()[rows]
        for view in views:
            if (array := self.arrays[view]) is not None:
                own = sparse.csr_array(array[rows], dtype=np.float64)
                placed = own.data, own.indices + self.bounds[view], own.indptr
                matrix = matrix + sparse.csr_array(placed, shape=matrix.shape)
        return matrix

    def for_kernel(self, columns: Iterable[Ints]) -> "Features":
        """The kernel reads sparse views only, so the dense ones that it needs are copied."""
        if all(array is None for array in self.arrays):
            return self
        seen = {view for own in columns for view in self.views_of(own)}
        dense = tuple(view for view in sorted(seen) if self.arrays[view] is not None)
        if dense and dense not in self._for_kernel:
            matrix = self.sparse_rows(np.arange(self.n_rows), dense)
            self._for_kernel[dense] = replace(self, **_laid_out(matrix))
        return self._for_kernel.get(dense, self)

    def subset(self, rows: Ints) -> Self:
        return replace(
            self,
            **_laid_out(self.csr()[rows]),
            arrays=tuple(None if array is None else array[rows] for array in self.arrays),
            lengths=frozen(self.lengths[:, rows], np.float64),
        )

    def scales(self, rows: Ints, doc_length: DocLength) -> Floats:
        """[view, row]: the factors that bring these rows to `doc_length`."""
        if doc_length == "raw":
            return np.ones((len(self.lengths), len(rows)))
        lengths = self.lengths.take(rows, axis=1)
        target = self.mean_lengths[:, None] if doc_length == "mean" else doc_length
        return target / np.where(lengths > 0, lengths, np.inf)

    def reweighted(self, views: Iterable[int], form: Form) -> list[int]:
        """Those of `views` that come to a learner as directions, each at one length."""
        centred = {None: (), "embeddings": self.embeddings, "dense": range(len(self.arrays))}
        return [
            v
            for v in views
            if (form.tfidf if self.arrays[v] is None else v in centred[form.centre])
        ]

    def select(self, rows: Ints, columns: Ints, form: Form) -> Matrix:
        """A private copy of part of the matrix. Each view is scaled before any column is dropped."""
        views = self.views_of(columns) or [0]
        counts = self.csr()[rows] if any(self.arrays[view] is None for view in views) else None
        blocks = [self._in_form(view, rows, counts, form) for view in views]
        if len(blocks) > 1:
            blocks = [
                EMBEDDING_LENGTH * block if view in self.embeddings else block
                for view, block in zip(views, blocks, strict=True)
            ]
        held = np.concatenate([self.columns_of(view) for view in views])
        places = None if np.array_equal(held, columns) else np.searchsorted(held, columns)
        if form.arrays and counts is None:
            array = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
            return array if places is None else array.take(places, axis=1)
        matrix = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        matrix = matrix if places is None else matrix[:, places]
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
        return matrix

    def _in_form(self, view: int, rows: Ints, counts: Matrix, form: Form) -> Matrix:
        first, last = self.bounds[view : view + 2]
        scale, is_direction = (
            self.scales(rows, form.doc_length)[view],
            self.reweighted([view], form),
        )
        if (array := self.arrays[view]) is not None:
            if is_direction:
                return unit_length(array[rows] - self.means[view])
            return array[rows] * scale[:, None]
        block = counts if len(self.arrays) == 1 else counts[:, first:last]
        if is_direction:  # sublinear: each repeat of a word counts for less
            damped = np.minimum(block.data, 1) + np.log(np.maximum(block.data, 1))
            block.data = damped * self.idf[first + block.indices]
            return unit_length(block)
        block.data = block.data * np.repeat(scale, np.diff(block.indptr))
        return block


def _laid_out(matrix: Matrix) -> dict[str, Any]:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    by_column = matrix.tocsc()
    return {
        "by_row": Compressed.of(matrix),
        "by_column": Compressed.of(by_column),
        "compact": Counts.of(by_column),
    }
