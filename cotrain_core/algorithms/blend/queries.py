"""Which rows are most worth a label: those that would settle most doubt about the others."""

from typing import Any

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.blend.neighbourhood import RIDGE, Neighbourhood
from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_core.learners.rows import Rows

MOST_WEIGHED = 500  # past these, one more row hardly depends on the ones before it
SAME_TEXT = 0.999  # as a similarity


def doubt(standardised: Floats) -> Floats:
    """1 where a row's two best classes tie, and toward 0 as one leads."""
    shares = np.sort(softmax(2 * standardised, axis=1), axis=1)
    lead: Floats = shares[:, -1] - shares[:, -2]
    return 1 - lead


def most_telling(near: Neighbourhood, doubts: Floats, is_open: Bools, n: int) -> Ints:
    """Up to `n` of the task's open rows, best first.

    Ridge is the mean of a Gaussian process. Each pick lowers that process's variance most, summed
    over the unlabelled rows with their doubt as weights, given the labels and the picks before it.
    """
    n_labelled, doubts = len(near.labelled), doubts[near.unlabelled].astype(np.float32)
    plain = sum(
        float(weight) * _similarities(rows.products(rows))
        for weight, X in zip(near.view_weights, near.matrices, strict=True)
        for rows in [Rows.of(X.astype(np.float32))]
    )
    is_same = np.asarray(plain)[n_labelled:] > SAME_TEXT
    kernel = (plain + _similarities(near.smoothed(near.smoothed(plain, 3).T.copy(), 3))) / 2
    known = kernel[:n_labelled, :n_labelled] + RIDGE.alpha * np.eye(n_labelled, dtype=np.float32)
    across = kernel[:n_labelled, n_labelled:]
    left = kernel[n_labelled:, n_labelled:] - across.T @ np.linalg.solve(known, across)

    is_open = is_open[near.unlabelled] & ~is_same[:, :n_labelled].any(axis=1)
    settled, variances = doubts @ left**2, left.diagonal() + RIDGE.alpha
    picks: list[int] = []
    factors = np.zeros((min(n, MOST_WEIGHED), len(doubts)), dtype=np.float32)
    while len(picks) < len(factors) and is_open.any():
        best = int(np.where(is_open, doubts**0.3 * settled / variances, -np.inf).argmax())
        is_open &= ~is_same[best, n_labelled:]
        is_open[best] = False
        # The covariance is now `left` less the products of `before`, and is never written out.
        before = factors[: len(picks)]
        new = (left[best] - before[:, best] @ before) / np.sqrt(variances[best])
        weighted = doubts * new
        reach = left @ weighted - (before @ weighted) @ before
        settled += new * (new * (weighted @ new) - 2 * reach)
        variances -= new**2
        factors[len(picks)] = new
        picks.append(best)
    return near.unlabelled[picks]


def _similarities(products: Any) -> Any:
    """Cosines around the mean row, in place of the products."""
    means = products.mean(axis=0)
    products -= means
    products -= (means - means.mean())[:, None]
    lengths = np.sqrt(products.diagonal().clip(1e-9))
    products /= lengths
    products /= lengths[:, None]
    return products
