"""Stores that earlier versions wrote must open whole, and be resumed."""

import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import cotrain
from making import KEYS, cli

STORES = sorted((Path(__file__).parents[1] / "stores").iterdir())


@pytest.fixture(params=STORES, ids=lambda path: path.name)
def earlier(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    return request.param / "store"


def run(spec, out):
    return cotrain.run_sweep(spec, out, serial=True, progress=False)


def test_it_opens_whole(earlier):
    results = cotrain.load_results("store")
    for table, keys in (KEYS | {"errors": ["fit_id"]}).items():
        written = pd.read_parquet(earlier / table).sort_values(keys, ignore_index=True)
        opened = getattr(results, table).sort_values(keys, ignore_index=True)
        assert len(written)
        pd.testing.assert_frame_equal(opened[written.columns], written)
    assert cli("report", "store").exit_code == 0


def test_it_is_reused_and_extended_to_what_a_new_run_gives(earlier):
    n_stored, again = len(pd.read_parquet(earlier / "runs")), run("sweep.toml", "store")
    assert (again.reused, again.added) == (n_stored, 0)

    spec = tomllib.loads(Path("sweep.toml").read_text())
    spec["grid"] += [grid | {"seed": [0, 1], "k": 5} for grid in spec["grid"]]
    wider = run(spec, "store")
    assert wider.reused == n_stored and wider.added > 0
    run(spec, "new")
    for table, keys in KEYS.items():
        resumed, new = (
            getattr(cotrain.load_results(out), table)
            .drop(columns="seconds", errors="ignore")
            .sort_values(keys, ignore_index=True)
            for out in ("store", "new")
        )
        pd.testing.assert_frame_equal(resumed, new)
