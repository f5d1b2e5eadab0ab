"""The store tells which runs the last spec has, and which values in it gave their counts."""

import shutil

import pytest

import cotrain
from cotrain_sweep.store.planned_settings import planned_settings
from making import TINY, cli, sweep, tiny_spec

VALUES = ["labelled_per_class", "labelled_share", "m_share"]


def spec(**grid):
    return tiny_spec(**{"seed": 0, "baselines": False} | grid)


def described(out, *columns):
    """Return the distinct values of these columns, with 0 for a missing one."""
    results = cotrain.load_results(out)
    planned = planned_settings(results)
    assert set(planned.run_id) == set(results.runs.run_id) and not planned.duplicated().any()
    table = planned.merge(results.runs, on="run_id")[list(columns)].fillna(0)
    return set(table.itertuples(index=False, name=None))


def test_runs_and_their_baselines_have_the_values_that_gave_them(tmp_path):
    first = spec(labelled={"per_class": 3}, m={"share": [0.5, 0.55]})["grid"]
    second = spec(labelled=0.03, algorithm="em", m={"share": 0.5}, seed=range(2))["grid"]
    sweep({"dataset": TINY, "grid": [first, second]}, tmp_path)
    assert described(tmp_path, "in_last_spec", "labelled") == {(True, 6)}
    picking = {"co-training": 2, "self-training": 4, "no-exchange": 4}
    assert described(tmp_path, "seed", "algorithm", "m", *VALUES) == {
        *((0, name, m, 3, 0, share) for name, m in picking.items() for share in (0.5, 0.55)),
        *((0, name, 0, 3, 0, 0) for name in ("supervised", "all-labels")),
        *(
            (seed, name, 0, 0, 0.03, 0)
            for name in ("em", "supervised", "all-labels")
            for seed in (0, 1)
        ),
    }


def test_an_idle_run_changes_which_spec_is_the_last(tmp_path):
    columns = "seed", "k", "in_last_spec", "labelled_share"
    sweep(spec(labelled=0.03, k=[2, 4], seed=[0, 1]), tmp_path)
    sweep(spec(k=4), tmp_path)
    assert described(tmp_path, *columns) == {
        (0, 4, True, 0),
        *((seed, k, False, 0.03) for seed, k in [(0, 2), (1, 2), (1, 4)]),
    }
    sweep(spec(labelled=0.03, k=[2, 4], seed=[0, 1]), tmp_path)
    assert described(tmp_path, "in_last_spec", "labelled_share") == {(True, 0.03)}


@pytest.mark.parametrize("damage", ["missing", "cut"])
def test_without_an_outline_every_run_is_in_the_last_spec(damage, tmp_path):
    for m in (1, 2):
        sweep(spec(labelled=0.03, m=m), tmp_path)
    for path in (tmp_path / "plans").glob("*.gz"):
        path.write_bytes(path.read_bytes()[:30])
    if damage == "missing":
        shutil.rmtree(tmp_path / "plans")
    assert described(tmp_path, "m", "in_last_spec", *VALUES) == {(m, True, 0, 0, 0) for m in (1, 2)}


def test_after_a_merge_the_last_spec_of_each_store_counts(tmp_path):
    out, edited, old = (tmp_path / name for name in ("out", "edited", "old"))
    for folder, m in ((out, 1), (edited, 2), (edited, 3), (old, 4), (old, 5)):
        sweep(spec(labelled=0.03, m=m), folder)
    shutil.rmtree(old / "plans")
    assert cli("store", "merge", edited, old, "--out", out).exit_code == 0
    assert cli("store", "compact", out).exit_code == 0
    assert described(out, "m", "in_last_spec", "labelled_share") == {
        (1, True, 0.03),
        (2, False, 0.03),
        (3, True, 0.03),
        (4, True, 0),
        (5, True, 0),
    }
    sweep(spec(m=2), out)
    assert described(out, "m", "in_last_spec") == {(m, m == 2) for m in range(1, 6)}
