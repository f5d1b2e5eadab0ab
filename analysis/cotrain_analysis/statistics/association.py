"""How well one column predicts another, by ranks: rank correlations and AUCs.

Ranking is most of the work, and is done afresh in each replicate of the jackknife. So the functions
in the plural answer many questions in one pass, which ranks each column once.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotrain_analysis.intervals import UNKNOWN, ZERO_TO_ONE, Estimate, Floats, Units
from cotrain_analysis.statistics.jackknife import (
    alike_in_known_rows,
    estimates_from,
    replicate_weights,
)
from cotrain_analysis.tables import TIE_DECIMALS, exceeds

Ints = NDArray[np.int64]

MIN_ROWS = 8  # fewer rows than this give no statistic
NEGLIGIBLE_WEIGHT = 1e-12
QUESTIONS_AT_A_TIME = 64  # bounds the memory of a pass


class Question(NamedTuple):
    """How well the column `x` predicts the column `y`, with the columns `given` held fixed."""

    x: str
    y: str
    given: tuple[str, ...] = ()


class Ranking:
    """The order of some values inside each group of rows, from which ranks follow for any weights.

    A *level* is a set of rows that are in one group and have the same value.
    """

    def __init__(self, values: Floats, group: Ints) -> None:
        value_order = np.unique(values.round(TIE_DECIMALS), return_inverse=True)[1]
        keys, self._level_of_row = np.unique(group * len(values) + value_order, return_inverse=True)
        self._group_of_level = keys // len(values)

    def weight_below(self, weight: Floats) -> Floats:
        """Return for each row the weight of its group's lower rows, plus half that of its ties."""
        below: Floats = self._below_and_total(weight)[0][self._level_of_row]
        return below

    def ranks(self, weight: Floats) -> Floats:
        """Return each row's weighted mid-rank inside its group, from -0.5 to 0.5."""
        below, total = self._below_and_total(weight)
        level_ranks = below / np.maximum(total, NEGLIGIBLE_WEIGHT)[self._group_of_level] - 0.5
        ranks: Floats = level_ranks[self._level_of_row]
        return ranks

    def _below_and_total(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return the weight below each level, and the weight of each group."""
        in_level = np.bincount(self._level_of_row, weight)
        in_group = np.bincount(self._group_of_level, in_level)
        in_earlier_groups = (in_group.cumsum() - in_group)[self._group_of_level]
        return in_level.cumsum() - in_level / 2 - in_earlier_groups, in_group.astype(float)


def rank_correlation(
    rows: pd.DataFrame,
    x: str,
    y: str,
    given: Sequence[str] = (),
    within: str | None = None,
    fixed: str | None = None,
) -> Estimate:
    """Return Spearman's correlation of the columns `x` and `y`, with its 95% interval.

    Args:
        rows: A table that also has the columns `origin` and `seed`.
        x: The predictor.
        y: The outcome.
        given: Columns to hold fixed.
        within: A column of groups, inside which ranks are taken and compared.
        fixed: A column of groups, inside which ranks that were taken over all rows are compared.
    """
    return rank_correlations(rows, [Question(x, y, tuple(given))], within, fixed)[0]


def rank_correlations(
    rows: pd.DataFrame,
    questions: Sequence[Question],
    within: str | None = None,
    fixed: str | None = None,
) -> list[Estimate]:
    """Return the `rank_correlation` that answers each of the questions."""
    given_names = {name for question in questions for name in question.given}
    has_values = {name for name in given_names if rows[name].notna().any()}
    questions = [
        Question(x, y, tuple(name for name in given if name != x and name in has_values))
        for x, y, given in questions
    ]
    correlations = [UNKNOWN] * len(questions)
    for sample in samples(rows, questions, within or fixed):
        rank_group = sample.group if within else np.zeros_like(sample.group)
        rankings = [Ranking(values, rank_group) for values in sample.columns.values()]
        products = np.array(
            [
                _centred_products(rankings, weight, sample.group)
                for weight in replicate_weights(sample.units)
            ]
        )
        names = list(sample.columns)
        replicates = []
        for x, y, given in sample.questions:
            needed = [names.index(name) for name in (x, y, *given)]
            replicates.append(_partial_correlation(products[:, needed][:, :, needed]))

        # On Fisher's z scale the interval is nearly symmetric, and cannot pass 1.
        fishers_z = np.arctanh(np.clip(np.column_stack(replicates), -1 + 1e-9, 1 - 1e-9))
        for position, (*z, over) in zip(
            sample.positions, estimates_from(fishers_z, sample.units), strict=True
        ):
            estimate, low, high = np.tanh(np.array(z)).tolist()
            correlations[position] = Estimate(estimate, low, high, str(over))
    return correlations


def _centred_products(rankings: Sequence[Ranking], weight: Floats, group: Ints) -> Floats:
    """Return the ranks' weighted covariances around each group's means, as [column, column]."""
    ranks = np.array([ranking.ranks(weight) for ranking in rankings])
    weighted = ranks * weight
    if group.any():
        sums = np.array([np.bincount(group, column) for column in weighted])
    else:
        sums = weighted.sum(axis=1, keepdims=True)
    means = sums / np.maximum(np.bincount(group, weight), NEGLIGIBLE_WEIGHT)
    total = max(weight.sum(), NEGLIGIBLE_WEIGHT)
    covariances: Floats = (weighted @ ranks.T - means @ sums.T) / total
    return covariances


def _partial_correlation(covariances: Floats) -> Floats:
    """Return the first two columns' correlation given the rest, from [replicate, column, column]."""
    residual = covariances[:, :2, :2]
    if n_given := covariances.shape[1] - 2:
        cross, given = covariances[:, :2, 2:], covariances[:, 2:, 2:]
        invertible = given + 1e-12 * np.eye(n_given)
        residual = residual - cross @ np.linalg.solve(invertible, cross.transpose(0, 2, 1))
    variances = residual[:, [0, 1], [0, 1]]
    variances[variances <= 1e-9] = np.nan  # the column does not vary, or adds nothing to the rest
    correlations: Floats = residual[:, 0, 1] / np.sqrt(variances.prod(axis=1))
    return correlations


def auc(rows: pd.DataFrame, x: str, y: str, within: str | None = None) -> Estimate:
    """Return the chance that a row with `y` > 0 has a higher `x` than a row without.

    Args:
        rows: A table that also has the columns `origin` and `seed`.
        x: The predictor.
        y: The outcome.
        within: A column of groups. Only rows of the same group are then compared.
    """
    return aucs(rows, [Question(x, y)], within)[0]


def aucs(
    rows: pd.DataFrame, questions: Sequence[Question], within: str | None = None
) -> list[Estimate]:
    """Return the `auc` that answers each of the questions."""
    areas = [UNKNOWN] * len(questions)
    for sample in samples(rows, questions, within):
        rankings = {x: Ranking(sample.columns[x], sample.group) for x, _, _ in sample.questions}
        is_positive = {y: exceeds(sample.columns[y]) for _, y, _ in sample.questions}
        replicates = []
        for weight in replicate_weights(sample.units):
            ranks = {x: ranking.ranks(weight) for x, ranking in rankings.items()}
            shares = {
                y: _positive_shares(positive, weight, sample.group)
                for y, positive in is_positive.items()
            }
            replicates.append([0.5 + ranks[x] @ shares[y] for x, y, _ in sample.questions])
        estimates = estimates_from(np.array(replicates), sample.units, ZERO_TO_ONE)
        for position, estimate in zip(sample.positions, estimates, strict=True):
            areas[position] = estimate
    return areas


def _positive_shares(is_positive: NDArray[np.bool_], weight: Floats, group: Ints) -> Floats:
    """Return the factor by which each row's rank counts in the AUC, or NaN if there is no AUC."""
    positives = np.bincount(group, weight * is_positive)
    negatives = np.bincount(group, weight * ~is_positive)
    pairs = (positives * negatives / np.maximum(positives + negatives, NEGLIGIBLE_WEIGHT)).sum()
    shares: Floats = weight * is_positive / (pairs or np.nan)
    return shares


class Sample(NamedTuple):
    """The rows in which all that some questions ask about is known.

    Attributes:
        questions: Those questions.
        positions: Their positions among all questions.
        columns: The values of the columns that they name.
        group: Each row's group, as a number from 0.
        units: The rows' units of evidence.
    """

    questions: list[Question]
    positions: list[int]
    columns: dict[str, Floats]
    group: Ints
    units: Units


def samples(
    rows: pd.DataFrame, questions: Sequence[Question], groups: str | None
) -> Iterator[Sample]:
    """Yield the samples that answer the questions, apart from those of fewer than `MIN_ROWS`."""
    names = [(x, y, *given) for x, y, given in questions]
    columns = {
        name: rows[name].to_numpy(dtype=float, na_value=np.nan) for name in set().union(*names)
    }
    is_number = {name: ~np.isnan(values) for name, values in columns.items()}
    masks = [np.logical_and.reduce([is_number[name] for name in needed]) for needed in names]
    for is_known, alike in alike_in_known_rows(masks):
        n_rows = is_known.sum()
        if n_rows < MIN_ROWS:
            continue
        units = Units.of(rows[["origin", "seed"]][is_known])
        group = pd.factorize(rows[groups][is_known])[0] if groups else np.zeros(n_rows, dtype=int)
        for start in range(0, len(alike), QUESTIONS_AT_A_TIME):
            positions = alike[start : start + QUESTIONS_AT_A_TIME]
            needed = dict.fromkeys(name for position in positions for name in names[position])
            known = {name: columns[name][is_known] for name in needed}
            yield Sample(
                [questions[position] for position in positions], positions, known, group, units
            )
