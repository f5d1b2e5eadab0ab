"""Against a real S3 server on loopback."""

import time

import pandas as pd
import pytest
from pyarrow import fs

import cotrain
from cotrain_sweep.store import lock
from cotrain_sweep.store.folder import Folder
from making import assert_same_rows, cli, snapshot, status, sweep, tiny_spec, wait_until

pytestmark = pytest.mark.slow


def copied(uri, folder):
    remote = Folder(uri)
    for info in remote.filesystem.get_file_info(fs.FileSelector(remote.root, recursive=True)):
        name = info.path.removeprefix(f"{remote.root}/")
        if info.is_file:
            Folder(folder).write(name, remote.read(name))
    return folder


def test_run_status_and_report_on_s3_with_data_from_s3(s3, tmp_path):
    frame = pd.DataFrame({"label": ["a", "b"] * 60, "x": range(0, 240, 2), "z": [1, 5, 2] * 40})
    Folder(s3.uri("data")).write("table.csv", frame.to_csv(index=False).encode())
    out = s3.uri("results")
    for k in (2, 4):
        sweep(tiny_spec({"source": s3.uri("data/table.csv")}, k=k), out)
    sweep(tiny_spec({"source": frame, "name": "table"}, k=[2, 4]), tmp_path / "local")
    assert (status(out).done, status(out).pending) == (16, 0)
    assert cli("report", out).exit_code == 0
    home = copied(out, tmp_path / "copy")
    assert_same_rows(home, tmp_path / "local")
    assert (home / "report.html").exists() and not list(home.glob(".leases/*"))
    assert not any(
        key.encode() in data for data in snapshot(home).values() for key in s3.env.values()
    )


def test_the_server_away_for_a_while_and_a_second_writer(s3, calm, trouble, launch, tmp_path):
    order, out = trouble(20, "wait"), s3.uri("outage")
    run = launch("run", calm.spec, "--out", out, "--serial")
    wait_until(order.with_suffix(".waiting").exists)
    second = cli("run", calm.spec, "--out", out, "--serial")
    assert second.exit_code == 2 and "in use" in second.stderr
    s3.stop()
    order.unlink()
    wait_until(lambda: "does not answer" in run.log.read_text())
    s3.start()
    assert run.wait(120) == 0, run.log.read_text()
    assert_same_rows(copied(out, tmp_path / "copy"), calm.out)


def test_a_dead_writers_lease_expires_and_it_cannot_write_again(s3, monkeypatch):
    monkeypatch.setattr(lock, "EXPIRY_SECONDS", 1.5)
    folder = Folder(s3.uri("lease"))
    cut_off, notes = lock._Lease(folder), []
    cut_off.acquire(notes.append)
    began = time.monotonic()
    with lock.locked(folder, notes.append):
        assert notes and time.monotonic() - began > 1
    with pytest.raises(cotrain.StoreError, match="taken over"):
        cut_off.renew()


def test_wrong_keys_are_bad_input(s3, calm, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-key")
    result = cli("run", calm.spec, "--out", s3.uri("denied"), "--serial")
    assert (
        result.exit_code == 2
        and "your access" in result.stderr
        and "not-the-key" not in result.output
    )


def test_stores_on_s3_are_merged_thinned_out_compacted_and_verified(s3, tmp_path):
    out = s3.uri("merged")
    for seed, place in enumerate([tmp_path / "local", s3.uri("remote")]):
        sweep(tiny_spec(seed=seed), place)
    assert (
        "10 runs"
        in cli("store", "merge", tmp_path / "local", s3.uri("remote"), "--out", out).stdout
    )
    assert "8 runs in" in cli("store", "drop", out, "--algorithm", "all-labels", "--yes").stdout
    sweep(tiny_spec(), out)
    assert "10 runs in 1 part." in cli("store", "compact", out).stdout
    assert cli("store", "verify", out).exit_code == 0
    sweep(tiny_spec(), tmp_path / "local")
    assert_same_rows(copied(out, tmp_path / "copy"), tmp_path / "local")
