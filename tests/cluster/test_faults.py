"""Whatever dies, the finished store equals that of an undisturbed run."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

import cotrain
from making import assert_same_rows, cli, python, snapshot, status, sweep, tiny_spec, wait_until

slow = pytest.mark.slow
DIE_AT_STEP = """
import os, signal, sys
import cotrain
from cotrain_sweep.store.folder import Folder

steps, write = iter(range(int(sys.argv[3]))), Folder._write

def step():
    if next(steps, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)

def deadly(self, path, data):  # before a file, in the middle of it, and before it is renamed
    counts = b"PAR1" in data and self.parts("runs")
    for size in (0, len(data) // 2, len(data)):
        write(self, path, data[:size])
        counts and step()

Folder._write = deadly
cotrain.run_sweep(sys.argv[1], sys.argv[2], serial=True)
"""


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@slow
@pytest.mark.parametrize("step", range(12))
def test_the_driver_killed_at_each_step_of_a_commit(calm, tmp_path, step):
    assert python("-c", DIE_AT_STEP, calm.spec, tmp_path, step).returncode == -signal.SIGKILL
    assert status(tmp_path).pending > 0 and status(tmp_path).done > 0
    sweep(calm.spec, tmp_path)
    assert_same_rows(tmp_path, calm.out)


@slow
def test_a_worker_killed(calm, trouble, tmp_path):
    order = trouble(20, "die once")
    assert (
        python("-m", "cotrain", "run", calm.spec, "--out", tmp_path, "--workers", 2).returncode == 0
    )
    assert not order.exists() and cotrain.load_results(tmp_path).errors.empty
    assert_same_rows(tmp_path, calm.out)


@slow
def test_fits_that_crash_or_hang_are_isolated_and_their_batch_mates_finish(calm, trouble, tmp_path):
    causes = {
        "crash": "WorkerCrashed",
        "be killed for memory": "WorkerCrashed",
        "ask for too much": "MemoryError",
        "hang": "TimedOut",
        "hang in compiled code": "past --timeout 1 s",
        "tell a secret": "denied for $RAY_AUTH_TOKEN",
    }
    orders = [trouble(5 * number, act) for number, act in enumerate(causes, 1)]
    ran = python(
        "-m", "cotrain", "run", calm.spec, "--out", tmp_path, "--workers", 2, "--timeout", 1
    )
    assert ran.returncode == 1 and "denied for $RAY_AUTH_TOKEN" in ran.stderr
    errors = cotrain.load_results(tmp_path).errors
    assert len(errors) == 2 * len(causes)  # co-training and no-exchange use the split
    for number, cause in enumerate(causes.values(), 1):
        assert (
            errors.error[errors.seed == 5 * number].str.contains(cause, regex=False).tolist()
            == [True] * 2
        )
    assert (status(tmp_path).failed, status(tmp_path).pending) == (24, 0)
    for order in orders:
        order.unlink()
    sweep(calm.spec, tmp_path)
    assert_same_rows(tmp_path, calm.out)


@slow
@pytest.mark.parametrize("ending", ["Ctrl-C", "normally"])
def test_a_second_writer_is_refused_and_no_ray_process_outlives_a_run(
    calm, trouble, launch, tmp_path, ending
):
    order, out = trouble(30, "wait"), tmp_path / "out"
    run = launch("run", calm.spec, "--out", out, "--workers", 2)
    wait_until(lambda: order.with_suffix(".waiting").exists() and status(out).done)
    family = psutil.Process(run.pid).children(recursive=True)
    second = cli("run", calm.spec, "--out", out, "--serial")
    assert second.exit_code == 2 and "in use" in second.stderr
    assert status(out).pending > 0 and len(alive(family)) > 3
    if ending == "Ctrl-C":
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(60) == 130
    order.unlink()
    assert run.wait(60) == (130 if ending == "Ctrl-C" else 0)
    assert alive(family) == [] and "Traceback" not in run.log.read_text()
    sweep(calm.spec, out)
    assert_same_rows(out, calm.out)


@slow
def test_ctrl_c_while_ray_starts(calm, launch, tmp_path):
    run = launch("run", calm.spec, "--out", tmp_path / "out")
    wait_until(lambda: any(p.name() == "gcs_server" for p in psutil.Process(run.pid).children()))
    family = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(60) == 130
    assert alive(family) == []


@slow
def test_the_disk_full(calm, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs `unshare`, to mount a small disk")
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=100k none disk
        "$@"; echo "exit $?"
        mount -o remount,size=50m disk && "$@" >/dev/null && cp -r disk/out kept"""
    run = [sys.executable, "-m", "cotrain", "run", calm.spec, "--out", "disk/out", "--serial"]
    ran = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *run],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (
        "exit 1" in ran.stdout and "No space left" in ran.stderr and "Traceback" not in ran.stderr
    )
    assert_same_rows(tmp_path / "kept", calm.out)


@pytest.mark.parametrize("table", ["runs", "iterations", "ca"])
@pytest.mark.parametrize("harm", ["flip a byte", "cut short", "delete"])
def test_a_damaged_part_is_named_and_redone_with_those_built_on_it(tmp_path, table, harm):
    out, whole = tmp_path / "out", tiny_spec(k=[2, 9])
    sweep(tiny_spec(k=2), out)
    (part,) = (out / table).glob("part-*")
    sweep(whole, out)
    shutil.copytree(out, tmp_path / "calm")
    data = part.read_bytes()
    part.write_bytes(
        data[:99] + bytes([data[99] ^ 1]) + data[100:] if harm == "flip a byte" else data[:-9]
    )
    if harm == "delete":
        part.unlink()
    said = cli("status", out).stdout
    assert "16 pending" in said and "continues fits from a damaged or missing part" in said
    assert f"{table}/{part.name}" in said or (table, harm) == ("runs", "delete")
    with pytest.warns(UserWarning, match="left out"):
        assert cotrain.load_results(out).runs.empty
    sweep(whole, out)
    assert_same_rows(out, tmp_path / "calm")
    assert snapshot(out / "damaged") and not status(out).damaged


def test_a_serial_fit_that_hangs_is_timed_out(calm, trouble, tmp_path):
    trouble(3, "hang")
    summary = cotrain.run_sweep(calm.spec, tmp_path, serial=True, timeout=0.5, progress=False)
    assert summary.failed == 4 and summary.added == summary.planned - 4


@pytest.mark.parametrize(
    "uri", ["s3://name:hunter2/x@bucket/out", "abfs://a@b/out?sv=1&sig=hunter2"]
)
def test_a_uri_with_a_secret_is_refused_without_repeating_it(calm, tmp_path, uri):
    (tmp_path / "sweep.toml").write_text(f'[[dataset]]\nsource = "{uri}"')
    for arguments in (
        (calm.spec, "--out", uri),
        (tmp_path / "sweep.toml", "--out", tmp_path / "out"),
    ):
        result = cli("run", *arguments, "--serial")
        assert (
            result.exit_code == 2
            and "environment" in result.stderr
            and "hunter2" not in result.output
        )
