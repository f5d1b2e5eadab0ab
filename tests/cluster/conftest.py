import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import troubles
from making import TINY_TOML, sweep

GRID = '[grid]\nsplit = "troubles:Troubled"\nseed = { stop = 40 }\nk = [2, 5]\n'


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("troubles")
    os.environ["TROUBLES"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def calm(tmp_path_factory, orders):
    """A spec with a module beside it, and the store of an undisturbed run."""
    folder = tmp_path_factory.mktemp("calm")
    shutil.copy(troubles.__file__, folder)
    (folder / "sweep.toml").write_text("predictions = true\n" + TINY_TOML + GRID)
    sweep(folder / "sweep.toml", folder / "out")
    return SimpleNamespace(spec=folder / "sweep.toml", out=folder / "out")


@pytest.fixture
def trouble(orders, calm):
    """`trouble(seed, act)` gives an order, and returns its file."""

    def order(seed, act):
        (orders / str(seed)).write_text(act)
        return orders / str(seed)

    yield order
    for path in orders.iterdir():
        path.unlink()


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell starts background jobs deaf to it


@pytest.fixture
def launch(tmp_path):
    """Starts `cotrain ...` in a process group of its own, with its output in `.log`."""
    started = []

    def start(*arguments):
        log = tmp_path / f"{len(started)}.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", "cotrain", *map(str, arguments)]
            process = subprocess.Popen(
                command, stdout=file, stderr=file, start_new_session=True, preexec_fn=hear_ctrl_c
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            for member in (*psutil.Process(process.pid).children(recursive=True), process):
                member.kill()


PORTS = iter(range(21000, 22000))  # below those that the system hands to any connection


def free_port():
    for port in PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Seaweed:
    def __init__(self, program, folder):
        keys = {"accessKey": "test-access-key", "secretKey": "test-secret-key"}
        identity = {
            "name": "test",
            "credentials": [keys],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{s}.port{grpc}": free_port()
            for s in ("master", "volume", "filer", "s3")
            for grpc in ("", ".grpc")
        }
        self.command = [program, "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"]
        self.command += [
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
        ]
        self.command += [
            "-master.volumeSizeLimitMB=16",
            "-volume.max=40",
            "-volume.minFreeSpace=1MiB",
        ]
        self.command += [f"-{name}={port}" for name, port in ports.items()]
        self.folder, self.port = folder, ports["s3.port"]
        self.env = {
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        }

    def uri(self, path):
        options = "scheme=http&region=us-east-1&allow_bucket_creation=true"
        return f"s3://bucket/{path}?endpoint_override=127.0.0.1:{self.port}&{options}"

    def start(self):
        from cotrain_sweep.store.folder import Folder

        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        for _ in range(120):
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                folder = Folder(self.uri("ready"))
                folder.filesystem.create_dir("bucket")
                return folder.write("file", b"x" * 5000)
            except OSError:
                time.sleep(0.5)
        pytest.fail((self.folder / "log").read_text()[-2000:])

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    program = os.environ.get("COTRAIN_WEED") or shutil.which("weed")
    if not program:
        pytest.skip("needs seaweedfs: put `weed` on the PATH, or name it in COTRAIN_WEED")
    server = Seaweed(Path(program), tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        server.start()
        yield server
        server.stop()
