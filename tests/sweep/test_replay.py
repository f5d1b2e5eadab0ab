"""`explain` and `replay`."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import MultinomialNB

import cotrain
from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.engine.trajectory import general_trajectory, trajectory
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.replay.replay import summarise
from cotrain_sweep.spec import read_spec
from making import cli, make_task, python, sweep, tiny_spec, word_counts

SPEC = """
[[dataset]]
source = "posts.csv"
label = "topic"
views = ["title", "body"]
classes = ["cats", "dogs"]
part = "part"
min_df = 1

[grid]
seed = 0
labelled = 4
m = 2
k = [3, 8]
"""


@pytest.fixture
def project(tmp_path):
    random = np.random.default_rng(0)
    words = {"cats": "purr whisker kitten", "dogs": "bark leash puppy", "fish": "fin gill scale"}
    topics = random.choice(list(words), 240)

    def text(topic):
        return "=" + " ".join(
            random.choice(f"{words[topic]} purr bark home food walk sleep".split(), 3)
        )

    frame = pd.DataFrame({"title": map(text, topics), "body": map(text, topics), "topic": topics})
    frame["part"] = random.choice(["train", "train", "test"], 240)
    frame.loc[::9, "topic"] = None
    (home := tmp_path / "project").mkdir()
    frame.to_csv(home / "posts.csv", index=False)
    (home / "sweep.toml").write_text(SPEC + "unlabelled = 70")
    runs = sweep(home / "sweep.toml", tmp_path / "far/away").runs
    return (
        home,
        frame,
        tmp_path / "far/away",
        runs.query("algorithm == 'co-training' and k == 3").iloc[0],
    )


def test_each_pick_is_the_row_of_the_source_and_adds_up_to_what_is_stored(project, tmp_path):
    home, frame, out, run = project
    output = cli("explain", out, run.run_id[:8], "--out", tmp_path / "picks.csv")
    picks, replayed = pd.read_csv(tmp_path / "picks.csv"), cotrain.replay(out, run.run_id)
    assert list(picks) == ["row", "iteration", "teacher", "given", "truth", "confidence", "text"]
    source = frame.iloc[picks.row - 1].reset_index(drop=True)
    assert (
        picks.truth.equals(source.topic)
        and picks.truth.isna().any()
        and set(source.part) == {"train"}
    )
    assert picks.text.tolist() == ("'" + source.title + "\n" + source.body).tolist()
    assert picks.groupby(["iteration", "teacher", "given"]).size().tolist() == [2] * 12
    assert set(picks.teacher) == {"title", "body"} and len(replayed.members) == 2
    assert replayed.iterations.accuracy.iloc[-1] == run.accuracy
    assert f"to {run.accuracy:.1%} in 3 rounds" in output.stdout
    assert (
        "part of the run's data"
        in cli("explain", out, run.run_id, "--out", home / "posts.csv").stderr
    )


def test_data_that_has_changed_moved_or_gone_is_named_as_such(project, tmp_path):
    home, frame, out, run = project
    cli("store", "merge", out, "--out", tmp_path / "a/b/c/merged")
    assert cli("explain", tmp_path / "a/b/c/merged", run.run_id).exit_code == 0
    shutil.copytree(home, tmp_path / "copy")
    frame.assign(body="purr").to_csv(home / "posts.csv", index=False)
    assert "has changed" in cli("explain", out, run.run_id).stderr
    (home / "posts.csv").unlink()
    assert "does not exist" in cli("explain", out, run.run_id).stderr
    assert cli("explain", out, run.run_id, "--spec", tmp_path / "copy/sweep.toml").exit_code == 0
    assert "no runs whose id" in cli("explain", out, "xyz").stderr


def test_a_replay_that_comes_out_otherwise_is_refused(tmp_path, monkeypatch):
    run = sweep(tiny_spec(), tmp_path).runs.query("algorithm == 'co-training'").iloc[0]
    plan = ALGORITHMS["co-training"].teaching_plan
    monkeypatch.setattr(
        ALGORITHMS["co-training"],
        "teaching_plan",
        lambda *given: replace(plan(*given), roles=plan(*given).roles[:1]),
    )
    with pytest.raises(cotrain.InputError, match="comes out otherwise"):
        cotrain.replay(tmp_path, run.run_id)


@pytest.mark.slow
def test_every_algorithm_replays_and_its_picks_are_as_right_as_is_stored(tmp_path):
    results = sweep(
        tiny_spec(algorithm=list(ALGORITHMS), seed=0, labelled=20, validation=9), tmp_path
    )
    stored = results.iterations.set_index(["fit_id", "iteration"]).pseudo_label_accuracy
    for run in results.runs.drop_duplicates("algorithm").itertuples():
        replayed = cotrain.replay(tmp_path, run.run_id)
        picks = replayed.picks
        assert run.algorithm in replayed.summary and picks.confidence.between(0, 1).all()
        if run.algorithm in ("co-training", "vct-1", "vct-2", "self-training", "rasco"):
            assert (picks.given == picks.truth).mean() == pytest.approx(
                stored[run.fit_id, run.iterations]
            )


def test_a_sequential_teacher_is_as_sure_as_after_the_picks_before_its_own(tmp_path):
    views, y = word_counts(0, 100)
    spec = tiny_spec(
        {"source": (views, y)}, algorithm="co-training-sequential", seed=0, baselines=False
    )
    (run_id,) = sweep(spec, tmp_path).runs.run_id
    with pytest.raises(cotrain.InputError, match="in memory"):
        cotrain.replay(tmp_path, run_id)
    picks = cotrain.replay(tmp_path, run_id, spec=spec).picks
    plan = make_plan(read_spec(spec))
    labelled = draw_partition(*plan.corpora.values(), plan.blocks[0].sizes, 0).labelled
    for place in range(0, len(picks), 2):
        earlier, turn = picks[:place], picks[place : place + 2]
        X = views[place // 2 % 2]
        twin = MultinomialNB().fit(
            X[[*labelled, *earlier.row - 1]], [*y[labelled], *earlier.given.astype(int)]
        )
        np.testing.assert_allclose(turn.confidence, twin.predict_proba(X[turn.row - 1]).diagonal())


@pytest.mark.parametrize("name", ["co-training", "no-exchange", "vct-2"])
def test_both_loops_name_the_same_teachers(name):
    task = make_task(*word_counts(1), 8, 30, k=20, m=2, select="random")
    (*_, fast), (*_, plain) = (
        list(loop(ALGORITHMS[name](), task)) for loop in (trajectory, general_trajectory)
    )
    assert fast.teachers.tolist() == plain.teachers.tolist() and set(plain.teachers) == {0, 1}


def test_a_store_of_format_1_is_explained():
    store = Path(__file__).parents[1] / "stores/format-1/store"
    runs = cotrain.load_results(store).runs.query(
        "algorithm == 'co-training' and learner == 'multinomial-nb'"
    )
    for run_id in runs.drop_duplicates("dataset").run_id:
        assert "matches the stored" in cli("explain", store, run_id).stdout


def test_the_summary_names_the_round_where_it_went_wrong_and_the_classes_confused():
    iterations = pd.DataFrame(
        {
            "iteration": range(5),
            "accuracy": [0.7, 0.8, 0.78, 0.6, 0.58],
            "picks": 4,
            "wrong": [0, 0, 1, 3, 0],
        }
    )
    picks = pd.DataFrame(
        {"iteration": [1, 2, 3, 3], "teacher": "1", "given": list("abbb"), "truth": list("aaac")}
    )
    run = {
        "algorithm": "em",
        "split": None,
        "learner": "ridge",
        "dataset": "x",
        "labelled": 6,
        "seed": 0,
        "test": 200,
    }
    output = summarise(run, picks, iterations)
    assert "wrong from round 2" in output and "round 3, 18.0 points, when 3 of 4 picks" in output
    assert '"a" taken for "b" (2), "c" taken for "b" (1)' in output


@pytest.mark.parametrize("named", ["learner", "loader"])
@pytest.mark.slow
def test_a_stores_modules_are_imported_only_on_trust(named, tmp_path):
    (tmp_path / "theirs.py").write_text(
        "from pathlib import Path\nfrom sklearn.datasets import load_digits\n"
        "from sklearn.naive_bayes import MultinomialNB as model\n"
        "Path('imported').touch()\ndef load(): return load_digits(return_X_y=True)\n"
    )
    source, learner = (
        ("theirs:load", "multinomial-nb") if named == "loader" else ("digits", "theirs:model")
    )
    (tmp_path / "sweep.toml").write_text(
        f'[[dataset]]\nsource = "{source}"\n[grid]\nalgorithm = "supervised"\nlearner = "{learner}"\nseed = 0'
    )

    def command(*arguments):
        (tmp_path / "imported").unlink(missing_ok=True)
        done = python("-m", "cotrain", *arguments, cwd=tmp_path)
        return done.returncode, (tmp_path / "imported").exists(), "modules theirs" in done.stderr

    assert command("run", "--serial") == (0, True, False)
    explain = "explain", "results", cotrain.load_results(tmp_path / "results").runs.run_id[0]
    assert command(*explain) == (2, False, True)
    with (tmp_path / "theirs.py").open("a") as file:
        file.write("# A comment changes no result.\n")
    assert command(*explain, "--trust") == (0, True, False)
