"""Paired tests and figures by class, against SciPy, scikit-learn, a bootstrap and a planted truth."""

import re
import runpy
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from cotrain_analysis import Sweep
from cotrain_analysis.intervals import UNKNOWN
from cotrain_analysis.report.critical_difference import diagrams
from cotrain_analysis.report.drawing import charts_as_svg
from cotrain_analysis.statistics import significance
from cotrain_analysis.statistics.class_scores import CLASS_COLUMNS, class_figures
from cotrain_analysis.statistics.influence import metric_influence
from cotrain_analysis.statistics.rank_tests import friedman_test, holm_corrected, wilcoxon_p
from cotrain_analysis.statistics.stored_predictions import Predicted
from cotrain_analysis.statistics.uncertainty import leads_over_rows
from cotrain_core.common.metrics import METRICS
from making import TINY, sweep, tiny_spec

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

simulation = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/null_simulation.py"))
)
PAIR = (np.array([0]), np.array([1]))
SCORERS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "macro_f1": lambda truth, predicted: metrics.f1_score(truth, predicted, average="macro"),
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A sweep without predictions."""
    out = tmp_path_factory.mktemp("plain")
    sweep(tiny_spec(seed=0, algorithm="supervised"), out)
    return Sweep(out)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The folder of a sweep with predictions, on three skewed classes."""
    out = tmp_path_factory.mktemp("predicted")
    dataset = TINY | {"n_classes": 3, "imbalance": 3}
    sweep(tiny_spec(dataset, seed=range(3), labelled=9, k=[2, 4]) | {"predictions": True}, out)
    return out


def made_up(n_datasets=1, names=("supervised", "a", "b"), n_seeds=5, step=0.02):
    """Return a table like `Sweep.results`, in which each name is better than the one before."""
    levels = [[f"d{number}" for number in range(n_datasets)], names, range(n_seeds)]
    rows = pd.MultiIndex.from_product(levels, names=["dataset", "name", "seed"]).to_frame(False)
    noise = np.random.default_rng(0).normal(0, 0.01, len(rows))
    return rows.assign(
        size="10 labels",
        size_order=10,
        corpus=rows.dataset,
        origin=rows.dataset,
        algorithm=rows.name,
        is_ranked=True,
        accuracy=0.5 + step * pd.factorize(rows.name)[0] + noise,
    )


def analysed(opened, results):
    """Return the families, the table of pairs, and the sentences on them."""
    families = significance.families(opened, results)
    pairs = significance.test_tables(families)["paired_tests"]
    return families, pairs, " ".join(significance.describe_tests(families))


@pytest.mark.parametrize(
    ("n_units", "decimals", "method"),
    [(6, 9, "exact"), (50, 9, "exact"), (8, 0, stats.PermutationMethod()), (90, 1, "asymptotic")],
)
def test_wilcoxons_and_friedmans_tests_give_the_values_of_scipy(n_units, decimals, method):
    values = np.random.default_rng(0).normal(0.3, 2, (n_units, 3)).round(decimals)
    expected = [stats.wilcoxon(column, method=method).pvalue for column in values.T]
    assert wilcoxon_p(values) == pytest.approx(expected)
    assert friedman_test(pd.DataFrame(values)) == pytest.approx(stats.friedmanchisquare(*values.T))


def test_methods_that_always_tie_do_not_differ():
    assert wilcoxon_p(np.zeros((7, 1))) == 1
    assert friedman_test(pd.DataFrame(np.ones((4, 3)))) == (0, 1)


def test_holms_correction_does_not_count_pairs_without_a_test():
    np.testing.assert_equal(holm_corrected(np.array([0.04, np.nan, 0.01])), [0.04, np.nan, 0.02])


def test_each_pair_gets_a_t_test_on_the_seeds_that_it_shares(plain):
    results = made_up(3).query("not (name == 'a' and seed > 2)")
    _, pairs, sentences = analysed(plain, results)
    within = pairs.dropna(subset="dataset")
    assert len(within) == 9 and set(within.n) == {3, 5}
    for pair in within.itertuples():
        rows = results[results.dataset == pair.dataset]
        both = rows.pivot(index="seed", columns="name", values="accuracy")
        both = both[[pair.method, pair.against]].dropna()
        expected = stats.ttest_rel(both[pair.method], both[pair.against])
        assert (pair.p, pair.low, pair.high) == pytest.approx(
            (expected.pvalue, *expected.confidence_interval())
        )
    for _, family in within.groupby("dataset"):
        assert family.p_holm.min() == pytest.approx(3 * family.p.min())
    over_corpora = pairs[pairs.dataset.isna()]
    assert over_corpora.low.isna().all() and over_corpora.covers.str.contains("reach 0.05").all()
    assert "With 3 corpora, no two-sided rank test of a pair can reach 0.05, so" in sentences


@pytest.mark.parametrize("n_corpora", [5, 6, 7])
def test_the_limit_is_stated_just_when_the_clearest_lead_is_not_significant(plain, n_corpora):
    _, pairs, sentences = analysed(plain, made_up(n_corpora, step=0.1))
    best = pairs[pairs.dataset.isna()].iloc[0]
    assert ("can reach 0.05" in sentences) == (best.p_holm >= 0.05) == (n_corpora < 7)
    assert ("after Holm's correction for 3 pairs" in sentences) == (n_corpora == 6)


def test_data_sets_of_one_origin_are_one_piece_of_evidence(plain):
    results = made_up(6)
    results["corpus"] = results.dataset.replace({"d1": "d0"})
    results["origin"] = results.corpus.replace({"d2": "d0"})
    families, pairs, sentences = analysed(plain, results)
    means = results.query("name == 'a'").groupby("dataset").accuracy.mean()
    assert families[0].values.a.tolist() == pytest.approx(
        [means[["d0", "d1", "d2", "d2"]].mean(), *means[3:]]
    )
    assert set(pairs.n[pairs.dataset.isna()]) == {4} and "count as one corpus" in sentences
    _, pairs, sentences = analysed(plain, results.assign(origin="one"))
    assert pairs.dataset.notna().all() and "no test over corpora at 10 labels" in sentences


@pytest.mark.parametrize(("n_seeds", "reason"), [(1, "one seed"), (5, "the same results")])
def test_seeds_that_do_not_vary_give_no_test(plain, n_seeds, reason):
    results = made_up(n_seeds=n_seeds)
    results["accuracy"] = results.groupby("name").accuracy.transform("first")
    _, pairs, sentences = analysed(plain, results)
    assert pairs[["p", "p_holm", "low", "high"]].isna().all(axis=None)
    assert (pairs.difference > 0).all() and pairs.covers.str.contains(reason).all()
    assert "not tested" in sentences and "Holm" not in sentences


def test_a_lead_that_is_always_the_same_gets_a_sign_test(plain):
    results = made_up(names=["a", "b"], n_seeds=3)
    results["accuracy"] = 0.5 + results.seed / 10 + (results.name == "a") / 30
    (pair,) = analysed(plain, results)[1].itertuples()
    assert (pair.test, pair.p) == ("sign", stats.binomtest(3, 3).pvalue) and np.isnan(pair.low)


def test_the_exports_say_what_they_leave_out(plain):
    results = made_up(4, ["supervised", "a", "b", "rare", "late"])
    results = results.query("not (name == 'rare' and dataset == 'd0')")
    results = results.query("not (name == 'late' and dataset == 'd1' and seed > 0)").copy()
    results.loc[results.dataset == "d3", ["size", "size_order"]] = ["14 labels", 14]
    families, pairs, sentences = analysed(plain, results)
    omitted = '"rare" (not run on every data set); "d3" (not run with 10 labels)'
    assert significance.test_tables(families)["friedman"].left_out.tolist() == [omitted]
    assert set(pairs.left_out[pairs.dataset.isna()]) == {omitted} and omitted in sentences
    assert set(pairs.left_out[pairs.dataset == "d1"]) == {'"late" (only one seed)'}
    assert set(pairs.left_out[pairs.dataset == "d2"]) == {""}
    assert 'within d1 at 10 labels leave out "late"' in sentences
    (diagram,) = diagrams(families)
    assert omitted in " ".join(diagram.chart["title"]["subtitle"])


def test_many_methods_are_each_tested_against_supervised(plain):
    names = ["supervised", *(f"m={number}" for number in range(40))]
    families, pairs, sentences = analysed(plain, made_up(12, names, n_seeds=2, step=0.005))
    assert len(pairs) == 13 * 40 and set(pairs.against) == {"supervised"}
    assert pairs.left_out.str.contains("pairs without supervised").all()
    assert "only against supervised" in sentences
    (diagram,) = diagrams(families)
    left, _, bars = (layer["data"]["values"] for layer in diagram.chart["layer"])
    assert not bars and all(" * (" in method["label"] for method in left)


@pytest.mark.slow
def test_too_many_pairs_in_all_are_cut_to_those_with_supervised(plain):
    names = ["supervised", *(f"m={number}" for number in range(39))]
    _, pairs, _ = analysed(plain, made_up(26, names, n_seeds=2, step=0.005))
    assert (pairs.dataset.notna().sum(), pairs.dataset.isna().sum()) == (26 * 39, 40 * 39 // 2)


@pytest.mark.slow
def test_the_diagram_holds_long_and_chinese_names_whole(plain):
    names = ["supervised", "协同训练" * 12, "co-training, " + "a long name " * 15 + "ends"]
    (diagram,) = diagrams(analysed(plain, made_up(8, names))[0])
    (svg,) = charts_as_svg([diagram.chart])
    texts = {re.sub(r" \(.*", "", text) for text in ElementTree.fromstring(svg).itertext()}
    assert set(names) <= texts


@pytest.mark.parametrize("n_differing", range(9))
def test_a_few_differing_rows_are_significant_just_when_mcnemars_exact_test_says_so(n_differing):
    rows = np.arange(60)
    truth, worse = rows % 2, np.where(rows < n_differing, 1 - rows % 2, rows % 2)
    seed = [Predicted(rows, truth, truth), Predicted(rows, truth, worse)]
    once, repeated = (leads_over_rows([seed] * n, *PAIR, "accuracy") for n in (1, 5))
    assert repeated.is_one_draw.all() and repeated.n_rows == 60
    np.testing.assert_allclose(repeated.leads, once.leads)
    assert (once.leads.p[0] < 0.05) == (2 * 0.5**n_differing < 0.05)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.slow
@pytest.mark.parametrize(("n_seeds", "n_test", "luck"), [(1, 900, 0), (8, 450, 0), (20, 900, 0.3)])
def test_the_interval_is_as_wide_as_that_of_a_plain_bootstrap(metric, n_seeds, n_test, luck):
    random = np.random.default_rng(0)
    world = simulation.World(900, n_test, n_seeds, (0.6, 0.3, 0.1), (1.3, 0.9), 1.5, luck, 0.2)
    runs = world.draw(random)
    # A bootstrap sample gives each source row a count, which all seeds share.
    counts = random.multinomial(900, np.full(900, 1 / 900), size=1000).astype(float)

    def resampled_scores(run):
        cells = np.eye(9)[3 * run.truth + run.classes]
        confusion = (counts[:, run.rows] @ cells).reshape(-1, 3, 3)
        right, true, given = confusion.diagonal(0, 1, 2), confusion.sum(2), confusion.sum(1)
        return {
            "accuracy": right.sum(1) / true.sum(1),
            "balanced_accuracy": (right / true).mean(1),
            "macro_f1": (2 * right / (true + given)).mean(1),
        }[metric]

    leads = np.array([resampled_scores(one) - resampled_scores(other) for one, other in runs])
    if luck:  # Otherwise the seeds differ only in their rows, which would be resampled twice.
        leads = np.take_along_axis(leads, random.integers(n_seeds, size=leads.shape), axis=0)
    margin = leads_over_rows(runs, *PAIR, metric).leads.margin[0]
    assert margin == pytest.approx(1.96 * leads.mean(axis=0).std(), rel=0.12)
    run = runs[0][0]
    assert metric_influence(run, metric)[0] == pytest.approx(SCORERS[metric](*run[1:]))


def test_testing_all_pairs_at_once_is_the_same_as_one_by_one():
    runs = simulation.World(n_test=150, skills=(1, 1.2, 1.4, 2)).draw(np.random.default_rng(0))
    together = leads_over_rows(runs, *np.triu_indices(4, 1), "macro_f1").leads
    for number, (one, other) in enumerate(combinations(range(4), 2)):
        alone = leads_over_rows([[seed[one], seed[other]] for seed in runs], *PAIR, "macro_f1")
        np.testing.assert_allclose(np.array(together)[:, number], np.ravel(alone.leads))


def test_a_class_that_is_always_or_never_found_has_wilsons_interval():
    rows = np.arange(40)
    truth = (rows < 10).astype(int)
    table = pd.DataFrame(class_figures([Predicted(rows, truth, 0 * truth)] * 3, [None] * 3))
    table = table.set_index(["measure", "class"])
    for label, n_found, n_rows in [(0, 30, 30), (1, 0, 10)]:
        expected = stats.binomtest(n_found, n_rows).proportion_ci(method="wilson")
        assert table.loc[("recall", label), ["low", "high"]].tolist() == pytest.approx(expected)
    assert np.isnan(table.high["precision", 1]) and table.change.isna().all()
    assert set(table.over) == {"40 test rows"}


def test_the_figures_by_class_are_those_of_scikit_learn(store):
    opened = Sweep(store)
    truth = pd.read_parquet(store / "partitions").set_index("partition_id").test_labels
    predictions = pd.read_parquet(store / "predictions").fillna({"k": -1})
    predicted = predictions.set_index(["fit_id", "k"]).predicted

    def mean_scores(cell, fit_ids, ks):
        by_seed = [
            metrics.precision_recall_fscore_support(
                truth[partition], predicted[fit, k], zero_division=0
            )
            for partition, fit, k in zip(cell.partition_id, fit_ids, ks.fillna(-1), strict=True)
        ]
        return np.mean(by_seed, axis=0).T  # [class, the three measures and the support]

    table = significance.by_class(opened)
    cells = opened.results.dropna(subset="fit_id").groupby("name")
    assert set(table.method) == set(cells.groups) and table.change.abs().max() > 0
    for name, cell in cells:
        rows, scores = table[table.method == name], mean_scores(cell, cell.fit_id, cell.k)
        assert rows["class"].tolist() == list("000111222")
        np.testing.assert_allclose(rows.estimate, scores[:, :3].ravel())
        np.testing.assert_allclose(rows.support[::3], scores[:, 3])
        if cell.reference_fit_id.notna().all():
            changes = scores - mean_scores(cell, cell.reference_fit_id, cell.reference_k)
            np.testing.assert_allclose(rows.change, changes[:, :3].ravel(), atol=1e-12)


@pytest.mark.parametrize(
    "metric", ["macro_f1", pytest.param("balanced_accuracy", marks=pytest.mark.slow)]
)
def test_stored_predictions_give_the_stored_lead_an_interval_over_rows(store, metric):
    opened = Sweep(store, metric)
    pairs = significance.paired_tests(opened).query("against == 'supervised'")
    assert set(pairs.test) == {"t with rows"}
    for pair in pairs.itertuples():
        cell = opened.results[opened.results["name"] == pair.method]
        runs = cell.assign(baseline_fit_id=cell.reference_fit_id, baseline_k=cell.reference_k)
        lead = significance.lead_over_test_rows(opened, runs)
        assert lead[:3] == pytest.approx((cell.gain.mean(), pair.low, pair.high))
    test_rows = pd.read_parquet(store / "partitions").test_rows
    assert lead.over == f"3 seeds and {test_rows.explode().nunique()} test rows"
    assert significance.lead_over_test_rows(opened, runs[:1]).over == "131 test rows"
    assert significance.lead_over_test_rows(opened, runs.assign(k=99)) is UNKNOWN


@pytest.mark.slow
def test_a_pair_with_a_run_that_lacks_predictions_gets_the_t_test(store):
    opened = Sweep(store)
    results = opened.results.copy()
    results.loc[(results["name"] == "supervised") & (results.seed == 0), "fit_id"] = "unstored"
    pairs = analysed(opened, results)[1]
    has_supervised = (pairs.method == "supervised") | (pairs.against == "supervised")
    assert set(pairs.test[has_supervised]) == {"t"}
    assert set(pairs.test[~has_supervised]) == {"t with rows"}


def test_a_sweep_with_nothing_to_compare_gives_empty_tables(plain):
    by_class, pairs = significance.by_class(plain), significance.paired_tests(plain)
    assert by_class.empty and list(by_class) == CLASS_COLUMNS
    assert pairs.empty and list(pairs) == significance.PAIR_COLUMNS


@pytest.mark.slow
def test_each_test_rejects_about_5_percent_of_the_time_when_nothing_differs():
    """With 500 repetitions, a true rate of 5% lies between 2% and 8% but for 1 time in 500."""
    random, redrawn = np.random.default_rng(0), simulation.REDRAWN
    *with_rows, over_seeds = simulation.rates_within_corpus(redrawn, 500, random)
    assert over_seeds > 0.08  # the t-test does not speak for new rows
    without_affinity = replace(redrawn, affinity=0)
    rates = [
        *with_rows,
        simulation.rates_within_corpus(without_affinity, 500, random)[-1],
        simulation.holm_rate_within_corpus(replace(redrawn, skills=(1,) * 4), 500, random),
        *simulation.rates_over_corpora(20, 4, 500, random),
        *simulation.rates_by_class(simulation.ONE_DRAW, 500, random),
    ]
    assert all(0.02 <= rate <= 0.08 for rate in rates), rates


@pytest.mark.slow
def test_a_lead_in_a_class_of_three_rows_is_not_given_too_short_an_interval():
    world = simulation.WORLDS["one draw, 60 rows, a true lead in the rare classes"]
    random = np.random.default_rng(0)
    assert simulation.rates_within_corpus(world, 500, random)[:3].max() < 0.08
