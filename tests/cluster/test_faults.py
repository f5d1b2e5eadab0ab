"""Whatever dies, the finished store equals that of an undisturbed run."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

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
    counts = b"PAR1" in data and len(self.part_file_stamps("runs")) > 1  # partitions, then runs
    for size in (0, len(data) // 2, len(data)):
        write(self, path, data[:size])
        counts and step()

Folder._write = deadly
cotrain.run_sweep(sys.argv[1], sys.argv[2], serial=True)
"""
NO_FLOCK = """
import errno, fcntl
from cotrain_sweep.store import lock

def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock = flock
lock.RENEW_SECONDS, lock.EXPIRY_SECONDS = 0.5, 6
"""


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@slow
@pytest.mark.parametrize("step", range(0, 21, 2))
def test_the_driver_killed_at_each_step_of_a_commit(calm, tmp_path, step):
    assert python("-c", DIE_AT_STEP, calm.spec, tmp_path, step).returncode == -signal.SIGKILL
    assert status(tmp_path).pending > 0 and status(tmp_path).done > 0
    sweep(calm.spec, tmp_path)
    assert_same_rows(tmp_path, calm.out)


@slow
def test_workers_killed(calm, trouble, tmp_path, monkeypatch):
    # Ray holds back its report of a death that follows another within this time, until it ends.
    monkeypatch.setenv("RAY_DEDUP_LOGS_AGG_WINDOW_S", "600")
    orders = [trouble(seed, "die once") for seed in (5, 12, 20, 28)]
    ran = python("-m", "cotrain", "run", calm.spec, "--out", tmp_path, "--workers", 2)
    assert ran.returncode == 0 and "raylet" not in ran.stdout + ran.stderr
    assert (
        not any(order.exists() for order in orders) and cotrain.load_results(tmp_path).errors.empty
    )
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
@pytest.mark.parametrize("ending", ["Ctrl-C", "Ctrl-C again and again", "SIGTERM", "normally"])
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
    if ending != "normally":
        os.killpg(run.pid, signal.SIGTERM if ending == "SIGTERM" else signal.SIGINT)
        while "again" in ending and run.poll() is None:
            time.sleep(0.3)
            run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    order.unlink()
    assert run.wait(60) == (0 if ending == "normally" else 130)
    assert alive(family) == [] and not re.search(
        "Traceback|raylet|@ +0x|Stack", run.log.read_text()
    )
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
    output = cli("status", out).stdout
    assert "16 pending" in output and "continues fits from a damaged or missing part" in output
    assert f"{table}/{part.name}" in output or (table, harm) == ("runs", "delete")
    with pytest.warns(UserWarning, match="left out"):
        assert cotrain.load_results(out).runs.empty
    sweep(whole, out)
    assert_same_rows(out, tmp_path / "calm")
    assert snapshot(out / "damaged") and not status(out).damaged


@pytest.mark.parametrize("where", ["as usual", "in a thread", "without SIGALRM"])
def test_a_serial_fit_that_hangs_is_timed_out(calm, trouble, tmp_path, monkeypatch, where):
    trouble(3, "hang" if where == "as usual" else "loop")
    if where == "without SIGALRM":
        monkeypatch.delattr(signal, "SIGALRM")

    def run():
        return cotrain.run_sweep(calm.spec, tmp_path, serial=True, timeout=0.5, progress=False)

    summary = ThreadPoolExecutor().submit(run).result() if where == "in a thread" else run()
    assert summary.failed == 4 and summary.added == summary.planned - 4
    assert set(cotrain.load_results(tmp_path).errors.error) == {
        "TimedOut: the fit took more than --timeout 0.5 s"
    }


@slow
def test_without_flock_a_live_driver_holds_the_store_and_a_killed_one_does_not(
    calm, trouble, launch, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(NO_FLOCK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    order, run = trouble(30, "wait"), ("run", calm.spec, "--out", tmp_path / "out", "--serial")
    first = launch(*run)
    wait_until(order.with_suffix(".waiting").exists)
    second = launch(*run)
    assert second.wait(60) == 2 and "in use" in second.log.read_text()
    first.kill()
    order.unlink()
    third = launch(*run)
    assert third.wait(60) == 0 and "lease" in third.log.read_text()
    assert_same_rows(tmp_path / "out", calm.out)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cotrain.json", b""),
        ("cotrain.json", None),
        ("runs/empty.parquet", b""),
        ("errors/empty.parquet", b""),
    ],
)
def test_emptied_bookkeeping_loses_nothing_and_is_mended(calm, tmp_path, name, content):
    out = shutil.copytree(calm.out, tmp_path / "out")
    (out / name).unlink() if content is None else (out / name).write_bytes(content)
    assert status(out).done == status(calm.out).done
    assert cotrain.run_sweep(calm.spec, out, progress=False).added == 0
    assert (out / name).stat().st_size
    assert_same_rows(out, calm.out)


@slow
def test_init_and_label_on_a_full_disk(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs `unshare`, to mount a small disk")
    (tmp_path / "disk").mkdir()
    rows = (
        f"{'ab'[n % 2] * (n < 40)},{('red apple', 'blue sky')[n % 2]} number {n}"
        for n in range(200)
    )
    (tmp_path / "data.csv").write_text("label,text\n" + "\n".join(rows))
    script = """mount -t tmpfs -o size=8k none disk && cd disk && head -c 8k /dev/zero > filler
        export COTRAIN_CACHE=$PWD/cache
        "$@" init ../data.csv --no-embed; echo "exit $?"
        for kind in csv xlsx parquet; do "$@" label ../data.csv --no-embed --out out.$kind; echo "exit $?"; done
        find . -type f"""
    command = ["unshare", "-rm", "sh", "-c", script, "sh", sys.executable, "-m", "cotrain"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.count("exit 2") == ran.stderr.count("No space left") == 4, ran.stderr
    assert "Traceback" not in ran.stderr and ran.stdout.endswith("exit 2\n./filler\n"), ran.stderr


@slow
@pytest.mark.parametrize("uri", ["s3://bucket/out?region=us-east-1&", "gs://anonymous@bucket/out?"])
def test_a_store_that_never_answers(uri):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri += f"scheme=http&endpoint_override=127.0.0.1:{silent.getsockname()[1]}"
        keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
        ran = python("-m", "cotrain", "status", uri, env=os.environ | keys)
    assert ran.returncode == 2 and ran.stderr.count("\n") == 1 and "Check the" in ran.stderr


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
