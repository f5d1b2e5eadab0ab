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
from cotrain_analysis.tables import as_columns, as_numbers, exceeds, group_numbers, require_columns


class CountedEstimate(NamedTuple):
    """An estimate, with the numbers of data sets and of fits that it rests on."""

    estimate: Estimate
    datasets: int
    fits: int


def auc_within(
    rows: pd.DataFrame,
    predictors: Sequence[str],
    target: str,
    within: Sequence[str],
    above: float = 0.0,
) -> pd.DataFrame:
    """Return how well each predictor tells whether `target` exceeds `above`, among like rows.

    Two rows make a pair if they have one source, agree in all columns `within`, and the target of
    just one exceeds `above`. A source's AUC is the share of its pairs that the predictor puts in the
    right order, and the estimate is the mean over the sources that have a pair.

    Args:
        rows: A table that also has the columns `origin` and `seed`.
        predictors: The columns to judge. Each is judged on the rows in which it is known.
        target: The outcome.
        within: The columns in which the rows of a pair agree.
        above: The value that the target must exceed by more than a rounding error.

    Returns:
        A row for each `predictor`, with the fields of `Estimate` and the numbers of `corpora`, `rows`
        and `pairs` behind it. Fewer than eight rows in pairs give no estimate.
    """
    predictors, within = as_columns(predictors), as_columns(within)
    require_columns(rows, ["origin", "seed", *predictors, target, *within])
    source = group_numbers(rows, ["origin"])
    # The columns get numbers for names, so that none of the user's can be overwritten.
    columns = {str(number): as_numbers(rows, name) for number, name in enumerate(predictors)}
    table = pd.DataFrame(
        {
            **columns,
            "lead": as_numbers(rows, target) - above,
            "group": group_numbers(rows, ["origin", *within]),
            "dataset": source,
            "origin": source,
            "seed": rows.seed.to_numpy(),
        }
    )
    records = [(name, *UNKNOWN, 0, 0, 0) for name in predictors]
    for positions, sample in _samples(table, list(columns), "lead", "group", only_in_pairs=True):
        counts = len(sample.dataset_names), len(sample.dataset), sample.n_pairs
        for position, mean in zip(positions, _means_over_corpora(sample), strict=True):
            records[position] = (predictors[position], *mean, *counts)
    return pd.DataFrame(
        records, columns=["predictor", *Estimate._fields, "corpora", "rows", "pairs"]
    )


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
        for position, mean in zip(positions, _means_over_corpora(sample), strict=True):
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
    n_pairs: int


def _means_over_corpora(sample: _Sample) -> list[Estimate]:
    """Return each predictor's AUC, averaged over the data sets of a corpus and then over corpora."""
    if len(sample.dataset) < MIN_ROWS:
        return [UNKNOWN] * len(sample.predictors)
    units = Units.of(sample.origins_and_seeds)
    origin_of_dataset = np.zeros(len(sample.dataset_names), dtype=int)
    origin_of_dataset[sample.dataset] = units.origin
    is_in_origin = np.eye(units.origin.max() + 1)[origin_of_dataset]
    areas = _replicates(sample, units.number)
    with np.errstate(invalid="ignore"):
        by_origin = (np.nan_to_num(areas) @ is_in_origin) / (~np.isnan(areas) @ is_in_origin)
        replicates = np.nansum(by_origin, axis=2) / (~np.isnan(by_origin)).sum(axis=2)
    return estimates_from(replicates, units, ZERO_TO_ONE)


def _samples(
    rows: pd.DataFrame, predictors: Sequence[str], y: str, within: str, only_in_pairs: bool = False
) -> Iterator[tuple[list[int], _Sample]]:
    """Yield the positions of the predictors that are known in the same rows, and their sample.

    With `only_in_pairs`, the sample also lacks the groups that have no pair.
    """
    outcome = rows[y].to_numpy(dtype=float)
    columns = [rows[name].to_numpy(dtype=float) for name in predictors]
    is_positive, group = exceeds(outcome), pd.factorize(rows[within])[0]
    dataset, names = pd.factorize(rows.dataset, sort=True)
    masks = [~np.isnan(column) & ~np.isnan(outcome) for column in columns]
    for is_known, positions in alike_in_known_rows(masks):
        positives = np.bincount(group, is_known & is_positive)
        negatives = np.bincount(group, is_known & ~is_positive)
        pairs_in_group = positives * negatives
        has_pairs = np.bincount(dataset, pairs_in_group[group]) > 0
        if not has_pairs.any():
            continue
        is_kept = is_known & (pairs_in_group[group] > 0 if only_in_pairs else has_pairs[dataset])
        sample = _Sample(
            predictors=[columns[position][is_kept] for position in positions],
            is_positive=is_positive[is_kept],
            group=group[is_kept],
            dataset=(has_pairs.cumsum() - 1)[dataset[is_kept]],
            dataset_names=list(names[has_pairs]),
            origins_and_seeds=rows[["origin", "seed"]][is_kept],
            n_pairs=int(pairs_in_group.sum()),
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
    units_split_groups = group_and_unit.max() + 1 > len(np.unique(sample.group))
    areas = []
    for values in sample.predictors:
        in_group = Ranking(values, sample.group)
        wins_in_group = wins_in_unit = in_group.weight_below(negative)
        if units_split_groups:
            wins_in_unit = Ranking(values, group_and_unit).weight_below(negative)
        wins = without_each_unit(
            as_positive=wins_in_group,
            as_negative=positives_in_group - in_group.weight_below(positive),
            inside=wins_in_unit,
        )
        areas.append(wins / pairs)
    return np.stack(areas, axis=1)


def _group_totals(values: Floats, group: Ints) -> Floats:
    """Return for each row the sum of the values in its group."""
    return np.bincount(group, values).astype(float)[group]
