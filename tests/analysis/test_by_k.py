"""The cases at every k, against the raw tables and against sweeps that stop at that k."""

import numpy as np
import pandas as pd
import pytest

import cotrain
import cotrain_analysis as analysis
from making import sweep, tiny_spec

KS = [0, 3, 12, 40, 50]  # U is empty before the last two.
GRID = {
    "seed": range(5),
    "m": [1, 2],
    "alpha": [[0.8, 0.6], [0.99, 0.9]],
    "quantile_alpha": [0.5, 0.5],
    "split": ["natural", "duplicate"],
}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_k")
    sweep(tiny_spec(k=KS, **GRID), folder)
    return analysis.Sweep(folder)


@pytest.mark.slow
def test_every_row_has_the_figures_of_the_raw_tables(opened):
    cases, store = analysis.cases_by_k(opened, thresholds=True), opened.stores[0]
    assert cases.groupby("is_control").k.agg(list).tolist() == [KS * 10, KS * 10]
    assert cases.same.isna().all() and cases.noise.isna().all()
    runs, ca = store.runs.set_index("run_id"), store.ca.query("measured_on == 'test'")
    baselines = store.baselines.set_index(["run_id", "role"]).baseline_run_id
    roles = {"gain": "supervised", "exchange": "no-exchange", "over_self_training": "self-training"}
    for _, case in cases.iloc[::7].iterrows():
        for lead, role in roles.items():
            baseline = runs.loc[baselines[case.run_id, role]]
            assert case[lead] == case.accuracy - baseline.accuracy
            assert case[f"balanced_{lead}"] == case.balanced_accuracy - baseline.balanced_accuracy
        own = ca[(ca.fit_id == case.fit_id) & (ca.iteration <= case.k)]
        for (scale, alpha1, alpha2), rows in own.groupby(["scale", "alpha1", "alpha2"]):
            stored = case[[f"ca {scale} {alpha1} {alpha2} {end}" for end in ("start", "whole")]]
            naive = [rows.ca[rows.iteration == 0].mean(), rows.ca.mean()]
            assert stored.tolist() == pytest.approx(naive, nan_ok=True)
        curve = store.iterations.query("fit_id == @case.fit_id and iteration <= @case.k")
        assert case.share_taken == (curve.n_labelled.max() - 6) / 60
        assert case.disagreement_early == pytest.approx(
            curve.disagreement[curve.iteration < 10].mean()
        )


def test_a_case_has_the_id_and_the_ca_of_the_run_at_its_thresholds(opened):
    runs, columns = opened.stores[0].runs.set_index("run_id"), ["k", "alpha1", "alpha2", "ca"]
    for cases in (opened.cases, analysis.cases_by_k(opened)):
        assert set(cases.alpha1) == {0.8}
        pd.testing.assert_frame_equal(
            cases.set_index("run_id")[columns], runs.loc[cases.run_id, columns], check_dtype=False
        )


def test_a_k_beyond_the_end_of_u_repeats_the_last_result(opened):
    cases = analysis.cases_by_k(opened, thresholds=True)
    columns = ["gain", "exchange", "share_taken", "ca_whole", "ca quantile 0.5 0.5 whole"]
    at_40, at_50 = (cases.loc[cases.k == k, columns].to_numpy() for k in (40, 50))
    assert np.array_equal(at_40, at_50) and (at_40[:, 2] == 1).all()


@pytest.mark.slow
def test_the_figures_at_one_k_are_those_of_a_sweep_that_stops_there(opened, tmp_path):
    sweep(tiny_spec(k=12, **GRID), tmp_path)
    short = analysis.Sweep(tmp_path)
    columns = [*short.details.signals, "fit_id", "gain", "exchange", "ensemble", "start_of_others"]
    pd.testing.assert_frame_equal(
        analysis.cases_by_k(opened)
        .query("k == 12 and not is_control")[columns]
        .set_index("fit_id"),
        short.cases[columns].set_index("fit_id"),
    )
    for analyse in (analysis.threshold_sensitivity, analysis.predictors):
        for by in ([], ["dataset"]):
            table = analyse(opened, by=["k", *by]).query("k == 12").drop(columns="k")
            assert len(table) > 10
            pd.testing.assert_frame_equal(table.reset_index(drop=True), analyse(short, by=by))


@pytest.mark.slow
def test_by_m_keeps_each_fit_at_its_longest_k(opened):
    table = analysis.threshold_sensitivity(opened, by="m")
    means = table.query("statistic == 'mean' and window == 'whole' and scale == 'quantile'")
    naive = opened.cases.groupby("m").quantile_ca_whole.mean()
    assert means.set_index("m").estimate.to_dict() == pytest.approx(naive.to_dict())


@pytest.mark.slow
def test_a_pair_that_is_stored_for_a_short_k_counts_only_there(tmp_path):
    sweep(tiny_spec(k=6), tmp_path)
    sweep(tiny_spec(k=2, alpha=[0.7, 0.7]), tmp_path)
    cases = analysis.cases_by_k(tmp_path, thresholds=True)
    assert cases["ca confidence 0.7 0.7 whole"].notna().equals(cases.k == 2)
    assert cases.ca_whole.equals(cases["ca confidence 0.8 0.6 whole"])


@pytest.mark.slow
def test_the_forecast_is_read_at_each_k(tmp_path):
    sweep(tiny_spec(k=[2, 40, 50]) | {"forecast": True}, tmp_path / "all")
    cases = analysis.cases_by_k(tmp_path / "all")
    assert cotrain.load_results(tmp_path / "all").runs.iterations.max() < 40
    for k in (2, 50):
        sweep(tiny_spec(k=k) | {"forecast": True}, tmp_path / str(k))
        alone = analysis.Sweep(tmp_path / str(k)).cases
        assert cases.stay[cases.k == k].tolist() == pytest.approx(alone.stay.tolist())
