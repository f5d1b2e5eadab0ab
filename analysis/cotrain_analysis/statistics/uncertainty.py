"""Tests and intervals for a mean over the seeds of one corpus, with and without its test rows.

Seeds draw their test sets from the same rows, so the luck of those rows does not average out over
seeds, and the spread of the seeds does not show it. With stored predictions it can be estimated.
Let d_s be the figure under seed s of S, psi_s the influence of each source row on it, and u the
mean of the psi_s. The variance of the mean of the d_s is then

    |u|^2 + max(var(d_s) / S - (sum |psi_s|^2 - S |u|^2) / (S (S - 1)), 0).

The first term is the variance over test rows. The second is that over seeds, less the part of it
that is noise of the test rows, which the first has counted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr, stdtrit

from cotrain_analysis.intervals import UPPER_QUANTILE, Floats
from cotrain_analysis.statistics.influence import metric_influence
from cotrain_analysis.statistics.rank_tests import DECIMALS
from cotrain_analysis.statistics.stored_predictions import Integers, Predicted

Booleans = NDArray[np.bool_]

ROUNDING_ERROR = 1e-9  # relative, of a sum of squares


class Uncertainty(NamedTuple):
    """For each of some figures: its mean, half its 95% interval, and the p-value of a mean of 0.

    The `margin` is NaN where nothing varies, and so is `p` unless the mean is 0.
    """

    mean: Floats
    margin: Floats
    p: Floats


class RowSums(NamedTuple):
    """For each of some figures, the sums over source rows that its variance needs."""

    squares: Floats  # of u
    fourth_powers: Floats  # of u
    squares_by_seed: Floats  # of all the psi_s


def varies(values: Floats) -> Booleans:
    """Mark the columns of [seed, figure] that are not the same under every seed."""
    is_varying: Booleans = np.ptp(values, axis=0).round(DECIMALS) > 0
    return is_varying


def over_units(values: Floats) -> Uncertainty:
    """Return Student's t-test and interval for each column of [independent unit, figure]."""
    return _student(values.mean(axis=0), _variance_of_mean(values), max(len(values) - 1, 1))


def over_seeds_and_rows(values: Floats, sums: RowSums) -> Uncertainty:
    """Return the test and interval of the module's formula for each column of [seed, figure]."""
    n_seeds = len(values)
    seed_freedom = max(n_seeds - 1, 1)
    seed_variance = _variance_of_mean(values)
    counted_twice = (sums.squares_by_seed / n_seeds - sums.squares) / seed_freedom
    variance = sums.squares + np.maximum(seed_variance - counted_twice.clip(0), 0)
    # Satterthwaite's degrees of freedom. Those of the rows are |u|^4 / sum(u^4), which is about the
    # number of rows on which two methods differ. So a handful of such rows proves nothing.
    with np.errstate(invalid="ignore"):
        freedom = variance**2 / (sums.fourth_powers + seed_variance**2 / seed_freedom)
    with_rows = _student(values.mean(axis=0), variance, np.maximum(freedom, 1))
    # A few seeds can agree by chance, and then seem to have many degrees of freedom. So the test
    # is never bolder than that over seeds alone.
    seeds_alone = over_units(values)
    return Uncertainty(
        with_rows.mean,
        np.fmax(with_rows.margin, seeds_alone.margin),
        np.fmax(with_rows.p, seeds_alone.p),
    )


class RowTest(NamedTuple):
    """The leads of some pairs of methods, over seeds and test rows.

    Attributes:
        leads: The mean lead of each pair, and its uncertainty.
        is_one_draw: For each pair, whether both methods predict the same under every seed.
        n_rows: The number of distinct test rows.
    """

    leads: Uncertainty
    is_one_draw: Booleans
    n_rows: int


def leads_over_rows(
    runs: Sequence[Sequence[Predicted]], first: Integers, second: Integers, metric: str
) -> RowTest:
    """Test the lead of each method in `first` over that in `second`, over seeds and test rows.

    Args:
        runs: The predictions as [seed, method]. The methods of a seed share its test set.
        first: For each pair, the number of one method.
        second: For each pair, the number of the other.
        metric: The metric that is compared.
    """
    source_rows = np.unique(np.concatenate([methods[0].rows for methods in runs]))
    n_seeds, n_methods = len(runs), len(runs[0])
    values = np.empty((n_seeds, n_methods))
    mean_influence = np.zeros((n_methods, len(source_rows)))
    products = np.zeros((n_methods, n_methods))
    for seed, methods in enumerate(runs):
        scores, influences = zip(*(metric_influence(run, metric) for run in methods), strict=True)
        values[seed], influence = scores, np.array(influences)
        mean_influence[:, source_rows.searchsorted(methods[0].rows)] += influence / n_seeds
        products += influence @ influence.T

    squares, fourth_powers = np.empty((2, len(first)))
    for pair, (one, other) in enumerate(zip(first, second, strict=True)):
        squared = (mean_influence[one] - mean_influence[other]) ** 2
        squares[pair], fourth_powers[pair] = squared.sum(), squared @ squared
    lengths = products.diagonal()
    squares_by_seed = lengths[first] + lengths[second] - 2 * products[first, second]
    sums = RowSums(squares, fourth_powers, squares_by_seed)
    is_fixed = _is_one_draw(values, (mean_influence**2).sum(axis=1), lengths)
    leads = over_seeds_and_rows(values[:, first] - values[:, second], sums)
    return RowTest(leads, is_fixed[first] & is_fixed[second], len(source_rows))


def figures_over_rows(values: Floats, influence: sparse.csr_array) -> tuple[Uncertainty, bool]:
    """Return `over_seeds_and_rows` of what `class_influence` gives, and whether all seeds agree."""
    n_seeds, n_figures = values.shape
    entries = influence.tocoo()
    figures = entries.row % n_figures
    mean_influence = sparse.csr_array(
        (entries.data / n_seeds, (figures, entries.col)), shape=(n_figures, influence.shape[1])
    )
    sums = RowSums(
        mean_influence.power(2).sum(axis=1),
        mean_influence.power(4).sum(axis=1),
        np.bincount(figures, entries.data**2, n_figures).astype(float),
    )
    is_one_draw = _is_one_draw(values, sums.squares, sums.squares_by_seed).all()
    return over_seeds_and_rows(values, sums), bool(is_one_draw)


def units_behind(n_seeds: int, n_rows: int, *, is_one_draw: bool) -> str:
    """Return what an interval over test rows is taken over, such as "60 test rows"."""
    rows = f"{n_rows:,} test rows"
    return rows if is_one_draw else f"{n_seeds} seeds and {rows}"


def _is_one_draw(values: Floats, squares: Floats, squares_by_seed: Floats) -> Booleans:
    """Mark the figures whose value and whose influences are the same under every seed."""
    spread = squares_by_seed - len(values) * squares
    return ~varies(values) & (spread <= ROUNDING_ERROR * squares_by_seed)


def _variance_of_mean(values: Floats) -> Floats:
    if len(values) < 2:
        return np.zeros(values.shape[1])
    return np.where(varies(values), values.var(axis=0, ddof=1) / len(values), 0)


def _student(mean: Floats, variance: Floats, freedom: Floats | int) -> Uncertainty:
    mean = mean.round(DECIMALS + 2) + 0.0  # adding 0 turns -0.0 into 0.0
    error = np.sqrt(variance)
    error[error.round(DECIMALS) == 0] = np.nan
    p_values = np.where(mean == 0, 1, 2 * stdtr(freedom, -np.abs(mean) / error))
    return Uncertainty(mean, stdtrit(freedom, UPPER_QUANTILE) * error, p_values)
