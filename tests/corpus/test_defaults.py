"""Defaults must not cripple the supervised baseline, which would invent gains."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cotrain
from cotrain_analysis import Sweep
from cotrain_core.quotas import PickSettings
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_corpus
from making import TINY, cli, sweep, tiny_spec, word_counts

QUESTIONS = pd.DataFrame(
    [
        (f"{word} is the {thing} of it", word)
        for word in ("who", "where")
        for thing in ["king", "end"] * 30
    ],
    columns=["text", "label"],
)


def corpus(source, **keys):
    return load_corpus(Dataset(source=source, **keys), Path())


def parcels():
    random, y = np.random.default_rng(0), np.arange(240) % 3
    sizes = np.array([[40, 30, 20], [30, 30, 30], [30, 40, 20]])[y] + random.normal(size=(240, 3))
    return np.column_stack([sizes, random.normal(2500, 400, 240)]), y


def test_a_users_text_keeps_its_question_words():
    assert corpus(QUESTIONS).view_feature_names(0) == ["end", "king", "where", "who"]
    assert corpus(QUESTIONS, stop_words=True).view_feature_names(0) == ["end", "king"]


def test_trecs_baseline_is_as_good_as_with_every_word(corpora, tmp_path):
    dataset = {"source": corpora / "text/trec-questions.parquet", "text": "text", "part": False}
    runs = sweep(
        {"dataset": dataset, "grid": {"algorithm": "supervised", "labelled": 120}}, tmp_path
    ).runs
    assert runs.accuracy.mean() == pytest.approx(0.553, abs=0.002)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_measurements_give_one_result_in_any_unit(form, tmp_path):
    X, y = parcels()
    grid = {"algorithm": "supervised", "labelled": 30}
    first, second = (
        sweep(tiny_spec({"source": (form(X * unit), y)}, **grid), tmp_path / str(n)).runs
        for n, unit in enumerate((1, [10, 0.01, 1, 0.001]))
    )
    assert first.accuracy.min() > 0.97 and sorted(first.accuracy) == sorted(second.accuracy)
    assert np.array_equal(corpus((X, y), scale=False).features.block(0), X)


def test_counts_and_built_in_corpora_are_left_as_they_are():
    views, y = word_counts(0)
    assert (
        corpus((views, y)).id
        == corpus((views, y), scale=False).id
        != corpus((views, y), scale=True).id
    )
    assert not corpus("digits").scaled
    assert corpus((np.column_stack([views[0], 40 + np.arange(60)]), y)).scaled == ("all",)


def test_only_the_train_part_sets_the_scale():
    frame = pd.DataFrame(
        {"x": [1, 3, 2, 3, 0, 9], "label": list("ababab"), "part": ["train"] * 4 + ["test"] * 2}
    )
    assert corpus(frame, part="part").features.block(0).ravel().tolist() == [0, 1, 0.5, 1, 0, 4]


@pytest.mark.parametrize("key", ["stop_words = true", "scale = false"])
def test_a_folder_from_former_defaults_names_the_key_and_is_still_explained(
    key, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    X, y = parcels()
    (QUESTIONS if "stop" in key else pd.DataFrame(X).add_prefix("x").assign(label=y)).to_csv(
        "x.csv", index=False
    )
    spec = '[[dataset]]\nsource = "x.csv"\n{}\n[grid]\nalgorithm = "supervised"\nlearner = "ridge"\nseed = 0'
    Path("sweep.toml").write_text(spec.format(key))
    assert cli("run", "--serial").exit_code == 0
    for path in (Path("sweep.toml"), *Path("results/specs").iterdir()):
        path.write_text(spec.format(""))
    for command in (["run", "--serial"], ["plan"]):
        result = cli(*command)
        assert result.exit_code == 2 and f"prepared with {key}," in result.stderr
    assert cli("explain", "results", cotrain.load_results("results").runs.run_id[0]).exit_code == 0


@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.integers(1, 5))
def test_proportional_quotas_hold_over_the_rounds_together(sizes, m):
    picks, seats, taken = PickSettings(m, "proportional"), [0] * len(sizes), []
    for number in range(12):
        for _ in range(m * len(sizes)):  # Sainte-Laguë's rule, seat by seat
            seats[max(range(len(sizes)), key=lambda c: sizes[c] / (2 * seats[c] + 1))] += 1
        taken.append(picks.per_turn(np.array(sizes), 1000, number).tolist())
        assert np.sum(taken, axis=0).tolist() == seats
    period = picks.period(np.array(sizes), 1000)
    assert taken[period:] == taken[: max(12 - period, 0)]


def test_proportional_differs_from_equal_at_the_default_m(tmp_path):
    dataset = {"source": "synthetic", "rows": 1200, "imbalance": 9}
    grid = {"seed": [0, 1, 2], "labelled": 40, "quota": ["equal", "proportional"]}
    runs = sweep({"dataset": dataset, "baselines": False, "grid": grid}, tmp_path).runs
    assert runs.groupby("quota").accuracy.mean().round(3).to_dict() == {
        "equal": 0.717,
        "proportional": 0.878,
    }


def test_only_runs_whose_quotas_vary_are_marked_and_the_mark_sets_no_method_apart(tmp_path):
    spec = tiny_spec(
        TINY | {"imbalance": 3}, labelled=12, quota="proportional", m=[1, 2], baselines=False
    )
    runs = sweep(spec, tmp_path).runs
    assert dict(zip(runs.m, runs.method_version, strict=True)) == {1: "1.1.1+quotas", 2: "1.1.1"}
    assert set(Sweep(tmp_path).runs.method_version) == {"1.1.1"} and len(Sweep(tmp_path).runs) == 4


def test_a_run_is_explained_though_its_spec_would_now_be_asked_a_question(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    QUESTIONS.rename(columns={"label": "kind"}).replace("who", "?").to_csv("x.csv", index=False)
    spec = '[[dataset]]\nsource = "x.csv"\n{}\n[grid]\nalgorithm = "supervised"\nseed = 0'
    Path("sweep.toml").write_text(spec.format('label = "kind"\nunlabelled_mark = []'))
    run_id = sweep("sweep.toml", "results").runs.run_id[0]
    next(Path("results/specs").iterdir()).write_text(spec.format(""))
    assert "matches the stored" in cli("explain", "results", run_id).stdout
