"""Hosts with a network, files and processes of their own, joined by a bridge and by nothing else."""

import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from cotrain_cluster import local_cluster
from making import wait_until

ROOT = Path(__file__).parents[1]
NAMES = ["client", "head", "one", "two", "three"]
IPS = {name: f"10.77.0.{number}" for number, name in enumerate(NAMES, 1)}
SOURCES = ["cotrain", "cotrain_core", "corpus", "sweep", "labelling", "cluster", "analysis"]
# Prefixes of the settings that stop look-ups. The other settings are for cotrain to make.
OUTWARD = ("RAY_USAGE", "AWS")
BOOT = """
set -e
hostname {name}
mount --bind {hosts} /etc/hosts
mount --rbind /tmp /mnt
for private in /tmp /dev/shm /run; do mount -t tmpfs none $private; done
for kept in {kept}; do mkdir -p $kept; mount --rbind /mnt/${{kept#/tmp/}} $kept; done
umount -l /mnt
mkdir /tmp/home
echo '{{}}' > /tmp/home/ray_bootstrap_config.yaml  # or Ray looks up cloud metadata
ip link set lo up
echo up
cat  # until the tests end, however they do
"""


def namespaced(flags, script):
    """Returns the process, and the id of the first one in its namespaces, which all end with that."""
    command = ["unshare", *flags, "--fork", "--kill-child", "bash", "-c", script]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "up\n"
    return process, psutil.Process(process.pid).children()[0].pid


class Host:
    def __init__(self, bed, name):
        self.bed, self.name, self.ip = bed, name, IPS[name]
        seen = {bed.shared, ROOT, Path(sys.prefix), Path(sys.base_prefix)}
        kept = [path for path in sorted(seen) if path.is_relative_to("/tmp")]
        script = BOOT.format(name=name, hosts=bed.shared / "hosts", kept=shlex.join(map(str, kept)))
        self._process, self.pid = namespaced(["--net", "--pid", "--uts", "--mount-proc"], script)
        bed.on_bridge(
            f"link add {name} master bridge0 up type veth peer name eth0 netns {self.pid}"
        )
        self.shell(f"ip address add {self.ip}/24 dev eth0 && ip link set eth0 up")

    def start(self, *command, env=None):
        """Its output goes to the file `.log`."""
        log = self.bed.shared / f"{self.name}-{secrets.token_hex(4)}.log"
        enter = ["nsenter", f"--target={self.pid}", "--net", "--pid", "--uts", "--mount"]
        with log.open("w") as file:
            process = subprocess.Popen(
                [*enter, "env", f"--chdir={self.bed.shared}", *map(str, command)],
                env=self.bed.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        process.log = log
        return process

    def run(self, *command, env=None):
        process = self.start(*command, env=env)
        process.wait(400)
        process.output = process.log.read_text()
        return process

    def shell(self, script):
        ran = self.run("bash", "-c", script)
        assert ran.returncode == 0, ran.output
        return ran.output

    def hide(self, *folders):
        for folder in folders:
            self.shell(f"mount -t tmpfs none {shlex.quote(str(folder))}")

    def start_ray(self, *options, env=None):
        common = f"--node-ip-address={self.ip}", f"--object-store-memory={100 * 2**20}"
        ran = self.run("ray", "start", *common, *options, env=env)
        assert ran.returncode == 0, ran.output

    def cut_off(self):
        """Its cable stays in, so nobody is told."""
        self.bed.on_bridge(f"link set {self.name} nomaster")

    def power_off(self):
        with suppress(subprocess.CalledProcessError):
            self.bed.on_bridge(f"link delete {self.name}")
        self._process.kill()
        self._process.communicate()


class Bed:
    """`shared` is the one folder that all hosts can write to."""

    def __init__(self, shared):
        self.shared, self.hosts = shared, {}
        names = "".join(f"{ip} {name}\n" for name, ip in IPS.items())
        (shared / "hosts").write_text("127.0.0.1 localhost\n" + names)
        self.env = (
            os.environ
            | {
                name: value
                for name, value in local_cluster.QUIET.items()
                if name.startswith(OUTWARD)
            }
            | {
                local_cluster.LISTEN_ON_NETWORK: "1",
                "RAY_AUTH_MODE": "token",
                "RAY_AUTH_TOKEN": secrets.token_hex(32),
                # Ray's own patience with a silent node would cost a minute.
                "RAY_health_check_failure_threshold": "3",
                "RAY_health_check_timeout_ms": "4000",
                "HOME": "/tmp/home",
                "TMPDIR": "/tmp",
                "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin",
                "TROUBLES": str(shared / "troubles"),
            }
        )
        (shared / "troubles").mkdir()
        self._switch, self._pid = namespaced(["--net"], "echo up; exec cat")
        self.on_bridge("link add bridge0 up type bridge")

    def on_bridge(self, order):
        enter = ["nsenter", f"--target={self._pid}", "--net"]
        subprocess.run([*enter, "ip", *order.split()], check=True, capture_output=True)

    def __getitem__(self, name):
        if name not in self.hosts:
            self.hosts[name] = Host(self, name)
        return self.hosts[name]

    def start_ray(self, *nodes):
        """A head with no CPU, and one for each of the nodes."""
        self["head"].start_ray(
            "--head",
            "--num-cpus=0",
            f"--dashboard-host={IPS['head']}",
            "--ray-client-server-port=10001",
        )
        for name in nodes:
            self[name].start_ray("--address=head:6379", "--num-cpus=1")

    def order(self, seed, act):
        (path := self.shared / "troubles" / str(seed)).write_text(act)
        return path

    def wait_for(self, process, condition):
        wait_until(lambda: process.poll() is not None or condition(), 300)
        assert condition(), process.log.read_text()

    def close(self):
        for host in self.hosts.values():
            host.power_off()
        self._switch.kill()
        self._switch.communicate()


@contextmanager
def open_bed(shared):
    if sys.platform != "linux" or os.geteuid() or not shutil.which("ip"):
        pytest.skip("needs root on Linux, and iproute2")
    if [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] != ["lo"]:
        pytest.skip("runs only where loopback is the sole network")
    bed = Bed(shared)
    try:
        yield bed
    finally:
        bed.close()
