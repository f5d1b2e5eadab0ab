"""CA and its rivals as predictors of a gain, and CA at each pair of thresholds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import ZERO_TO_ONE, Estimate, Floats
from cotrain_analysis.statistics.association import Question, aucs, rank_correlations
from cotrain_analysis.statistics.dataset_auc import CountedEstimate, dataset_aucs, mean_aucs
from cotrain_analysis.statistics.jackknife import mean_intervals
from cotrain_analysis.sweeps.rival_predictors import exact_setting_numbers, gain_from_settings
from cotrain_analysis.sweeps.settings import PAIRING, SETTING_COLUMNS, names_with_params
from cotrain_analysis.sweeps.signals import FORECAST_SIGNALS, SIGNALS, WINDOWS
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_analysis.sweeps.threshold_pairs import (
    MAIN_PAIR_COLUMNS,
    StoredCA,
    ThresholdPair,
    comparable_ca,
)
from cotrain_analysis.tables import as_columns
from cotrain_core.common.errors import InputError

BEFORE_ANY_RUN = {"labels": "labels per class", "settings": "the settings alone"}
TARGETS = ("gain", "exchange", "over_self_training")
# The columns by which the cases may be divided. Algorithms are always kept apart.
BY_COLUMNS = [
    *(column for column in SETTING_COLUMNS if column != "algorithm"),
    *("origin", "method", "size", "labels", "m_in_spec", *PAIRING),
]
By: TypeAlias = str | Sequence[str] | None

# The statistics of each table, in the order of its rows
AUCS = ("auc", "auc_within_setting")
PREDICTOR_STATISTICS = ("across", "within", "beyond_headroom", "beyond_rivals", *AUCS, "auc_pooled")
THRESHOLD_STATISTICS = ("mean", "across", *AUCS, "auc_pooled")
ONLY_OVER_DATASETS = ("within", "auc_pooled")  # in one data set, they equal `across` and `auc`

FIGURE_COLUMNS = ["statistic", *Estimate._fields, "datasets", "fits"]
CASE_COLUMNS = ["dataset", "origin", "seed"]


class Entrant(NamedTuple):
    """A predictor in one window.

    Attributes:
        column: The column of its values.
        labels: The values that name it in a table.
        rival: The column to hold fixed for `beyond_rivals`.
        is_setting: Whether it follows from the setting, and so cannot be judged within one.
    """

    column: str
    labels: tuple[Any, ...]
    rival: str | None = None
    is_setting: bool = False


def predictors(source: Source, target: str = "gain", by: By = None) -> pd.DataFrame:
    """Return how well CA and each of its rivals predict `target`.

    Args:
        source: A folder of results, a list of folders, or a `Sweep`.
        target: "gain", "exchange" or "over_self_training".
        by: A column or a list of them, such as "dataset" or ["m", "k"], for each value's own
            figures. With "k", every k of a fit is a case, and not only its largest.

    Returns:
        A row for each algorithm, predictor, window and statistic, with the numbers of `datasets`
        and `fits` that it rests on. The statistics are:

        - `auc`: how well the predictor tells whether the target is above 0, within each data set
          and then averaged over corpora. A data set where it always or never is has no AUC.
        - `auc_within_setting`: the same, comparing only fits that differ in nothing but the seed.
        - `auc_pooled`: the same over all fits, which also rewards telling data sets apart.
        - `across`, `within`: the rank correlation over all fits, and inside data sets.
        - `beyond_headroom`: `across`, with the other seeds' supervised accuracy held fixed.
        - `beyond_rivals`: the correlation among fits of one setting, with disagreement held fixed.
          For disagreement itself, CA is held fixed.
    """
    _check_arguments(target, by)
    return predictor_table(Sweep.of(source), [target], by)


def threshold_sensitivity(source: Source, target: str = "gain", by: By = None) -> pd.DataFrame:
    """Return how well CA predicts `target` at each stored pair of thresholds.

    The pairs of one algorithm, scale and window are compared on the same fits.

    Args:
        source: A folder of results, a list of folders, or a `Sweep`.
        target: "gain", "exchange" or "over_self_training".
        by: A column or a list of them, such as "dataset" or ["m", "k"], for each value's own
            figures. With "k", every k of a fit is a case, and not only its largest.

    Returns:
        A row for each algorithm, `scale`, `alpha1`, `alpha2`, `window` and `statistic`. The scale
        is "confidence", "margin", "quantile" or "calibrated". The statistics are CA's `mean`, and
        `across`, `auc`, `auc_within_setting` and `auc_pooled` as in `predictors`. The column
        `thresholds` names the pair in words, with any other pair that was held fixed.
    """
    _check_arguments(target, by)
    return threshold_table(Sweep.of(source), [target], by)


def calibration(source: Source) -> pd.DataFrame:
    """Return CA's mean and its rank correlation with the gain, by learner and document length.

    Those two set how sure a classifier claims to be.
    """
    return Sweep.of(source).by_algorithm(_by_learner)


def predictor_table(
    sweep: Sweep, targets: Sequence[str], by: By = None, only_aucs: bool = False
) -> pd.DataFrame:
    """Return `predictors` for several targets, which share much of the work."""
    by_dataset, others = _split_by(by)
    measures = (sweep.details_by_k if "k" in others else sweep.details).label_free

    def race_in_group(cases: pd.DataFrame) -> pd.DataFrame:
        if others:  # A setting's lead is then over the other settings of its group alone.
            cases = cases.assign(settings=gain_from_settings(cases))
        return race(_with_exact_setting(cases), targets, measures, by_dataset, only_aucs)

    return sweep.by_algorithm(race_in_group, others)


def threshold_table(
    sweep: Sweep, targets: Sequence[str], by: By = None, only_aucs: bool = False
) -> pd.DataFrame:
    """Return `threshold_sensitivity` for several targets, which share much of the work."""
    statistics = AUCS if only_aucs else THRESHOLD_STATISTICS
    by_dataset, others = _split_by(by)
    stored = (sweep.details_by_k if "k" in others else sweep.details).by_thresholds
    analyse = partial(_by_thresholds, stored, targets, statistics, by_dataset)
    return sweep.by_algorithm(analyse, others)


def race(
    cases: pd.DataFrame,
    targets: Sequence[str],
    measures: Sequence[str] = (),
    by: str | None = None,
    only_aucs: bool = False,
) -> pd.DataFrame:
    """Return the `predictors` of one algorithm's cases, the stored `measures` among them."""
    entrants = []
    for signal in (*SIGNALS, *measures):
        rival = "ca" if signal == "disagreement" else "disagreement"
        entrants += [
            Entrant(f"{signal}_{window}", (signal, window), f"{rival}_{window}")
            for window in WINDOWS
        ]
    entrants += [Entrant(name, (name, "end")) for name in FORECAST_SIGNALS]
    entrants += [Entrant(name, (name, "before"), is_setting=True) for name in BEFORE_ANY_RUN]
    entrants = [entrant for entrant in entrants if _varies(cases, entrant.column)]
    statistics = AUCS if only_aucs else PREDICTOR_STATISTICS
    records = _records(cases, entrants, targets, statistics, by)
    return _table(records, ["predictor", "window"], by)


def _check_arguments(target: str, by: By) -> None:
    if target not in TARGETS:
        raise InputError(f"target must be one of {', '.join(TARGETS)}, got {target!r}.")
    for column in as_columns(by):
        if column not in BY_COLUMNS:
            raise InputError(f"by must be None or any of {', '.join(BY_COLUMNS)}, got {column!r}.")


def _split_by(by: By) -> tuple[str | None, list[str]]:
    """Return "dataset" if it is in `by`, and the other columns. All data sets share one pass."""
    columns = as_columns(by)
    return "dataset" if "dataset" in columns else None, [
        name for name in columns if name != "dataset"
    ]


def _with_exact_setting(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.assign(exact_setting=exact_setting_numbers(cases))


def _varies(cases: pd.DataFrame, column: str) -> bool:
    if column not in cases:
        return False
    values = cases[column].to_numpy(dtype=float)
    known = values[~np.isnan(values)]
    return len(known) > 0 and bool(np.ptp(known) > 1e-12)


def _by_thresholds(
    stored: Mapping[ThresholdPair, StoredCA],
    targets: Sequence[str],
    statistics: Sequence[str],
    by: str | None,
    cases: pd.DataFrame,
) -> pd.DataFrame:
    """Return the `threshold_sensitivity` of one algorithm's cases."""
    outcomes = cases[[*CASE_COLUMNS, *targets]].assign(exact_setting=exact_setting_numbers(cases))
    main_pairs = cases[MAIN_PAIR_COLUMNS]
    # A data set's own figures are on the pairs that its own fits share.
    parts = cases.groupby("dataset").indices.values() if by else [np.arange(len(cases))]
    by_labels: dict[tuple[Any, ...], Floats] = defaultdict(lambda: np.full(len(cases), np.nan))
    for numbers in parts:
        for pair, description, ca_by_window in comparable_ca(stored, main_pairs.iloc[numbers]):
            for window, ca in ca_by_window.items():
                by_labels[(*pair, description, window)][numbers] = ca
    entrants = [Entrant(f"ca_{number}", labels) for number, labels in enumerate(by_labels)]
    columns = {entrant.column: by_labels[entrant.labels] for entrant in entrants}
    rows = outcomes.join(pd.DataFrame(columns, index=cases.index))
    records = _records(rows, entrants, targets, statistics, by)
    return _table(records, [*ThresholdPair._fields, "thresholds", "window"], by)


def _by_learner(cases: pd.DataFrame) -> pd.DataFrame:
    entrants = [
        Entrant(f"{signal}_{window}", (signal, window))
        for signal in ("ca", "quantile_ca", "calibrated_ca", "disagreement")
        for window in WINDOWS
    ]
    rows = cases[[*CASE_COLUMNS, "gain", *(entrant.column for entrant in entrants)]]
    learners = [names_with_params(cases, "learner"), cases.doc_length]
    records = [
        (*learner, *record[1:])
        for learner, group in rows.groupby(learners, dropna=False)
        for record in _records(group, entrants, ["gain"], ("mean", "across"))
    ]
    return pd.DataFrame(
        records, columns=["learner", "doc_length", "predictor", "window", *FIGURE_COLUMNS]
    )


def _table(records: list[tuple[Any, ...]], labels: list[str], by: str | None) -> pd.DataFrame:
    leading = ["dataset"] if by else []
    return pd.DataFrame(records, columns=[*leading, "target", *labels, *FIGURE_COLUMNS])


def _records(
    rows: pd.DataFrame,
    entrants: Sequence[Entrant],
    targets: Sequence[str],
    statistics: Sequence[str],
    by: str | None = None,
) -> list[tuple[Any, ...]]:
    """Return the rows of a table: the data set if `by`, the target, the labels and the figures."""
    contests = [(target, entrant) for target in targets for entrant in entrants]
    figures: dict[tuple[tuple[str, ...], int, int], CountedEstimate] = {}
    for order, statistic in enumerate(statistics):
        if by and statistic in ONLY_OVER_DATASETS:
            continue
        numbers = [
            number
            for number, (_, entrant) in enumerate(contests)
            if _applies(statistic, entrant, rows)
        ]
        chosen = [contests[number] for number in numbers]
        if by:
            for dataset, position, figure in _figures_by_dataset(rows, statistic, chosen):
                figures[(dataset,), numbers[position], order] = figure
        else:
            for position, figure in enumerate(_figures(rows, statistic, chosen)):
                figures[(), numbers[position], order] = figure

    records = []
    for (dataset_label, number, order), (estimate, *counts) in sorted(figures.items()):
        if not np.isnan(estimate.estimate):
            target, entrant = contests[number]
            labels = (*dataset_label, target, *entrant.labels, statistics[order])
            records.append((*labels, *estimate, *counts))
    return records


def _applies(statistic: str, entrant: Entrant, rows: pd.DataFrame) -> bool:
    if statistic == "beyond_rivals":
        return entrant.rival in rows
    return not (statistic == "auc_within_setting" and entrant.is_setting)


def _figures(
    rows: pd.DataFrame, statistic: str, contests: Sequence[tuple[str, Entrant]]
) -> list[CountedEstimate]:
    """Return one statistic over all rows, for each target and entrant."""
    if statistic in AUCS:
        return [
            area
            for target, columns in _columns_by_target(contests).items()
            for area in mean_aucs(rows, columns, target, _groups_of(statistic))
        ]
    questions = [_question(statistic, target, entrant) for target, entrant in contests]
    if statistic == "mean":
        columns = [rows[x].where(rows[y].notna()).to_numpy(dtype=float) for x, y, _ in questions]
        estimates = mean_intervals(rows, columns, ZERO_TO_ONE)
    elif statistic == "auc_pooled":
        estimates = aucs(rows, questions)
    else:
        within = "dataset" if statistic == "within" else None
        fixed = "setting" if statistic == "beyond_rivals" else None
        estimates = rank_correlations(rows, questions, within, fixed)
    return [
        CountedEstimate(estimate, *counts)
        for estimate, counts in zip(estimates, _counts(rows, questions), strict=True)
    ]


def _figures_by_dataset(
    rows: pd.DataFrame, statistic: str, contests: Sequence[tuple[str, Entrant]]
) -> Iterator[tuple[str, int, CountedEstimate]]:
    """Yield one statistic in each data set, with the position of its target and entrant."""
    if statistic in AUCS:
        by_contest = [
            areas
            for target, columns in _columns_by_target(contests).items()
            for areas in dataset_aucs(rows, columns, target, _groups_of(statistic))
        ]
        for position, areas in enumerate(by_contest):
            for dataset, area in areas.items():
                yield dataset, position, area
        return
    for name, group in rows.assign(setting=rows.exact_setting).groupby("dataset"):
        for position, figure in enumerate(_figures(group, statistic, contests)):
            yield str(name), position, figure


def _groups_of(statistic: str) -> str:
    return "exact_setting" if statistic == "auc_within_setting" else "dataset"


def _columns_by_target(contests: Sequence[tuple[str, Entrant]]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for target, entrant in contests:
        columns.setdefault(target, []).append(entrant.column)
    return columns


def _question(statistic: str, target: str, entrant: Entrant) -> Question:
    held_fixed = {"beyond_headroom": "start_of_others", "beyond_rivals": entrant.rival}
    column = held_fixed.get(statistic)
    return Question(entrant.column, target, (column,) if column else ())


def _counts(rows: pd.DataFrame, questions: Sequence[Question]) -> Iterator[tuple[int, int]]:
    """Yield the numbers of data sets and of fits in which all of each question's columns are known."""
    dataset = pd.factorize(rows.dataset)[0]
    names = {name for x, y, given in questions for name in (x, y, *given)}
    is_known = {name: ~np.isnan(rows[name].to_numpy(dtype=float)) for name in names}
    for x, y, given in questions:
        held_fixed = [name for name in given if is_known[name].any()]
        is_counted = np.all([is_known[name] for name in (x, y, *held_fixed)], axis=0)
        yield int(np.count_nonzero(np.bincount(dataset[is_counted]))), int(is_counted.sum())
