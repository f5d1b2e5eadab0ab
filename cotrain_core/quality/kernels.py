"""What can be learned of a view's rows with no label: their components, and a ridge to any targets."""

import zlib
from typing import Any

import numpy as np
from scipy import linalg

from cotrain_core import streams
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.features import Form
from cotrain_core.features.task import Task, View
from cotrain_core.learners.rows import Rows, unit_length
from cotrain_core.quality.statistics import column_correlations

FORM = Form(tfidf=True, centre="dense")
PENALTY = 1.0  # of the ridge, on rows of unit length
POWER_STEPS = 3
N_FOLDS = 4  # of the canonical correlation
LEAST_EIGENVALUE = 0.01  # a component that explains less than this share of one row is rounding
SHRINKAGE = 0.1  # added to the components' variances of 1, since some lie in a few rows alone


class ViewKernel:
    """The centred cosines between some rows of U in one view, and a ridge regression on those rows.

    Args:
        task: The task.
        view: One of its views, which must hold numbers.
        rows: The rows of U.
        new_rows: The other rows of the task for which the ridge can predict.
        n_components: How many principal components are wanted.

    Attributes:
        components: The rows' principal components as [row, component], each with a variance of 1.
            There are fewer than were wanted if the view has a lower rank, and none if it is constant.
    """

    def __init__(
        self, task: Task, view: View, rows: Ints, new_rows: Ints, n_components: int
    ) -> None:
        source_rows = task.rows_of(view)[np.concatenate([rows, new_rows])]
        matrix = unit_length(task.features.select(source_rows, view.columns, FORM))
        all_rows, n_rows = Rows.of(matrix).in_single_precision(), len(rows)
        cosines = all_rows.products(all_rows[:n_rows])
        cosines -= cosines[:n_rows].mean(axis=0, dtype=np.float64).astype(np.float32)
        cosines -= cosines.mean(axis=1, keepdims=True)
        kernel, self._new_cosines = cosines[:n_rows], cosines[n_rows:]
        # Only equal views may share a start, since what remains of it makes them correlate.
        checksum = zlib.crc32(np.concatenate([view.columns, source_rows]).tobytes())
        start = streams.uniform(task.seed, f"components {checksum}", n_rows * n_components) - 0.5
        self.components = _principal_components(kernel, start.reshape(n_rows, n_components))
        kernel[np.diag_indices(n_rows)] += PENALTY
        # With K + penalty = F F', the inverse is W' W for the triangular W = 1 / F.
        factor = linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self._inverse_factor, _ = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)

    def predict_left_out(self, targets: Floats) -> Floats:
        """Return each row's `targets` [row, class] as the ridge on all the other rows predicts them."""
        diagonal = np.einsum("ij,ij->j", self._inverse_factor, self._inverse_factor)
        predictions: Floats = targets - self._solve(targets) / diagonal[:, None]
        return predictions

    def predict_new(self, targets: list[Floats], positions: list[Ints]) -> list[Floats]:
        """Fit a ridge to each of `targets`, and predict for those `positions` among the new rows."""
        coefficients = np.hsplit(self._solve(np.hstack(targets)), len(targets))
        return [
            (self._new_cosines[wanted] @ of_ridge).astype(np.float64)
            for wanted, of_ridge in zip(positions, coefficients, strict=True)
        ]

    def _solve(self, targets: Floats) -> Any:
        halfway = linalg.blas.strmm(1.0, self._inverse_factor, targets, lower=True)
        return linalg.blas.strmm(1.0, self._inverse_factor, halfway, lower=True, trans_a=True)


def _principal_components(kernel: Any, start: Floats) -> Floats:
    """Return about the leading eigenvectors, by subspace iteration (Halko et al. 2011)."""
    basis = start.astype(np.float32)
    for _ in range(POWER_STEPS):
        basis = linalg.qr(kernel @ basis, mode="economic", check_finite=False)[0]
    eigenvalues, rotation = np.linalg.eigh(basis.T @ (kernel @ basis))
    components: Floats = (basis @ rotation[:, eigenvalues > LEAST_EIGENVALUE]).astype(np.float64)
    components *= len(kernel) ** 0.5
    return components


def canonical_correlations(first: Floats, second: Floats, seed: int) -> Floats:
    """Return the held-out correlation of each pair of canonical directions, the leading pair first.

    The directions are fitted to most rows of two views' `components`, and are correlated on the
    others. The result is the mean over the folds.
    """
    fold_of_row = streams.permutation(seed, "canonical folds", len(first)) % N_FOLDS
    by_fold = []
    for fold in range(N_FOLDS):
        is_held_out = fold_of_row == fold
        to_first, to_second = _canonical_directions(first[~is_held_out], second[~is_held_out])
        by_fold.append(
            column_correlations(first[is_held_out] @ to_first, second[is_held_out] @ to_second)
        )
    correlations: Floats = np.mean(by_fold, axis=0)
    return correlations


def _canonical_directions(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the directions in each view, as [component, direction]."""
    covariance, n_first = np.cov(first, second, rowvar=False), first.shape[1]
    whiten_first = _whitening(covariance[:n_first, :n_first])
    whiten_second = _whitening(covariance[n_first:, n_first:])
    between = whiten_first.T @ covariance[:n_first, n_first:] @ whiten_second
    left, _, right = np.linalg.svd(between, full_matrices=False)
    return whiten_first @ left, whiten_second @ right.T


def _whitening(covariance: Floats) -> Floats:
    factor = np.linalg.cholesky(covariance + SHRINKAGE * np.eye(len(covariance)))
    return np.linalg.inv(factor).T
