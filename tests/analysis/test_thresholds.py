"""CA's AUC at each pair of thresholds and in each data set, against scikit-learn on the raw tables."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cotrain_analysis as analysis
from cotrain import InputError
from cotrain_analysis.report.ca_findings import CA_CAPTIONS, ca_finding, ca_headlines, ca_tables
from cotrain_analysis.sweeps.threshold_pairs import StoredCA, ThresholdPair, comparable_ca
from making import TINY, sweep, tiny_spec

ONE_CORPUS = [{"source": "synthetic", "rows": 600, "signal": 0.25}]
THREE_SIZES = {"seed": range(20), "labelled": [6, 20, 60], "m": 2, "k": 10}
LAST_ITERATIONS = {"start": 0, "early": 9, "whole": np.inf}


def raw_fits(folder, algorithm="co-training", target="gain"):
    """The algorithm's fits at their longest k, with the lead over the target's baseline in `lead`."""
    runs, baselines = (read_table(folder, table) for table in ("runs", "baselines"))
    role = {"gain": "supervised", "exchange": "no-exchange"}[target]
    fits = runs[runs.algorithm == algorithm].merge(baselines[baselines.role == role])
    fits["lead"] = fits.accuracy - fits.baseline_run_id.map(runs.set_index("run_id").accuracy)
    return fits.sort_values("k").drop_duplicates("fit_id", keep="last").set_index("fit_id")


@cache
def read_table(folder, table):
    parts = (pd.read_parquet(part) for part in (folder / table).glob("*.parquet"))
    return pd.concat(parts, ignore_index=True).drop_duplicates()


def with_raw_ca(folder, fits, condition, window="whole"):
    """The fits that have rows of `ca` under `condition`, with their mean in `signal`."""
    ca = read_table(folder, "ca").query(f"measured_on == 'test' and {condition}")
    means = ca[ca.iteration <= LAST_ITERATIONS[window]].groupby("fit_id").ca.mean()
    return fits.assign(signal=means).dropna(subset="signal")


def naive_auc(fits):
    return roc_auc_score(fits.lead > 0, fits.signal)


def aucs(table, window="whole", statistic="auc"):
    return table[(table.window == window) & (table.statistic == statistic)]


def sentences(folder, algorithm="co-training"):
    """The first headline as text, its tone, and the finding."""
    opened = analysis.Sweep(folder)
    tables = ca_tables(opened)
    assert tables.keys() == CA_CAPTIONS.keys()
    line = ca_headlines(tables)[0]
    headline = f"{line['subject']} {line['verdict']}{line['rest']}"
    return headline, line["tone"], ca_finding(opened, tables, algorithm)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scale", "axis", "learner", "expected"),
    [
        (
            "confidence",
            "alpha",
            {},
            {(0.6, 0.55): 0.40, (0.8, 0.6): 0.43, (0.99, 0.9): 0.59, (0.9999, 0.999): 0.62},
        ),
        (
            "margin",
            "margin_alpha",
            {"learner": "linear-svm"},
            {(0.05, 0.02): 0.35, (0.2, 0.1): 0.65, (0.5, 0.3): 0.65, (1.0, 0.8): 0.68},
        ),
    ],
)
def test_each_pair_of_thresholds_has_its_auc(scale, axis, learner, expected, tmp_path):
    grid = THREE_SIZES | learner | {axis: [list(pair) for pair in expected]}
    sweep({"dataset": ONE_CORPUS, "grid": grid}, tmp_path)
    table = aucs(analysis.threshold_sensitivity(tmp_path))
    assert set(table.scale) == {scale}
    assert table.set_index(["alpha1", "alpha2"]).estimate.round(2).to_dict() == expected
    fits = raw_fits(tmp_path)
    for row in table.itertuples():
        naive = naive_auc(with_raw_ca(tmp_path, fits, f"{axis}1 == {row.alpha1}"))
        assert row.estimate == pytest.approx(naive)

    headline, tone, finding = sentences(tmp_path)
    (lowest, worst), *_, (highest, best) = expected.items()
    words = "the margins" if scale == "margin" else "the thresholds"
    expected_range = (
        f"{worst:.2f} at {words} {lowest[0]:g} and {lowest[1]:g} (the worst) to {best:.2f} at "
        f"{words} {highest[0]:g} and {highest[1]:g} (best of 4 on the test set)"
    )
    assert expected_range in headline and expected_range in finding
    assert tone == "unclear" and "foresaw" not in headline and "coin" not in finding


@pytest.mark.slow
def test_the_auc_is_taken_within_each_corpus(tmp_path):
    synthetic = {"source": "synthetic", "rows": 800}
    datasets = [
        synthetic | {"name": "independent", "origin": "independent", "signal": 0.24},
        synthetic | {"name": "copied", "origin": "copied", "signal": 0.15, "dependence": 0.9},
        {"source": "digits"},
    ]
    sweep({"dataset": datasets, "grid": {"seed": range(30), "m": 2, "k": 5}}, tmp_path)
    opened = analysis.Sweep(tmp_path)
    fits = with_raw_ca(tmp_path, raw_fits(tmp_path), "scale == 'confidence'")
    naive = {name: naive_auc(fits[fits.dataset == name]) for name in ("independent", "copied")}
    assert naive == pytest.approx({"independent": 0.41, "copied": 0.52}, abs=0.005)

    for analyse, condition in (
        (analysis.predictors, "predictor == 'ca'"),
        (analysis.threshold_sensitivity, "scale == 'confidence'"),
    ):
        by_dataset = aucs(analyse(opened, by="dataset").query(condition))
        assert by_dataset.set_index("dataset").estimate.to_dict() == pytest.approx(naive)
        table = analyse(opened).query(condition)
        (mean,) = aucs(table).itertuples()
        assert mean.estimate == pytest.approx(np.mean(list(naive.values())))
        assert (mean.datasets, mean.fits, mean.over) == (2, 60, "30 seeds")
        (pooled,) = aucs(table, statistic="auc_pooled").itertuples()
        assert pooled.estimate == pytest.approx(naive_auc(fits))
        assert (round(pooled.estimate, 2), pooled.datasets, pooled.fits) == (0.78, 3, 90)

    headline, tone, finding = sentences(tmp_path)
    assert tone == "unclear" and "from 0.41 on independent to 0.52 on copied" in headline
    assert "the thresholds 0.8 and 0.6" in headline and "0.78" not in headline + finding
    assert "on digits, where no fit gains" in finding and "exchange" in finding


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Co-training with posteriors and with margins, and VCT-1, whose members have one kind each."""
    folder = tmp_path_factory.mktemp("mixed")
    grid = tiny_spec(
        seed=range(8),
        labelled=[6, 20],
        k=11,
        alpha=[[0.8, 0.6], [0.99, 0.9]],
        margin_alpha=[[1.0, 0.8], [0.5, 0.3], [0.2, 0.1]],
        quantile_alpha=[[0.5, 0.5], [0.7, 0.3]],
    )["grid"]
    grids = [grid, grid | {"learner": "linear-svm"}, grid | {"algorithm": "vct-1"}]
    sweep({"dataset": [TINY], "grid": grids}, folder)
    return folder


@pytest.mark.parametrize("target", ["gain", pytest.param("exchange", marks=pytest.mark.slow)])
def test_each_scale_is_judged_on_the_fits_that_have_it(mixed, target):
    table = analysis.threshold_sensitivity(mixed, target).query("algorithm == 'co-training'")
    assert aucs(table).groupby("scale").fits.agg(list).to_dict() == {
        "confidence": [16, 16],
        "margin": [16, 16, 16],
        "quantile": [32, 32],
    }
    fits = raw_fits(mixed, target=target)
    for row in table[(table.statistic == "auc") & (table.window != "start")].itertuples():
        condition = f"scale == '{row.scale}' and alpha1 == {row.alpha1}"
        if row.scale == "margin":
            condition = f"margin_alpha1 == {row.alpha1}"
        naive = naive_auc(with_raw_ca(mixed, fits, condition, row.window).round({"signal": 12}))
        assert row.estimate == pytest.approx(naive)


def test_with_both_kinds_of_learner_one_pair_varies_and_the_other_is_held(mixed):
    table = analysis.threshold_sensitivity(mixed).query("algorithm == 'vct-1'")
    means = aucs(table, statistic="mean").query("scale != 'quantile'")
    fits = raw_fits(mixed, "vct-1")
    assert len(means) == 5
    for row in means.itertuples():
        alpha, margin = (row.alpha1, 1.0) if row.scale == "confidence" else (0.8, row.alpha1)
        condition = f"alpha1 == {alpha} and margin_alpha1 == {margin}"
        assert row.estimate == pytest.approx(with_raw_ca(mixed, fits, condition).signal.mean())
        assert f"thresholds {alpha:g} and" in row.thresholds
        assert f"margins {margin:g} and" in row.thresholds


@pytest.mark.slow
def test_the_finding_gives_each_scale_and_the_auc_within_settings(mixed):
    finding = sentences(mixed)[2]
    assert "(best of 3 on the test set)" in finding and "the quantiles 0.7 and 0.3" in finding
    assert "among fits of the same setting" in finding
    assert "one seed" not in finding and "nan" not in finding.split()


@pytest.mark.slow
def test_pairs_are_compared_on_the_same_fits_and_rounds(tmp_path):
    usual, strict, brief = [0.8, 0.6], [0.99, 0.9], [0.7, 0.7]
    sweep(tiny_spec(seed=range(14), k=6, alpha=usual), tmp_path / "first")
    sweep(tiny_spec(seed=range(14), k=2, alpha=brief), tmp_path / "first")
    sweep(tiny_spec(seed=range(10), k=6, alpha=[usual, strict]), tmp_path / "both")
    sweep(tiny_spec(seed=range(10), k=6, alpha=strict), tmp_path / "second")
    together = analysis.threshold_sensitivity([tmp_path / "first", tmp_path / "second"])
    assert set(together.alpha1) == {0.8, 0.99} and together.fits.max() == 10
    pd.testing.assert_frame_equal(together, analysis.threshold_sensitivity(tmp_path / "both"))


@pytest.mark.slow
def test_a_data_set_with_pairs_of_its_own_keeps_them_and_the_finding_says_so(tmp_path):
    datasets = [TINY | {"name": "first"}, TINY | {"name": "second", "words": 12}]
    grid = tiny_spec(seed=range(10), labelled=[6, 20])["grid"]
    grids = [
        grid | {"dataset": "first", "alpha": [[0.8, 0.6], [0.99, 0.9]]},
        grid | {"dataset": "second", "alpha": [0.7, 0.7]},
    ]
    sweep({"dataset": datasets, "grid": grids}, tmp_path)
    table = aucs(analysis.threshold_sensitivity(tmp_path, by="dataset"))
    assert table.groupby("dataset").alpha1.agg(list).to_dict() == {
        "first": [0.8, 0.99],
        "second": [0.7],
    }
    finding = sentences(tmp_path)[2]
    assert "20 of the 40 fits" in finding and "the thresholds 0.7 and 0.7 is left out" in finding


def compared(ca_by_alpha):
    """The whole-fit CA that is kept of each pair. None is not stored, and NaN is 0/0."""
    stored = {
        ThresholdPair("confidence", alpha, 0.5): StoredCA(
            np.array([value is not None for value in values]),
            np.tile(np.array(values, dtype=float)[:, None], 3),
        )
        for alpha, values in ca_by_alpha.items()
    }
    thresholds = {"alpha1": 0.8, "alpha2": 0.5, "margin_alpha1": np.nan, "margin_alpha2": np.nan}
    cases = pd.DataFrame(thresholds, index=range(4))
    return {
        pair.alpha1: np.flatnonzero(~np.isnan(ca["whole"])).tolist()
        for pair, _, ca in comparable_ca(stored, cases)
    }


def test_pairs_that_no_fit_shares_are_not_compared():
    assert compared({0.8: [1, 1, 1, None], 0.9: [None, None, None, 1]}) == {0.8: [0, 1, 2]}


def test_a_fit_without_ca_at_one_pair_is_left_out_at_all():
    nan = np.nan
    kept = compared({0.8: [1, 1, 1, 1], 0.9: [1, nan, 1, 1], 1.0: [nan, nan, nan, 1]})
    assert kept == {0.8: [0, 2, 3], 0.9: [0, 2, 3], 1.0: []}


@pytest.mark.parametrize("analyse", [analysis.predictors, analysis.threshold_sensitivity])
def test_a_wrong_argument_is_refused_before_any_store_is_read(analyse, tmp_path):
    with pytest.raises(InputError, match="target must be one of"):
        analyse(tmp_path / "missing", target="accuracy")
    with pytest.raises(InputError, match="by must be None or"):
        analyse(tmp_path / "missing", by="seed")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "grid", [{"seed": 0}, {"algorithm": "supervised"}, {"seed": range(9), "baselines": False}]
)
def test_too_few_cases_give_no_headline(grid, tmp_path):
    sweep(tiny_spec(**grid), tmp_path)
    opened = analysis.Sweep(tmp_path)
    tables = ca_tables(opened)
    assert ca_headlines(tables) == []
    assert ca_finding(opened, tables, "co-training").startswith("Cannot tell")
