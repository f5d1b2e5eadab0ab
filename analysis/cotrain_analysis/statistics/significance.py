"""Whether methods differ: paired tests within each data set, and rank tests over corpora.

`docs/significance.md` says what each test covers, and how often it errs.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotrain_analysis.intervals import UNKNOWN, Estimate, Floats
from cotrain_analysis.statistics.class_scores import by_class
from cotrain_analysis.statistics.rank_tests import (
    DECIMALS,
    SIGNIFICANCE_LEVEL,
    friedman_test,
    holm_corrected,
    ranks_within_rows,
    smallest_p,
    wilcoxon_p,
)
from cotrain_analysis.statistics.stored_predictions import Integers, stored_predictions
from cotrain_analysis.statistics.uncertainty import (
    leads_over_rows,
    over_units,
    units_behind,
    varies,
)
from cotrain_analysis.sweeps.sweep import Source, Sweep

__all__ = [
    "TEST_CAPTIONS",
    "Family",
    "by_class",
    "describe_tests",
    "families",
    "lead_over_test_rows",
    "paired_tests",
    "test_tables",
]

MIN_CORPORA_TO_RANK = 3
MIN_METHODS_FOR_FRIEDMAN = 3
MAX_METHODS = 40  # more methods are each tested against one of them
MAX_PAIRS = 20_000  # the same holds within data sets, if all of them together have more pairs
MAX_LISTED = 12  # further names in a list are counted

PAIR_COLUMNS = [
    "size", "dataset", "over", "test", "n", "method", "against", "difference", "low", "high", "p",
    "p_holm", "covers", "left_out",
]  # fmt: skip
TEST_CAPTIONS = {
    "friedman": "Friedman's test of whether the ranked methods differ at all over the corpora.",
    "paired_tests": "Pairs of ranked methods, within each data set and over corpora. The column "
    "covers says what a row speaks for. p_holm is corrected for the pairs of one size and data set; "
    "the 95% interval is not.",
}


class Kind(NamedTuple):
    """A kind of paired test: its `test` and `covers`, and its `over` before a data set's name."""

    test: str
    over: str
    covers: str


T_TEST = Kind("t", "seeds of", "new seeds on this corpus's rows")
SIGN_TEST = Kind("sign", "seeds of", "new seeds on this corpus's rows")
SEEDS_AND_ROWS = Kind(
    "t with rows",
    "seeds and test rows of",
    "new seeds and new test rows, with this pool of training rows",
)
ROWS_ALONE = Kind("rows", "test rows of", "new test rows, for these trained models")
ONE_SEED = Kind("none", "seeds of", "nothing: there is one seed")
SAME_SEEDS = Kind("none", "seeds of", "nothing: every seed gives the same results")
NO_SHARED_SEED = Kind("none", "seeds of", "nothing: the two methods share no seed")
NEW_CORPORA = "new corpora like these"


@dataclass(frozen=True, eq=False)
class Family:
    """Methods that are tested against each other, and corrected for together.

    Attributes:
        size: The labelled size.
        dataset: The data set within which they are tested, or None for the tests over corpora.
        values: The metric as [seed, method], NaN where a run is missing; or as [origin, method].
        metric: The metric's name.
        reference: The method that stands for all others, if there are too many pairs.
        tests_all_pairs: False if each method is tested only against the `reference`.
        omissions: What the family leaves out, as phrases.
        n_datasets: The number of data sets behind the `values`.
        predictions: A `Predicted` or None for each of the `values`, if the sweep stored any.
    """

    size: str
    dataset: str | None
    values: pd.DataFrame
    metric: str = "accuracy"
    reference: str = ""
    tests_all_pairs: bool = True
    omissions: tuple[str, ...] = ()
    n_datasets: int = 1
    predictions: NDArray[np.object_] | None = None

    @property
    def ranks(self) -> pd.Series:
        """Return each method's mean rank."""
        return ranks_within_rows(self.values).mean()

    @property
    def n_pairs(self) -> int:
        """Return the number of pairs that are compared."""
        n_methods = len(self.values.columns)
        return n_methods * (n_methods - 1) // 2 if self.tests_all_pairs else n_methods - 1

    @property
    def left_out(self) -> str:
        """Return what the paired tests leave out, or "" if they leave out nothing."""
        if self.tests_all_pairs:
            return "; ".join(self.omissions)
        return "; ".join([*self.omissions, f"pairs without {self.reference} (too many to list)"])

    @property
    def limit(self) -> str:
        """Return a clause on why no pair can be significant over these corpora, or "" if one can."""
        if self.dataset is not None:
            return ""
        opening = (
            f"with {len(self.values)} corpora, no two-sided rank test of a pair can reach 0.05"
        )
        if smallest_p(len(self.values)) >= SIGNIFICANCE_LEVEL:
            return opening
        if smallest_p(len(self.values)) * self.n_pairs >= SIGNIFICANCE_LEVEL:
            return f"{opening} after Holm's correction for {self.n_pairs:,} pairs"
        return ""

    @cached_property
    def friedman(self) -> dict[str, Any] | None:
        """Return the family's row of the table `friedman`, or None if the test does not apply."""
        if self.dataset is not None or len(self.values.columns) < MIN_METHODS_FOR_FRIEDMAN:
            return None
        statistic, p_value = friedman_test(self.values)
        return {
            "size": self.size,
            "datasets": len(self.values),
            "methods": len(self.values.columns),
            "statistic": statistic,
            "p": p_value,
            "covers": NEW_CORPORA,
            "left_out": "; ".join(self.omissions),
        }

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Return the family's rows of the table `paired_tests`."""
        first, second = self._pair_numbers()
        if not len(first):
            return pd.DataFrame(columns=PAIR_COLUMNS)
        if self.dataset is None:
            tests = self._tests_over_corpora(first, second)
        else:
            tests = self._tests_within_dataset(first, second)
        names, margin = self.values.columns.to_numpy(), tests.pop("margin")
        columns = tests | {
            "size": self.size,
            "dataset": pd.array([self.dataset] * len(first), dtype="str"),
            "method": names[first],
            "against": names[second],
            "low": (tests["difference"] - margin).clip(-1, 1),
            "high": (tests["difference"] + margin).clip(-1, 1),
            "p_holm": holm_corrected(tests["p"]),
            "left_out": self.left_out,
        }
        return pd.DataFrame({name: columns[name] for name in PAIR_COLUMNS})

    def _pair_numbers(self) -> tuple[Integers, Integers]:
        """Return the columns of the `method` and of the `against` of each pair, the best first."""
        if len(self.values.columns) < 2:
            return np.zeros(0, int), np.zeros(0, int)
        if self.dataset is None:
            order = np.argsort(self.ranks.to_numpy(), kind="stable")
        else:
            means = np.nanmean(self.values.to_numpy(), axis=0).round(DECIMALS)
            order = np.argsort(-means, kind="stable")
        if self.tests_all_pairs:
            better, worse = np.triu_indices(len(order), 1)
            return order[better], order[worse]
        reference = self.values.columns.get_loc(self.reference)
        return order[order != reference], np.full(len(order) - 1, reference)

    def _tests_over_corpora(self, first: Integers, second: Integers) -> dict[str, Any]:
        values = self.values.to_numpy()
        leads = values[:, first] - values[:, second]
        mean, margin, _ = over_units(leads)
        if smallest_p(len(leads)) >= SIGNIFICANCE_LEVEL:  # an interval would claim what no test can
            margin[:] = np.nan
        covers = NEW_CORPORA
        if self.limit:
            covers += f"; but {self.limit}, so see the tests within each data set"
        return {
            "over": "data sets",
            "test": "Wilcoxon",
            "n": len(leads),
            "difference": mean,
            "margin": margin,
            "p": wilcoxon_p(leads),
            "covers": covers,
        }

    def _tests_within_dataset(self, first: Integers, second: Integers) -> dict[str, Any]:
        """Test each pair on the seeds that both its methods have."""
        values = self.values.to_numpy()
        is_shared = ~np.isnan(values[:, first] - values[:, second])  # [seed, pair]
        has_rows = np.zeros(len(first), bool)
        if self.predictions is not None:
            is_stored = self.predictions.astype(bool)
            has_rows = (is_stored[:, first] & is_stored[:, second] | ~is_shared).all(axis=0)
        # Pairs that have the same seeds are tested at once. Usually those are all pairs.
        groups: dict[bytes, list[int]] = {}
        for pair, pattern in enumerate(np.vstack([is_shared, has_rows]).T):
            groups.setdefault(pattern.tobytes(), []).append(pair)
        tests = [PairTest(NO_SHARED_SEED, 0, np.nan, np.nan, np.nan)] * len(first)
        for pairs in groups.values():
            seeds = is_shared[:, pairs[0]]
            if not seeds.any():
                continue
            if self.predictions is not None and has_rows[pairs[0]]:
                runs = self.predictions[seeds]
                group_tests = _tests_with_rows(runs, first[pairs], second[pairs], self.metric)
            else:
                group_tests = _tests_over_seeds(values[seeds], first[pairs], second[pairs])
            for pair, test in zip(pairs, group_tests, strict=True):
                tests[pair] = test
        kinds, counts, differences, margins, p_values = zip(*tests, strict=True)
        return {
            "over": [f"{kind.over} {self.dataset}" for kind in kinds],
            "test": [kind.test for kind in kinds],
            "n": np.array(counts),
            "difference": np.array(differences),
            "margin": np.array(margins),
            "p": np.array(p_values),
            "covers": [kind.covers for kind in kinds],
        }


class PairTest(NamedTuple):
    """The test of one pair within a data set. `n` counts its seeds, or else its test rows."""

    kind: Kind
    n: int
    difference: float
    margin: float
    p: float


def _tests_over_seeds(values: Floats, first: Integers, second: Integers) -> Iterator[PairTest]:
    """Yield the test of each pair of columns of [seed, method]."""
    n_seeds, method_varies = len(values), varies(values)
    leads = over_units(values[:, first] - values[:, second])
    either_varies = method_varies[first] | method_varies[second]
    for has_draws, mean, margin, p_value in zip(either_varies, *leads, strict=True):
        if not has_draws:
            yield PairTest(SAME_SEEDS if n_seeds > 1 else ONE_SEED, n_seeds, mean, np.nan, np.nan)
        elif np.isnan(p_value):  # the lead is always the same, so t would be infinite
            yield PairTest(SIGN_TEST, n_seeds, mean, np.nan, smallest_p(n_seeds))
        else:
            yield PairTest(T_TEST, n_seeds, mean, margin, p_value)


def _tests_with_rows(
    runs: NDArray[np.object_], first: Integers, second: Integers, metric: str
) -> Iterator[PairTest]:
    """Yield the test of each pair of columns of the predictions [seed, method]."""
    methods = np.union1d(first, second)
    first, second = methods.searchsorted(first), methods.searchsorted(second)
    tested = leads_over_rows(runs[:, methods].tolist(), first, second, metric)
    for is_one_draw, *figures in zip(tested.is_one_draw, *tested.leads, strict=True):
        if is_one_draw:
            yield PairTest(ROWS_ALONE, tested.n_rows, *figures)
        else:
            yield PairTest(SEEDS_AND_ROWS, len(runs), *figures)


def families(sweep: Sweep, results: pd.DataFrame) -> list[Family]:
    """Return, for each size, a family over corpora if it has enough, and one for each data set.

    Args:
        sweep: Gives the metric and the stored predictions.
        results: `Sweep.results`, or a table like it. Its ranked names are the methods.
    """
    columns = ["size", "size_order", "dataset", "corpus", "origin", "name", "algorithm", "seed"]
    is_tested = results.is_ranked & results[sweep.metric].notna()
    ranked = results.loc[is_tested, columns].assign(value=results.loc[is_tested, sweep.metric])
    stored = stored_predictions(sweep)
    if stored.predicted:
        ids = results.loc[is_tested, ["partition_id", "fit_id", "k"]]
        runs = stored.of_runs(ids.partition_id, ids.fit_id, ids.k)
        ranked["predicted"] = np.fromiter(runs, object, len(runs))
    supervised = set(ranked.name[ranked.algorithm == "supervised"].unique())
    corpora = set(ranked.corpus.unique())

    found = []
    for (_, size), rows in ranked.groupby(["size_order", "size"], observed=True):
        if rows.origin.nunique() >= MIN_CORPORA_TO_RANK:
            found.append(_family_over_corpora(size, rows, corpora))
        for dataset, runs_of_dataset in rows.groupby("dataset", observed=True):
            found.append(_family_within_dataset(size, dataset, runs_of_dataset))
    within = [family for family in found if family.dataset is not None]
    n_pairs = sum(family.n_pairs for family in within if len(family.values.columns) <= MAX_METHODS)

    def with_reference(family: Family) -> Family:
        names = family.values.columns.tolist()
        is_crowded = family.dataset is not None and n_pairs > MAX_PAIRS and len(names) > 2
        # The reference is chosen by its name, as a choice by its results would bias the tests.
        reference = min(
            names, key=lambda name: (name not in supervised, len(name), name), default=""
        )
        tests_all_pairs = len(names) <= MAX_METHODS and not is_crowded
        return replace(
            family, metric=sweep.metric, reference=reference, tests_all_pairs=tests_all_pairs
        )

    return [with_reference(family) for family in found]


def _family_over_corpora(size: str, rows: pd.DataFrame, all_corpora: set[str]) -> Family:
    """Return the methods that ran on all data sets of a size, with one mean for each origin."""
    by_dataset = rows.groupby(["origin", "corpus", "dataset", "name"], observed=True).value.mean()
    means = by_dataset.unstack()
    complete = means.dropna(axis=1)
    by_corpus = complete.groupby(["origin", "corpus"], observed=True).mean()
    omissions = (
        *_omission(means.columns.difference(complete.columns), "not run on every data set"),
        *_omission(all_corpora - set(rows.corpus.unique()), f"not run with {size}"),
    )
    by_origin = by_corpus.groupby("origin", observed=True).mean()
    return Family(size, None, by_origin, omissions=omissions, n_datasets=len(means))


def _family_within_dataset(size: str, dataset: str, rows: pd.DataFrame) -> Family:
    """Return the methods of a data set, without those that have one seed where others have more."""
    seed_numbers, seeds = pd.factorize(rows.seed, sort=True)
    name_numbers, names = pd.factorize(rows.name, sort=True)
    values = np.full((len(seeds), len(names)), np.nan)
    values[seed_numbers, name_numbers] = rows.value
    n_seeds = np.bincount(name_numbers)
    is_kept = n_seeds > 1
    if is_kept.sum() < 2:
        is_kept[:] = True
    predictions = None
    if "predicted" in rows:
        predictions = np.full(values.shape, None)
        predictions[seed_numbers, name_numbers] = rows.predicted.to_numpy()
        predictions = _on_one_test_set(predictions[:, is_kept])
    table = pd.DataFrame(values[:, is_kept], index=seeds, columns=names[is_kept])
    omissions = _omission(names[~is_kept], "only one seed")
    return Family(size, dataset, table, omissions=omissions, predictions=predictions)


def _on_one_test_set(predictions: NDArray[np.object_]) -> NDArray[np.object_] | None:
    """Return the predictions [seed, method], or None if the methods of a seed had other test rows.

    That can happen where several sweeps are set side by side.
    """
    for methods in predictions:
        test_sets = [run.rows for run in methods if run]
        if not all(np.array_equal(rows, test_sets[0]) for rows in test_sets):
            return None
    return predictions


def _omission(names: Iterable[str], reason: str) -> tuple[str, ...]:
    """Return a phrase that lists the names with the reason, or no phrase if there are none."""
    quoted = [f'"{name}"' for name in sorted(names)]
    return (f"{_listed(quoted)} ({reason})",) if quoted else ()


def _listed(phrases: Sequence[str], separator: str = ", ") -> str:
    if len(phrases) > MAX_LISTED + 1:
        return f"{separator.join(phrases[:MAX_LISTED])} and {len(phrases) - MAX_LISTED:,} others"
    return separator.join(phrases)


def test_tables(families: Sequence[Family]) -> dict[str, pd.DataFrame]:
    """Return the tables `friedman` and `paired_tests`, without one that would have no rows."""
    tables = {}
    if friedman_rows := [family.friedman for family in families if family.friedman]:
        tables["friedman"] = pd.DataFrame(friedman_rows)
    if pairs := [family.pairs for family in families if family.n_pairs]:
        tables["paired_tests"] = pd.concat(pairs, ignore_index=True)
    return tables


def paired_tests(source: Source) -> pd.DataFrame:
    """Return a test of each pair of ranked methods, within each data set and over corpora.

    The `difference` is the lead of `method` over `against`, with a 95% interval from `low` to
    `high`. `dataset` is null in the tests over corpora. `p_holm` is corrected for the other pairs of
    the same size and data set. `covers` says what a row speaks for, and `left_out` what was not
    compared.
    """
    sweep = Sweep.of(source)
    tables = test_tables(families(sweep, sweep.results))
    return tables.get("paired_tests", pd.DataFrame(columns=PAIR_COLUMNS))


def lead_over_test_rows(sweep: Sweep, pairs: pd.DataFrame) -> Estimate:
    """Return a mean lead in the sweep's metric, with its interval over seeds and test rows.

    Args:
        sweep: Gives the metric and the stored predictions.
        pairs: A row for each seed of one corpus, with the columns `partition_id`, `fit_id`, `k`,
            `baseline_fit_id` and `baseline_k`.

    Returns:
        `UNKNOWN` unless the predictions of all these runs are stored.
    """
    stored = stored_predictions(sweep)
    if not stored.predicted or pairs.empty:
        return UNKNOWN
    runs = stored.of_runs(pairs.partition_id, pairs.fit_id, pairs.k)
    baselines = stored.of_runs(pairs.partition_id, pairs.baseline_fit_id, pairs.baseline_k)
    seeds = [(run, other) for run, other in zip(runs, baselines, strict=True) if run and other]
    if len(seeds) < len(pairs):
        return UNKNOWN
    tested = leads_over_rows(seeds, np.array([0]), np.array([1]), sweep.metric)
    lead, margin = float(tested.leads.mean[0]), float(tested.leads.margin[0])
    low, high = np.clip([lead - margin, lead + margin], -1, 1).tolist()
    over = units_behind(len(seeds), tested.n_rows, is_one_draw=tested.is_one_draw[0])
    return Estimate(lead, low, high, over)


SENTENCES_ON_TESTS = {
    T_TEST.test: "Within a data set, pairs of methods were compared by paired t-tests over seeds. "
    "The seeds share the data set's rows, so these tests speak for those rows, and not for new data.",
    SIGN_TEST.test: "Where every seed gave the same lead, a sign test took the t-test's place.",
    SEEDS_AND_ROWS.test: "Within a data set, pairs of methods were compared by paired t-tests whose "
    "variance counts both the seeds and the sampling of test rows. They take the pool of training "
    "rows as given, and so are too bold about a new corpus if that pool is small.",
    ROWS_ALONE.test: "Where there was one seed, or all seeds gave the same predictions, pairs of "
    "methods were compared over the test rows alone, which speaks only for the models as trained.",
    ONE_SEED.test: "Pairs of methods with fewer than two seeds in common, or with the same results "
    "under every seed, were not tested within their data set.",
    "Wilcoxon": "Over corpora, pairs of methods were compared by Wilcoxon's signed-rank test.",
}


def describe_tests(families: Sequence[Family]) -> list[str]:
    """Return sentences for a paper on which tests were run, what they cover, and what they omit."""
    compared = [family for family in families if family.n_pairs]
    used = {test for family in compared for test in family.pairs.test.unique()}
    sentences = [sentence for test, sentence in SENTENCES_ON_TESTS.items() if test in used]
    if used - {ONE_SEED.test}:
        sentences.append("Holm's correction was applied to each size and data set separately.")
    if any(family.friedman for family in families):
        sentences.append("Methods were compared over corpora with Friedman's test.")
    sentences += _sentences_on_corpora(families)
    if references := sorted(
        {family.reference for family in compared if not family.tests_all_pairs}
    ):
        sentences.append(
            "Where there were too many pairs to list, each method was tested only against "
            f"{_listed(references, ' or ')}."
        )
    places_by_omission: dict[tuple[str, ...], list[str]] = {}
    for family in families:
        if family.omissions:
            place = "over corpora" if family.dataset is None else f"within {family.dataset}"
            places_by_omission.setdefault(family.omissions, []).append(f"{place} at {family.size}")
    for omissions, places in places_by_omission.items():
        sentences.append(f"The tests {_listed(places)} leave out {'; '.join(omissions)}.")
    return sentences


def _sentences_on_corpora(families: Sequence[Family]) -> Iterator[str]:
    """Yield what limits the tests over corpora, and at which sizes there are none."""
    over_corpora = [family for family in families if family.dataset is None]
    if any(family.n_datasets > len(family.values) for family in over_corpora):
        yield "Data sets of one origin were averaged, and count as one corpus."
    for limit in dict.fromkeys(family.limit for family in over_corpora if family.n_pairs):
        if limit:
            yield f"{limit[0].upper()}{limit[1:]}, so see the tests within each data set."
    if sizes := [family.size for family in over_corpora if not family.n_pairs]:
        yield (
            f"There is no test over corpora at {_listed(sizes)}, as no two methods ran on every "
            "data set."
        )
    ranked_sizes = {family.size for family in over_corpora}
    sizes = list(
        dict.fromkeys(family.size for family in families if family.size not in ranked_sizes)
    )
    if sizes and len({family.dataset for family in families} - {None}) > 1:
        yield (
            f"There is no test over corpora at {_listed(sizes)}, as it needs data sets of "
            f"{MIN_CORPORA_TO_RANK} different origins."
        )
