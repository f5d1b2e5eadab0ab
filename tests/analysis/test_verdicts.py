"""What the report says of sweeps on which it is easy to say something untrue."""

import numpy as np
import pandas as pd
import pytest

import cotrain_analysis as analysis
from cotrain_analysis.report.content import content_of
from cotrain_analysis.report.headlines import method_headlines
from cotrain_analysis.report.paper import paper_files
from making import TINY, sweep, tiny_spec

LARGER = {"source": "synthetic", "rows": 1200}


def run(out, dataset=LARGER, predictions=False, **grid):
    grid = {"seed": range(10), "labelled": 10} | grid
    sweep({"dataset": dataset, "grid": grid, "predictions": predictions}, out)
    return analysis.Sweep(out)


def sentences(opened):
    lines = method_headlines(content_of(opened))
    return {line["subject"]: line["verdict"] + line["rest"] for line in lines}


@pytest.mark.slow
def test_the_best_setting_is_named_beside_the_worst_and_not_tested(tmp_path):
    opened = run(tmp_path, m=[1, 2, 10], k=[1, 2, 3, 20])
    (best,) = analysis.best_settings(opened).itertuples()
    assert (best.m, best.k, best.settings, best.chosen_on) == (10, 20, 12, "test set")
    assert (best.gain, best.worst_gain) == pytest.approx((0.216, 0.011), abs=5e-4)
    said = sentences(opened)["co-training"]
    assert "best of 12 on the test set" in said and "+21.6" in said and "+1.1" in said
    assert "helped" not in said and "seeds" not in said
    by_m = analysis.gains(opened, by=["algorithm", "m"]).query("algorithm == 'co-training'")
    assert by_m.estimate.iloc[-1] == pytest.approx(0.123, abs=5e-4)


@pytest.mark.slow
def test_a_choice_on_validation_must_beat_training_on_those_labels(tmp_path):
    opened = run(tmp_path, unlabelled=400, validation=200, m=[1, 3], k=[5, 15])
    (verdict,) = analysis.verdicts(opened).itertuples()
    assert (verdict.verdict, verdict.rival) == (
        "lost to a supervised baseline",
        "supervised-with-validation",
    )
    assert (verdict.gain, verdict.lead) == pytest.approx((0.160, -0.048), abs=5e-4)
    assert "behind it on all 10 seeds" in sentences(opened)["co-training"]
    table = analysis.methods_by_dataset(opened).set_index("method")
    assert table[["m", "k"]].isna().all(axis=None)
    lead = table["mean"]["co-training, natural"] - table["mean"]["self-training"]
    assert verdict.over_self_training == pytest.approx(lead)


@pytest.mark.slow
def test_runs_of_an_earlier_spec_are_kept_marked_and_not_averaged_in(tmp_path):
    run(tmp_path, m=1, k=1)
    opened = run(tmp_path, m=10, k=20)
    table = analysis.methods_by_dataset(opened).query("method == 'co-training, natural'")
    assert dict(zip(table.m, table.in_last_spec, strict=True)) == {1: False, 10: True}
    assert sentences(opened)["co-training"].startswith("helped with 10 labels: +21.6")
    assert "30 runs are not in the spec" in str(opened.notes)
    assert "‡" in paper_files(content_of(opened))["tables/results.md"].decode()


def test_the_grids_own_self_training_stays_apart_from_the_baseline(tmp_path):
    runs = sweep(tiny_spec(algorithm=["co-training", "self-training"], m=2), tmp_path).runs
    table = analysis.methods_by_dataset(tmp_path).query("method == 'self-training'")
    expected = runs.query("algorithm == 'self-training'").groupby("m").accuracy.mean()
    assert table.set_index("m")["mean"].to_dict() == pytest.approx(expected.to_dict())


def test_one_class_for_every_row_is_flagged_and_never_best(tmp_path):
    skewed = {"source": "synthetic", "rows": 1000, "imbalance": 4, "signal": 0.05}
    opened = run(tmp_path, skewed, algorithm="label-spreading", labelled=20, seed=range(2))
    table = analysis.methods_by_dataset(opened).set_index("method")
    assert table.collapsed["label-spreading"] == 1 and not table.is_best["label-spreading"]
    assert table.collapsed["supervised"] == 0
    assert analysis.verdicts(opened).verdict.item() == "collapsed to one class"
    for metric in analysis.METRICS:  # it is the majority class, so the two must score alike
        means = opened.results.groupby("method")[metric].mean()
        assert means["majority-class"] == pytest.approx(means["label-spreading"])


def test_a_method_with_its_own_learner_gains_nothing_without_unlabelled_rows(tmp_path):
    opened = run(tmp_path, TINY, algorithm="smoothed-ridge", unlabelled=0, seed=range(2))
    (verdict,) = analysis.verdicts(opened).itertuples()
    assert (verdict.gain, verdict.verdict) == (0, "made no difference")
    assert "smoothed-ridge without U" in set(opened.results.method)


@pytest.mark.slow
@pytest.mark.parametrize("predictions", [False, True])
def test_seeds_that_change_nothing_give_no_interval_over_seeds(predictions, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(110) % 2
    frame = pd.DataFrame(random.normal(size=(110, 4)) + 0.7 * labels[:, None], columns=[*"abcd"])
    frame["part"] = np.where(frame.index < 50, "train", "test")
    frame["label"] = np.where((frame.index < 10) | (frame.index >= 50), labels.astype(str), None)
    dataset = {"source": frame, "part": "part", "views": {"left": [*"ab"], "right": [*"cd"]}}
    opened = run(tmp_path, dataset, predictions, learner="ridge", seed=range(3), k=10)
    (verdict,) = analysis.verdicts(opened).itertuples()
    assert verdict.over == ("60 test rows" if predictions else "")
    assert pd.notna(verdict.low) == predictions
    (gain,) = analysis.gains(opened).query("method == 'co-training, natural'").itertuples()
    assert gain.low == pytest.approx(verdict.low, nan_ok=True)


def test_data_sets_line_up_by_the_values_in_the_spec_and_bring_their_warnings(tmp_path):
    repeated = pd.DataFrame({"text": ["red fox", "blue whale"] * 60, "label": ["a", "b"] * 60})
    datasets = [TINY | {"n_classes": 3}, {"name": "repeated", "source": repeated, "min_df": 1}]
    grid = {"labelled": {"per_class": 3}, "m": {"share": [0.2, 1.0]}, "k": 2, "seed": [0, 1]}
    sweep({"dataset": datasets, "grid": grid | {"split": "random"}}, tmp_path)
    content = content_of(analysis.Sweep(tmp_path))
    table = content.tables["verdicts"]
    assert set(table["size"]) == {"3 labels per class"} and list(table.datasets) == [2, 2]
    assert set(table["name"]) == {f"co-training, random, m={share}% of U" for share in (20, 100)}
    files = paper_files(content)
    for name in ("methods.md", "tables/results.md", "tables/results.tex"):
        assert "repeated: Duplicate documents" in files[name].decode()


def test_seeds_that_had_no_choice_are_not_said_to_have_chosen(tmp_path):
    for name, k, seeds in (("a", 1, [0, 1]), ("b", 4, [2, 3])):
        sweep(tiny_spec(validation=30, k=k, seed=seeds), tmp_path / name)
    table = analysis.gains([tmp_path / "a", tmp_path / "b"]).query(
        "method == 'co-training, natural'"
    )
    assert list(table.k) == [1, 4] and list(table.seeds) == [2, 2]


@pytest.mark.slow
def test_data_sets_line_up_although_the_rest_and_the_learners_differ(tmp_path):
    datasets = [TINY | {"name": "a"}, TINY | {"name": "b", "rows": 260}]
    grid = tiny_spec(validation=[20, 40], learner="multinomial-nb")["grid"]
    sweep(
        {"dataset": datasets, "grid": [grid, grid | {"dataset": "a", "learner": "ridge"}]}, tmp_path
    )
    table = analysis.verdicts(tmp_path).query("method.str.endswith('multinomial-nb')")
    assert list(table["size"]) == ["6 labels (validation=20)", "6 labels (validation=40)"]
    assert list(table.datasets) == [2, 2]


@pytest.mark.slow
def test_a_lead_on_validation_is_a_difference_in_the_main_table(tmp_path):
    grid = {"algorithm": ["co-training", "self-training"], "m": [1, 4], "k": 4, "validation": 30}
    opened = run(tmp_path, TINY | {"signal": 0.15}, seed=range(5), **grid)
    means = analysis.methods_by_dataset(opened).set_index("name")["mean"]
    lead = means["co-training, natural"] - means["self-training"]
    assert analysis.verdicts(opened).over_self_training.item() == pytest.approx(lead)


@pytest.mark.slow
def test_without_baselines_the_best_setting_goes_by_its_mean(tmp_path):
    runs = sweep(tiny_spec(baselines=False, k=[1, 4]), tmp_path).runs
    assert analysis.best_settings(tmp_path).k.item() == runs.groupby("k").accuracy.mean().idxmax()


@pytest.mark.slow
def test_a_baseline_that_picks_in_turns_lines_up_with_one_that_need_not(tmp_path):
    datasets = [TINY, {"source": "digits"}]  # U runs out in the middle of a round of digits
    runs = sweep(tiny_spec(datasets, labelled=10, unlabelled=50, m=2, k=[1, 3]), tmp_path).runs
    assert runs.pickers.notna().any()
    table = analysis.methods_by_dataset(tmp_path).query("method == 'self-training'")
    assert table["name"].value_counts().to_dict() == {
        "self-training, k=1": 2,
        "self-training, k=3": 2,
    }
