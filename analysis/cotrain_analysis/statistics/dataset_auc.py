"""The AUC within each data set, and its mean over corpora.

An AUC is the share of *wins* among the *pairs* of a row with y > 0 and a row without: the pair is won
if the first has the higher x, and half won if they tie. Leaving out a unit removes only the pairs that
touch it, so the jackknife needs no new ranking.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotrain_analysis.intervals import UNKNOWN, ZERO_TO_ONE, Estimate, Floats, Units
from cotrain_analysis.statistics.association import MIN_ROWS, Ints, Ranking
from cotrain_analysis.statistics.jackknife import alike_in_known_rows, estimates_from


class CountedEstimate(NamedTuple):
    """An estimate, with the numbers of data sets and of fits that it rests on."""

    estimate: Estimate
    datasets: int
    fits: int


def mean_aucs(
    rows: pd.DataFrame, predictors: Sequence[str], y: str, within: str = "dataset"
) -> list[CountedEstimate]:
    """Return each predictor's AUC within data sets, averaged in each source corpus and then over those.

    A data set without any pair has no AUC, and is left out.

    Args:
        rows: A table that also has the columns `dataset`, `origin` and `seed`.
        predictors: The columns that are to tell whether `y` is positive.
        y: The outcome.
        within: A column of groups, each of which lies in one data set. Only rows of the same group
            make a pair.
    """
    means = [CountedEstimate(UNKNOWN, 0, 0)] * len(predictors)
    for positions, sample in _samples(rows, predictors, y, within):
        if len(sample.dataset) < MIN_ROWS:
            continue
        units = Units.of(sample.origins_and_seeds)
        origin_of_dataset = np.zeros(len(sample.dataset_names), dtype=int)
        origin_of_dataset[sample.dataset] = units.origin
        is_in_origin = np.eye(units.origin.max() + 1)[origin_of_dataset]
        areas = _replicates(sample, units.number)
        with np.errstate(invalid="ignore"):
            by_origin = (np.nan_to_num(areas) @ is_in_origin) / (~np.isnan(areas) @ is_in_origin)
            replicates = np.nansum(by_origin, axis=2) / (~np.isnan(by_origin)).sum(axis=2)
        estimates = estimates_from(replicates, units, ZERO_TO_ONE)
        for position, mean in zip(positions, estimates, strict=True):
            means[position] = CountedEstimate(mean, len(sample.dataset_names), len(sample.dataset))
    return means


def dataset_aucs(
    rows: pd.DataFrame, predictors: Sequence[str], y: str, within: str = "dataset"
) -> list[dict[str, CountedEstimate]]:
    """Return for each predictor the AUC of each data set that has one, with its interval over seeds.

    The arguments are those of `mean_aucs`.
    """
    by_predictor: list[dict[str, CountedEstimate]] = [{} for _ in predictors]
    for positions, sample in _samples(rows, predictors, y, within):
        unit = np.zeros_like(sample.dataset)
        units_by_dataset = []
        for number in range(len(sample.dataset_names)):
            is_in_dataset = sample.dataset == number
            units_by_dataset.append(Units.of(sample.origins_and_seeds[is_in_dataset]))
            unit[is_in_dataset] = units_by_dataset[-1].number
        areas = _replicates(sample, unit)
        for number, units in enumerate(units_by_dataset):
            name, n_fits = sample.dataset_names[number], len(units.number)
            estimates = estimates_from(areas[: units.count + 1, :, number], units, ZERO_TO_ONE)
            for position, area in zip(positions, estimates, strict=True):
                by_predictor[position][name] = CountedEstimate(area, 1, n_fits)
    return by_predictor


class _Sample(NamedTuple):
    """The rows in which some predictors and the outcome are known, in the data sets with an AUC."""

    predictors: list[Floats]
    is_positive: NDArray[np.bool_]
    group: Ints
    dataset: Ints
    dataset_names: list[str]
    origins_and_seeds: pd.DataFrame


def _samples(
    rows: pd.DataFrame, predictors: Sequence[str], y: str, within: str
) -> Iterator[tuple[list[int], _Sample]]:
    """Yield the positions of the predictors that are known in the same rows, and their sample."""
    outcome = rows[y].to_numpy(dtype=float)
    columns = [rows[name].to_numpy(dtype=float) for name in predictors]
    is_positive, group = outcome > 0, pd.factorize(rows[within])[0]
    dataset, names = pd.factorize(rows.dataset, sort=True)
    masks = [~np.isnan(column) & ~np.isnan(outcome) for column in columns]
    for is_known, positions in alike_in_known_rows(masks):
        positives = np.bincount(group, is_known & is_positive)
        negatives = np.bincount(group, is_known & ~is_positive)
        has_pairs = np.bincount(dataset, (positives * negatives)[group]) > 0
        if not has_pairs.any():
            continue
        is_kept = is_known & has_pairs[dataset]
        sample = _Sample(
            predictors=[columns[position][is_kept] for position in positions],
            is_positive=is_positive[is_kept],
            group=group[is_kept],
            dataset=(has_pairs.cumsum() - 1)[dataset[is_kept]],
            dataset_names=list(names[has_pairs]),
            origins_and_seeds=rows[["origin", "seed"]][is_kept],
        )
        yield positions, sample


def _replicates(sample: _Sample, unit: Ints) -> Floats:
    """Return the AUCs as [replicate, predictor, data set], with NaN where no pair is left."""
    n_units, n_datasets = unit.max() + 1, len(sample.dataset_names)
    positive, negative = sample.is_positive.astype(float), (~sample.is_positive).astype(float)
    group_and_unit = np.unique(sample.group * n_units + unit, return_inverse=True)[1]
    negatives_in_group = _group_totals(negative, sample.group)
    positives_in_group = _group_totals(positive, sample.group)
    cell = unit * n_datasets + sample.dataset

    def without_each_unit(as_positive: Floats, as_negative: Floats, inside: Floats) -> Floats:
        """Return a count of pairs as [replicate, data set], from each row's part in them."""
        total = np.bincount(sample.dataset, positive * as_positive)
        # A pair with both rows in the unit would otherwise be removed twice.
        removed = positive * (as_positive - inside) + negative * as_negative
        by_unit = np.bincount(cell, removed, n_units * n_datasets).reshape(n_units, n_datasets)
        return np.vstack([total, total - by_unit])

    negatives_in_unit = _group_totals(negative, group_and_unit)
    pairs = without_each_unit(negatives_in_group, positives_in_group, negatives_in_unit)
    pairs[pairs == 0] = np.nan
    areas = []
    for values in sample.predictors:
        in_group, in_unit = Ranking(values, sample.group), Ranking(values, group_and_unit)
        wins = without_each_unit(
            as_positive=in_group.weight_below(negative),
            as_negative=positives_in_group - in_group.weight_below(positive),
            inside=in_unit.weight_below(negative),
        )
        areas.append(wins / pairs)
    return np.stack(areas, axis=1)


def _group_totals(values: Floats, group: Ints) -> Floats:
    """Return for each row the sum of the values in its group."""
    return np.bincount(group, values).astype(float)[group]
