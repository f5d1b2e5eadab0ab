import json
import shutil

import numpy as np
import pandas as pd
import pytest

import cotrain_analysis as analysis
import naive
from cotrain_analysis.report.content import content_of
from cotrain_analysis.report.findings import findings
from making import TINY, cli, python, sweep, tiny_spec

AWKWARD = "=<script>alert(1)</script> 5% $x_& _"
GRID = {
    "split": ["natural", "random", "noise"],
    "seed": range(6),
    "labelled": [6, 20],
    "doc_length": 10,
}
GRID |= {"alpha": [[0.8, 0.6], [0.9, 0.9]], "quantile_alpha": [0.5, 0.5]}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Grown, so that its fits are spread over several parts."""
    out = tmp_path_factory.mktemp("store")
    for k in (3, 12):
        sweep(tiny_spec(TINY | {"name": AWKWARD}, k=k, **GRID), out)
    assert cli("report", out).exit_code == 0
    return out


def test_signals_steps_and_stops_agree_with_the_tables_read_plainly(store):
    opened = analysis.Sweep(store)
    ca, steps = pd.read_parquet(store / "ca"), pd.read_parquet(store / "iterations")
    changes = []
    for fit in opened.cases.itertuples():
        fit_ca = ca[(ca.fit_id == fit.fit_id) & (ca.measured_on == "test")].sort_values("iteration")
        curve = steps[steps.fit_id == fit.fit_id].sort_values("iteration")
        usual = fit_ca[fit_ca.alpha1 == 0.8]
        assert (fit.ca_start, fit.ca_early, fit.ca_whole) == pytest.approx(
            (usual.ca.iloc[0], usual.ca.iloc[:10].mean(), usual.ca.mean()), nan_ok=True
        )
        assert fit.ucc_whole == pytest.approx((usual.n_uu / usual.n).mean())
        assert fit.quantile_ca_whole == pytest.approx(fit_ca[fit_ca.scale == "quantile"].ca.mean())
        assert fit.disagreement_early == pytest.approx(curve.disagreement.iloc[:10].mean())
        assert fit.ensemble == curve.accuracy.iloc[0] - fit.supervised
        assert fit.ensemble + fit.self_labelling + fit.exchange == pytest.approx(fit.gain)
        changes.append(
            curve.accuracy.iloc[naive.stopping_iteration(usual.ca, 0.3, 3)] - fit.accuracy
        )
    assert len(changes) == 24 and any(changes)
    stops = analysis.stopping(opened).set_index(["rule", "measure"]).estimate
    assert stops["CA < 0.3", "change"] == pytest.approx(np.mean(changes))


def test_an_axis_effect_is_a_paired_difference(store):
    paired = analysis.Sweep(store).paired.query("algorithm == 'co-training' and split != 'noise'")
    by_k = paired.groupby("k").gain.mean()
    (row,) = analysis.axis_effects(store).query("axis == 'k'").itertuples()
    assert row.estimate == pytest.approx(by_k[float(row.value)] - by_k[float(row.against)])


def test_folders_together_count_shared_runs_once(store, tmp_path):
    sweep(tiny_spec(k=12, **GRID | {"seed": range(4, 8)}), tmp_path / "more")
    sweep(tiny_spec(k=12, **GRID | {"seed": range(8)}), tmp_path / "all")
    together = analysis.predictors([store, tmp_path / "more"])
    once = analysis.predictors(tmp_path / "all")
    pd.testing.assert_frame_equal(together, once)


def test_the_analysis_needs_neither_ray_nor_the_kernels(store):
    script = "import sys, cotrain_analysis as a; a.regret(sys.argv[1]); print({'ray', 'numba'} & set(sys.modules))"
    assert python("-c", script, store).stdout == "set()\n"


def test_exports_keep_users_text_as_text(store):
    report = json.loads((store / "report.json").read_text())
    assert report["datasets"] == [AWKWARD]
    assert all(row["low"] is not None for row in report["tables"]["gains"])
    assert set(pd.read_csv(store / "tables/gains.csv").dataset) == {f"'{AWKWARD}"}
    assert r"5\% \$x\_\& \_" in (store / "tables/gains.tex").read_text()
    assert len(list(store.glob("figures/*.pdf"))) == len(list(store.glob("figures/*.svg"))) > 8
    assert r"\<script\>" in (store / "tables/results.md").read_text()
    assert "<script" not in (store / "figures/curves.svg").read_text()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "spec",
    [
        tiny_spec(seed=0),
        tiny_spec(algorithm="supervised"),
        tiny_spec(algorithm="self-training"),
        tiny_spec(algorithm=["em", "smoothed-ridge"], validation=30, k=[1, 2]),
        tiny_spec(baselines=False),
        tiny_spec(k=0, unlabelled=0, learner="linear-svm"),
    ],
)
@pytest.mark.slow
def test_a_sweep_too_small_for_a_question_says_what_to_add(spec, tmp_path):
    sweep(spec, tmp_path)
    assert cli("report", tmp_path).exit_code == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert not list(tmp_path.glob("figures/learning-curves.*"))
    assert "nan" not in json.dumps([report["headlines"], report["methods"]]).split()
    assert report["what_to_add"] and "nan" not in " ".join(report["findings"].values()).split()


def test_an_unfinished_sweep_is_reported_as_such(store, tmp_path):
    shutil.copytree(store, tmp_path / "cut")
    max((tmp_path / "cut/runs").glob("part-*"), key=lambda part: part.stat().st_mtime_ns).unlink()
    assert cli("report", tmp_path / "cut", "--metric", "balanced_accuracy").exit_code == 0
    assert "is not finished" in (tmp_path / "cut/report.html").read_text()


def test_a_sentence_sums_up_only_settings_with_the_same_data_sets(tmp_path):
    easy, hard = TINY | {"name": "easy", "signal": 0.5}, TINY | {"name": "hard", "signal": 0.05}
    grid = tiny_spec(seed=range(4))["grid"]
    grids = [grid | {"algorithm": ["vct-2", "em", "co-testing"]}, grid | {"dataset": "easy"}]
    sweep({"dataset": [easy, hard], "grid": grids}, tmp_path)
    content = content_of(analysis.Sweep(tmp_path))
    answers = findings(content)
    on_easy = content.cases.query("algorithm == 'co-training'").gain.mean()
    assert f"6 labels on easy: {100 * on_easy:+.1f} points" in answers["Did co-training help?"]
    assert "for co-testing, natural with 6 labels" in answers["Did Co-Testing ask well?"]
    ranks = analysis.methods_by_dataset(content.sweep).groupby("method")["rank"].first()
    assert pd.isna(ranks["co-training, natural"]) and pd.notna(ranks["em"])
    hurt = content.tables["by_dataset"].query("measure == 'hurt'")
    assert hurt.low.min() == 0 and hurt.high.max() <= 1


@pytest.mark.slow
def test_algorithms_are_never_pooled(tmp_path):
    grid = {"seed": range(10), "labelled": [6, 20], "doc_length": 10}
    algorithms = ["co-training", "vct-1"]
    sweep(tiny_spec(algorithm=algorithms, **grid), tmp_path / "both")
    both = content_of(analysis.Sweep(tmp_path / "both"))
    for name in algorithms:
        sweep(tiny_spec(algorithm=name, **grid), tmp_path / name)
        alone = content_of(analysis.Sweep(tmp_path / name))
        for key in ("overall", "by_dataset", "predictors", "regret", "stopping", "thresholds"):
            table = both.tables[key].query("algorithm == @name").reset_index(drop=True)
            assert len(table), key
            pd.testing.assert_frame_equal(table, alone.tables[key], check_dtype=False)
        question = "Did CA foresee it?"
        assert findings(alone)[question] in findings(both)[question].split("\n")
