"""Clusters whose nodes share no network stack, no processes and no temporary files."""

import json
import shutil
from pathlib import Path

import numba
import psutil
import pytest

import cotrain
from bed import ROOT, SOURCES, open_bed
from making import assert_same_rows, status, sweep, wait_until

pytestmark = pytest.mark.bed
NUMBA = Path(numba.__file__).parent
RUN = ("cotrain", "run", "sweep.toml", "--out", "out")


@pytest.fixture
def bed(tmp_path, calm):
    for name in ("sweep.toml", "troubles.py"):
        shutil.copy(calm.spec.with_name(name), tmp_path)
    with open_bed(tmp_path) as opened:
        yield opened


def assert_undisturbed(bed, ran, calm):
    output = ran.log.read_text()
    assert ran.returncode == 0 and "raylet" not in output and "Traceback" not in output, output
    assert cotrain.load_results(bed.shared / "out").errors.empty
    assert_same_rows(bed.shared / "out", calm.out)


def test_a_client_is_shown_the_way_in_and_a_node_without_numba_is_avoided(bed, calm):
    bed["two"].hide(NUMBA)
    bed.start_ray("two")
    client = bed["client"]
    ways = {
        "head:6379": "ray://head:10001",
        "http://head:8265": "cotrain submit",
        "ray://head:10001": "no node can",
    }
    for address, words in ways.items():
        ran = client.run(*RUN, "--address", address)
        assert ran.returncode == 2 and "Traceback" not in ran.output, ran.output
        assert ran.output.count("Error: ") >= 1 and words in ran.output.splitlines()[-1]
    assert "numba" in ran.output and "Avoiding" not in ran.output
    assert status(bed.shared / "out").failed == 0

    bed["one"].start_ray("--address=head:6379", "--num-cpus=1")
    ran = client.run(*RUN, "--address", "ray://head:10001")
    assert ran.output.count("Avoiding the node two") == ran.output.count("Avoiding") == 1, (
        ran.output
    )
    assert_undisturbed(bed, ran, calm)


def test_a_client_joins_though_the_first_server_made_for_it_dies(bed, calm):
    (bed.shared / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'specific-server' in str(sys.orig_argv) and not os.path.exists('/tmp/died'):\n"
        "    open('/tmp/died', 'w'), os._exit(1)\n"
    )
    bed.env["PYTHONPATH"] = str(bed.shared)
    bed.start_ray("one")
    assert_undisturbed(bed, bed["client"].run(*RUN, "--address", "ray://head:10001"), calm)
    bed["head"].shell("test -e /tmp/died")


def test_fits_that_fail_or_crash_on_one_node_only_are_not_blamed(bed, calm):
    bed.start_ray("one", "two")
    for act in ("lack a file on two", "crash on two"):
        shutil.rmtree(bed.shared / "out", ignore_errors=True)
        for seed in range(40 if "file" in act else 8):
            bed.order(seed, act)
        ran = bed["head"].run(*RUN, "--address", "head:6379")
        assert_undisturbed(bed, ran, calm)
        assert ran.output.count("Avoiding") == ran.output.count("Avoiding the node two") <= 1
        for order in (bed.shared / "troubles").iterdir():
            order.unlink()


def test_embedded_texts_go_to_three_nodes_one_is_cut_off_and_the_results_come_home(
    bed, model, orders
):
    topics = {"sport": "match goal team coach", "food": "soup bread cheese salad"}
    rows = [f"{name},the {a} and the {b} of {n}" for name, words in topics.items()
            for a in words.split() for b in words.split() for n in range(5)]  # fmt: skip
    (bed.shared / "texts.csv").write_text("label,text\n" + "\n".join(rows))
    (bed.shared / "sweep.toml").write_text(
        '[[dataset]]\nsource = "texts.csv"\nviews.words = ["text"]\n'
        'views.meaning = { columns = ["text"], embed = true }\n'
        '[grid]\nlearner = "ridge"\nsplit = ["natural", "troubles:Troubled"]\nseed = { stop = 30 }\nk = 3\n'
    )
    sweep(bed.shared / "sweep.toml", bed.shared / "calm")
    for name in ("head", "one", "two", "three"):  # they have neither cotrain nor the model
        bed[name].hide(*(ROOT / source for source in SOURCES))
    models, bed.env["HF_HOME"] = bed.env["HF_HOME"], "/tmp/none"
    bed.start_ray("one", "two", "three")
    for seed in range(15):  # so that batches are short, and every node gets one
        bed.order(seed, "dawdle")
    waits = [bed.order(seed, "wait") for seed in range(15, 30)]
    client, at = bed["client"], ("--address", "http://head:8265")
    submit = ("cotrain", "submit", "sweep.toml", *at, "--out", "results", "--preinstalled")
    job = client.start(*submit, env={"HF_HOME": models})
    bed.wait_for(job, lambda: (bed.shared / "troubles" / "two.is-waiting").exists())
    bed["two"].cut_off()
    for order in waits:
        order.unlink()
    assert job.wait(300) == 0, job.log.read_text()
    output = job.log.read_text()
    assert (
        "Running on 3 CPUs" in output and "Running on 2 CPUs" in output and "raylet" not in output
    )

    job_id = next(line for line in output.splitlines() if line.startswith("cotrain-"))
    assert client.run("cotrain", "job", "fetch", job_id, *at, "--out", "out").returncode == 0
    assert_same_rows(bed.shared / "out", bed.shared / "calm")
    assert cotrain.load_results(bed.shared / "out").errors.empty
    # Parquet begins with PAR1, and its base64 with UEFSM. Nothing leads to the store any more.
    assert not bed["head"].shell("grep -RlE 'PAR1|UEFSM' /tmp/ray/session_latest/logs/; true")


@pytest.mark.parametrize("address", ["auto", "ray://127.0.0.1:10001"])
def test_the_autoscaler_is_asked_for_the_workers_and_gets_them_back(bed, calm, address):
    small = {"object_store_memory": 100 * 2**20}
    config = {
        "cluster_name": "fake",
        "max_workers": 8,
        "idle_timeout_minutes": 0.05,
        "upscaling_speed": 10,
        "provider": {"type": "fake_multinode", "use_node_id_as_ip": True, "disable_node_updaters": True,
                     "disable_launch_config_check": True},
        "head_node_type": "head",
        "available_node_types": {
            "head": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "worker": {"resources": {"CPU": 2} | small, "node_config": {}, "min_workers": 0, "max_workers": 8},
        },
        "auth": {},
        "file_mounts": {},
        **{key: [] for key in ("cluster_synced_files", "initialization_commands", "setup_commands",
                               "head_setup_commands", "worker_setup_commands", "head_start_ray_commands",
                               "worker_start_ray_commands")},
    }  # fmt: skip
    (bed.shared / "cluster.json").write_text(json.dumps(config))
    # The fake provider starts its nodes on the head's own loopback.
    bed.env |= {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_FAKE_CLUSTER": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    }
    head = bed["head"]
    head.shell(
        "ray start --head --num-cpus=0 --include-dashboard=false --ray-client-server-port=10001 "
        f"--autoscaling-config={bed.shared}/cluster.json --object-store-memory={100 * 2**20}"
    )

    def asked():
        return head.shell("ray status | grep -A1 'From request_resources' || true")

    def n_nodes():
        return int(head.shell("ps -C raylet -o state= | grep -vc Z")) - 1

    for seed in range(40):
        bed.order(seed, "dawdle" if seed < 15 else "wait")
    run = head.start(*RUN, "--address", address, "--workers", 4)
    bed.wait_for(run, lambda: "{'CPU': 1}: 4 from" in asked())
    bed.wait_for(run, lambda: "Running on 4 CPUs" in run.log.read_text())
    n_grown = n_nodes()
    for order in (bed.shared / "troubles").iterdir():
        order.unlink()
    run.wait(200)
    assert_undisturbed(bed, run, calm)
    wait_until(lambda: "(none)" in asked() and n_nodes() < n_grown)


def test_fits_that_fit_in_memory_only_one_at_a_time(bed, calm):
    bed["head"].start_ray(
        "--head", "--num-cpus=2", "--include-dashboard=false", env=memory_limit(4.2)
    )
    hogs = [bed.order(seed, "hog") for seed in (0, 1, 2)]
    ran = bed["head"].run(*RUN, "--address", "head:6379")
    assert all(order.with_suffix(".hogged").exists() for order in hogs)
    assert "Memory ran out" in ran.output, ran.output
    assert_undisturbed(bed, ran, calm)


def memory_limit(gibibytes):
    """Ray's own monitor then strikes when so much more is in use than now."""
    memory = psutil.virtual_memory()
    if memory.available < 8 * 2**30:
        pytest.skip("needs 8 GiB of free memory")
    limit = memory.total - memory.available + gibibytes * 2**30
    return {"RAY_memory_usage_threshold": str(limit / memory.total)}


SLURM_CONF = """
ClusterName=bed
SlurmctldHost=client
AuthType=auth/munge
SlurmUser=root
StateSaveLocation=/tmp/state
SlurmdSpoolDir=/tmp/spool
SlurmctldPidFile=/tmp/slurmctld.pid
SlurmdPidFile=/tmp/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SlurmdTimeout=10
KillWait=2
MessageTimeout=5
NodeName=head,one,two CPUs=4 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def test_slurm_passes_on_its_allocation_and_outlives_a_node_and_a_requeue(bed, calm):
    if not shutil.which("slurmctld", path=bed.env["PATH"]):
        pytest.skip("needs slurmctld, slurmd, slurm-client and munge")
    (bed.shared / "slurm.conf").write_text(SLURM_CONF)
    (key := bed.shared / "munge.key").write_bytes(b"k" * 64)
    key.chmod(0o600)
    bed.env["SLURM_CONF"] = str(bed.shared / "slurm.conf")
    for name in ("client", "head", "one", "two"):
        bed[name].shell(
            f"mkdir -p /run/munge /tmp/state /tmp/spool && munged --force --key-file={key} --log-file=/tmp/munge.log "
            "--seed-file=/tmp/munge.seed"
        )
        bed[name].start("slurmctld" if name == "client" else "slurmd", "-D")
    client, log, out = bed["client"], bed.shared / "job.log", bed.shared / "out"
    wait_until(lambda: client.run("sinfo", "-h", "-t", "idle", "-o", "%D").output == "3\n")
    log.touch()
    for seed in range(4):  # so that batches are short, and every node gets one
        bed.order(seed, "dawdle")
    waits = [bed.order(seed, "wait on Ray") for seed in range(4, 40)]
    client.shell(
        f"sbatch --nodes=3 --cpus-per-task=1 --mem=2000 --output={log} {ROOT}/cluster/sweep.sbatch sweep.toml out"
    )

    def wait_for(condition):
        wait_until(lambda: condition() or not client.shell("sleep 0.5; squeue -h"), 300)
        assert condition(), log.read_text()

    wait_for((bed.shared / "troubles" / "two.is-waiting").exists)
    for name in ("head", "two"):
        (raylet,) = (
            p
            for p in psutil.Process(bed[name].pid).children(recursive=True)
            if p.name() == "raylet"
        )
        told = " ".join(raylet.cmdline())
        assert "CPU,1," in told and f"memory,{1400 * 2**20}" in told and f"={600 * 2**20}" in told
    done = status(out).done
    client.shell("scontrol requeue 1")
    wait_until(lambda: client.shell("squeue -h -o %T") == "PENDING\n")
    assert not bed["head"].shell("pgrep -f 'cotrain [r]un' || true")
    for mark in (bed.shared / "troubles").glob("*waiting"):
        mark.unlink()
    client.shell("scontrol update JobId=1 StartTime=now")
    wait_for((bed.shared / "troubles" / "two.is-waiting").exists)
    bed["two"].power_off()
    wait_for(lambda: "Node failure on two" in log.read_text())
    for order in waits:
        order.unlink()
    wait_for(lambda: "JobState=COMPLETED" in client.shell("scontrol show job 1"))
    assert "Restarts=1" in client.shell("scontrol show job 1") and 0 < done < status(out).done
    assert cotrain.load_results(out).errors.empty
    assert_same_rows(out, calm.out)
