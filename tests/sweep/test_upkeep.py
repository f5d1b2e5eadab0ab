"""`store merge`, `drop`, `compact` and `verify`; and that a sweep cut short is a fair sample."""

import os
import shutil
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import cotrain
from cotrain_sweep.store.folder import Folder
from making import KEYS, TINY, assert_same_rows, cli, predicting, snapshot, status, sweep, tiny_spec

BOTH = [TINY | {"name": "one"}, TINY | {"name": "two", "signal": 0.5}]


def tables_of(out):
    results = cotrain.load_results(out)
    return {
        name: getattr(results, name)
        .drop(columns="seconds", errors="ignore")
        .sort_values(keys, ignore_index=True)
        for name, keys in KEYS.items()
    }


def is_same(first, second):
    return all(first[name].equals(second[name]) for name in first)


def is_complete(out, **grid):
    return not cotrain.run_sweep(predicting(BOTH, **grid), out, serial=True, progress=False).added


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """`a` has grown, so its fits are spread over parts. It shares some with `b`, which renames its data."""
    home = tmp_path_factory.mktemp("stores")
    for k in (2, 4):
        sweep(predicting(BOTH, k=k), home / "a")
    sweep(predicting([BOTH[0] | {"name": "uno"}, BOTH[1]], seed=[1, 2], k=6), home / "b")
    for grid in ({"k": [2, 4]}, {"seed": [1, 2], "k": 6}):
        sweep(predicting(BOTH, **grid), home / "all")
    return home


@pytest.fixture
def a(stores, tmp_path):
    return Path(shutil.copytree(stores / "a", tmp_path / "a"))


def test_a_merge_is_the_store_of_both_specs_and_leaves_its_sources(stores, tmp_path):
    before, out = snapshot(stores), tmp_path / "out"
    for _ in range(2):
        assert cli("store", "merge", stores / "a", stores / "b", "--out", out).exit_code == 0
        assert_same_rows(out, stores / "all")
    assert snapshot(stores) == before and status(out).pending == 0
    assert is_complete(out, k=[2, 4]) and is_complete(out, seed=[1, 2], k=6)
    assert cotrain.replay(
        out, tables_of(out)["runs"].query("seed == 2 and dataset == 'one'").run_id.iloc[0]
    )


def test_a_merge_takes_format_1_and_refuses_other_data_under_one_name(stores, tmp_path):
    old = Path(__file__).parents[1] / "stores/format-1/store"
    assert cli("store", "merge", old, "--out", tmp_path / "new").exit_code == 0
    assert is_same(tables_of(tmp_path / "new"), tables_of(old))
    assert (
        len(cotrain.load_results(tmp_path / "new").errors)
        == len(cotrain.load_results(old).errors)
        > 0
    )
    sweep(tiny_spec(TINY | {"name": "one", "signal": 0.1}), tmp_path / "other")
    refused = cli("store", "merge", stores / "a", tmp_path / "other", "--out", tmp_path / "out")
    assert 'other data under the name "one"' in refused.stderr and not (tmp_path / "out").exists()


def test_compacting_keeps_every_row_and_the_users_files_and_the_store_still_grows(
    a, stores, tmp_path
):
    (a / "ca/part-time.xlsx").write_text("mine")
    assert "in 4 parts" in cli("store", "compact", a).stdout
    assert (a / "ca/part-time.xlsx").read_text() == "mine"
    (a / "ca/part-time.xlsx").unlink()
    assert_same_rows(a, stores / "a")
    sweep(predicting(BOTH, seed=[1, 2], k=6), a)
    assert_same_rows(a, stores / "all")


def test_dropping_needs_yes_frees_the_name_and_can_be_undone_by_running(a, stores):
    before = snapshot(a)
    assert "would go" in cli("store", "drop", a, "--dataset", "One").stdout
    for flags, cause in ((["--dataset", "onee"], 'Did you mean "one"'), ([], "say what")):
        assert cause in cli("store", "drop", a, *flags, "--yes").stderr
    assert snapshot(a) == before
    cli("store", "drop", a, "--dataset", "two", "--algorithm", "self-training", "--yes")
    left = tables_of(a)
    assert set(left["runs"].query("algorithm == 'self-training'").dataset) == {"one"}
    assert set(left["iterations"].fit_id) == set(left["runs"].fit_id)
    assert not is_complete(a, k=[2, 4])
    assert_same_rows(a, stores / "a")
    cli("store", "drop", a, "--dataset", "one", "--yes")
    assert set(pd.read_parquet(a / "runs").dataset) == {"two"} and status(a).pending == 0
    (a / "cotrain.json").unlink()
    assert "one" in sweep(tiny_spec(TINY | {"name": "one", "signal": 0.1}), a).datasets


def test_verify_finds_what_sizes_and_times_hide_and_what_is_gone(a):
    assert cli("store", "verify", a).exit_code == 0
    part = next(a.glob("ca/part-*"))
    stamp, data = part.stat(), part.read_bytes()
    part.write_bytes(data[:-40] + bytes([data[-40] ^ 1]) + data[-39:])
    os.utime(part, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    verified = cli("store", "verify", a)
    assert verified.exit_code == 1 and f"ca/{part.name} does not match" in verified.stdout
    assert cli("store", "compact", a).exit_code == 2
    (a / "runs" / part.name).unlink()
    assert f"runs/{part.name} is missing" in cli("store", "verify", a).stdout


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compact", "drop", "merge"])
def test_killed_at_each_write_it_loses_and_doubles_nothing(command, stores, tmp_path, monkeypatch):
    def run(out):
        arguments = {
            "compact": [out],
            "drop": [out, "--dataset=one", "--yes"],
            "merge": [stores / "b", "--out", out],
        }
        assert cli("store", command, *arguments[command]).exit_code == 0

    def deadly(act, steps):
        def step(*arguments):
            if next(steps, None) is None:
                raise Killed
            act(*arguments)

        return step

    run(whole := shutil.copytree(stores / "a", tmp_path / "whole"))
    before, after = tables_of(stores / "a"), tables_of(whole)
    for n_steps in count():
        out, steps = shutil.copytree(stores / "a", tmp_path / str(n_steps)), iter(range(n_steps))
        with monkeypatch.context() as patch:
            for name in ("write", "delete"):
                patch.setattr(Folder, name, deadly(getattr(Folder, name), steps))
            try:
                run(out)
                break
            except Killed:
                pass
        for name, rows in tables_of(out).items():
            killed, old, new = (
                set(frame.to_json(orient="records", lines=True, double_precision=15).split("\n"))
                - {""}
                for frame in (rows, before[name], after[name])
            )
            assert old & new <= killed <= old | new and len(killed) == len(rows), (n_steps, name)
        assert cli("store", "verify", out).exit_code == 0, n_steps
        if command != "drop" or "one" in cotrain.load_results(out).datasets:
            run(out)
        assert is_same(tables_of(out), after), n_steps
    assert n_steps > 10


def test_a_budget_leaves_whole_partitions_of_every_data_set_and_size_and_the_rest_can_follow(
    tmp_path,
):
    sweep(tiny_spec(BOTH), tmp_path / "compiled")
    spec = tiny_spec(BOTH, seed=range(100_000), labelled=[6, 10, 20])
    summary = cotrain.run_sweep(spec, tmp_path / "out", serial=True, progress=False, budget="4s")
    assert summary.pending == status(tmp_path / "out").pending > 0
    runs = cotrain.load_results(tmp_path / "out").runs
    seeds = runs.groupby(["dataset", "labelled"]).seed.agg(["nunique", "max"])
    assert len(seeds) == 6 and (seeds["nunique"] == seeds["max"] + 1).all()
    assert (seeds.groupby("dataset")["max"].agg(lambda last: last.max() - last.min()) <= 1).all()
    assert set(runs.groupby("partition_id").size()) == {5}


@pytest.mark.parametrize("budget", ["soon", "-1", "0s"])
def test_a_budget_that_is_no_time_is_refused(budget, tmp_path):
    assert "--budget must be" in cli("run", "--budget", budget, "--out", tmp_path).stderr
