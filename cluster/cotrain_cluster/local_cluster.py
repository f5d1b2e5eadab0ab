"""Starts a private local Ray. Ray is imported only once its settings are in place."""

import logging
import os
import secrets
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from cotrain_cluster.terminal import without_raylet_lines
from cotrain_core.common.errors import InputError

NO_LAST_WORDS = {"RAY_IGNORE_UNHANDLED_ERRORS": "1"}  # from batches dropped when a sweep stops
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",  # a head node reports once even with statistics off
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would pack the working directory
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or a stray call would start a second cluster
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM dumps a C++ stack
    "AWS_EC2_METADATA_DISABLED": "true",
} | NO_LAST_WORDS
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")} | {
    "VECLIB_MAXIMUM_THREADS": "1"
}
LOOPBACK_ONLY = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # "0" means loopback, on Linux too
MAX_TEMP_PATH = 36  # Ray's sockets lie some 70 characters deeper, and a socket path has 107


def count_cpus() -> int:
    """Unlike Ray's own count, this obeys the affinity mask and rounds a CPU quota up."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def environment(settings: Mapping[str, str], *, overrule: bool = False) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update({n: v for n, v in settings.items() if overrule or before[n] is None})
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value


def is_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def end_ray() -> None:
    """Ray holds back lines that repeat, and prints them from the thread that ends it."""
    with without_raylet_lines(threading.current_thread().name):
        sys.modules["ray"].shutdown()


def _reread_settings() -> bool:
    """Ray reads its token and its interface once for a process, and has no public way to start over."""
    if "ray" not in sys.modules:
        return True
    ray = sys.modules["ray"]
    is_open = os.environ.get(LOOPBACK_ONLY, str(sys.platform == "linux")).lower() in ("1", "true")
    with suppress(AttributeError):
        ray._raylet.Config.initialize("")
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
        constants = ray._private.ray_constants
        if is_open != constants.ENABLE_RAY_CLUSTER:
            constants.ENABLE_RAY_CLUSTER = is_open
        return True
    return False


def _temp_parent() -> str:
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    is_short = len(parent) + len("/ray-12345678") <= MAX_TEMP_PATH
    return parent if is_short or sys.platform == "win32" else "/tmp"  # no socket files on Windows


@contextmanager
def local_ray(n_cpus: int) -> Iterator[None]:
    """A Ray that listens on loopback alone, needs a token, and contacts nobody."""
    private = {LOOPBACK_ONLY: "0", "RAY_AUTH_MODE": "token"}
    if "RAY_AUTH_TOKEN_PATH" not in os.environ:
        private["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    # Workers inherit the stand-in HOME below, and must still find what lies under the real one.
    real_home = {
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
    }
    try:
        with (
            environment(QUIET | ONE_THREAD | private | real_home),
            tempfile.TemporaryDirectory(
                prefix="ray-", dir=_temp_parent(), ignore_cleanup_errors=True
            ) as home,
        ):
            if not _reread_settings():
                raise InputError(
                    "this version of Ray cannot be made private once it is imported. Call ray.init() "
                    "yourself first, or sweep in a new process."
                )
            import ray

            # Unless this file is in HOME, Ray asks cloud metadata services what it runs on.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            try:
                with environment({"HOME": home, "USERPROFILE": home}, overrule=True):
                    ray.init(
                        address="local",
                        num_cpus=n_cpus,
                        num_gpus=0,
                        include_dashboard=False,
                        log_to_driver=False,
                        logging_level=logging.ERROR,
                        _temp_dir=home,
                    )
                yield
            finally:
                started = _processes_using(home)
                end_ray()
                end_processes(started)
    finally:
        _reread_settings()


def _processes_using(folder: str) -> set[psutil.Process]:
    """Our descendants that Ray started with this temp folder, and theirs."""
    found = set()
    for process in psutil.Process().children():
        with suppress(psutil.Error):
            if any(folder in argument for argument in process.cmdline()):
                found |= {process, *process.children(recursive=True)}
    return found


def end_processes(processes: set[psutil.Process]) -> None:
    """Ray's agents would linger for a minute, and all of it if `ray.init` was interrupted."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=1)
