"""Stores that earlier versions wrote must open whole, and be resumed."""

import shutil
import tomllib
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import cotrain
from cotrain_analysis import Sweep
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.planned_settings import planned_settings
from cotrain_sweep.store.schema import KEYS
from making import cli, n_rows_in_duckdb, snapshot

STORES = Path(__file__).parents[1] / "stores"
# Format 1 had no baselines for the second learner of `vct-1`. Runs with proportional quotas that
# gave each class a pick in every round are done again, with their baselines. Neither format 1 nor 2
# had the baseline `without-unlabelled`.
N_LACKING = {"format-1": 5, "format-1-quotas": 12, "format-2": 12}
NEW_IN_FORMAT_3 = ["largest_class_share", "majority_share", "test_classes"]


@pytest.fixture(params=sorted(path.name for path in STORES.iterdir()))
def earlier(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORES / request.param, tmp_path / "copy"))
    return STORES / request.param / "store"


def run(spec, out):
    return cotrain.run_sweep(spec, out, serial=True, progress=False)


def tables_of(out):
    results = cotrain.load_results(out)
    return {
        table: getattr(results, table).sort_values(keys, ignore_index=True)
        for table, keys in KEYS.items()
    }


def test_it_opens_whole_and_is_not_written_to(earlier, tmp_path):
    before, opened = snapshot(Path("store")), tables_of("store")
    for table in (table for table in KEYS if (earlier / table).exists()):
        written = pd.read_parquet(earlier / table).sort_values(KEYS[table], ignore_index=True)
        pd.testing.assert_frame_equal(opened[table][written.columns], written)
    assert cli("report", "store", "--out", tmp_path / "report").exit_code == 0
    assert cli("plan", "--out", "store").exit_code == cli("status", "store").exit_code == 0
    assert snapshot(Path("store")) == before


def test_it_is_reused_and_extended_to_what_a_new_run_gives(earlier):
    """Which also holds every algorithm to the results that it gave then."""
    old_runs, again = pd.read_parquet(earlier / "runs"), run("sweep.toml", "store")
    old_ids = old_runs.run_id
    lacking_columns = [column for column in NEW_IN_FORMAT_3 if column not in old_runs]
    assert again.added == N_LACKING.get(earlier.parent.name, 0)

    spec = tomllib.loads(Path("sweep.toml").read_text())
    spec["grid"] += [grid | {"seed": [0, 1], "k": 5} for grid in spec["grid"]]
    assert run(spec, "store").added > 0
    run(spec, "new")
    resumed, new = tables_of("store"), tables_of("new")
    assert set(old_ids) < set(resumed["runs"].run_id)
    for table, rows in resumed.items():
        assert (
            len(rows) == len(pd.read_parquet(f"store/{table}")) == n_rows_in_duckdb("store", table)
        )
        if table != "errors":
            key = KEYS[table][0]
            rows = rows[rows[key].isin(new[table][key])].reset_index(drop=True)
            expected = new[table]
            if table == "runs":
                for column in lacking_columns:
                    expected[column] = expected[column].mask(expected.run_id.isin(old_ids))
            pd.testing.assert_frame_equal(
                *(frame.drop(columns="seconds", errors="ignore") for frame in (rows, expected))
            )


@pytest.mark.slow
def test_runs_whose_baselines_had_other_quotas_are_unpaired_until_those_are_run(tmp_path):
    out = shutil.copytree(STORES / "format-1-quotas/store", tmp_path / "store")
    before = Sweep(out)
    assert before.fits.groupby("quota").exchange.count().to_dict() == {
        "equal": 2,
        "proportional": 0,
    }
    assert before.fits.gain.notna().all() and "4 runs have no self-training" in str(before.notes[0])
    assert str(before.notes[0]) in cli("report", out).stderr
    run(STORES / "format-1-quotas/sweep.toml", out)
    after = Sweep(out)
    assert after.fits.query("quota == 'proportional'").exchange.tolist() == [0, 0]
    assert [note.code for note in after.notes] == ["stale-runs", "not-in-last-spec"]


def test_format_3_keeps_its_predictions_its_warnings_and_the_values_of_its_spec():
    results = cotrain.load_results(STORES / "format-3/store")
    labels = pd.read_csv(STORES / "format-3/tickets.csv").label.to_numpy()
    joined = results.runs.merge(results.predictions).merge(results.partitions)
    assert len(joined) == len(results.runs) > 0
    for row in joined.itertuples():
        assert (row.predicted == labels[row.test_rows - 1]).mean() == pytest.approx(row.accuracy)
    (notes,) = results.data_notes.values()
    assert any(note.is_warning for note in notes)
    planned = planned_settings(results)
    assert set(planned.labelled_per_class) == {3} and set(planned.m_share.dropna()) == {0.5}


def test_format_1_without_its_manifest_keeps_its_pairs(tmp_path):
    out = shutil.copytree(STORES / "format-1/store", tmp_path / "store")
    expected = tables_of(out)["baselines"]
    (out / "cotrain.json").unlink()
    assert tables_of(out)["baselines"].equals(expected) and "no-exchange" in set(expected.role)


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format-1-quotas", "format-2"])
def test_a_migration_killed_at_each_write_loses_and_doubles_nothing(name, tmp_path, monkeypatch):
    """From the kill on, nothing reaches the disk: no clearing up either."""
    source = STORES / name
    spec = tomllib.loads((source / "sweep.toml").read_text())
    with_nothing_to_add = {
        "format-1-quotas": {"quota": "equal"},
        "format-2": {"algorithm": "label-spreading", "learner": "ridge"},
    }
    spec["grid"] = spec["grid"][0] | with_nothing_to_add[name]
    spec["baselines"] = name != "format-2"  # that store lacks label-spreading's own baseline
    expected = tables_of(source / "store")

    def deadly(act, steps):
        def step(folder, name, *data):
            if next(steps, None) is None:
                if data:
                    Path(folder.path(name)).parent.mkdir(exist_ok=True)
                    Path(folder.path(name)).with_name(".draft-" + "0" * 32).write_bytes(data[0][:9])
                raise Killed
            act(folder, name, *data)

        return step

    for n_steps in count():
        out, steps = (
            shutil.copytree(source / "store", tmp_path / str(n_steps)),
            iter(range(n_steps)),
        )
        with monkeypatch.context() as patch:
            for act in ("write", "delete"):
                patch.setattr(Folder, act, deadly(getattr(Folder, act), steps))
            try:
                run(spec, out)
                break
            except Killed:
                pass
        killed = tables_of(out)
        assert run(spec, out).added == 0
        for table, rows in tables_of(out).items():
            assert rows.equals(expected[table]) and rows.equals(killed[table]), (n_steps, table)
            assert len(pd.read_parquet(out / table)) == len(rows)
    assert n_steps > 25
