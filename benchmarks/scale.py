"""How a sweep on Ray scales with workers, fits and the corpus. Linux only.

python benchmarks/scale.py [workers] [fits] [corpus]
"""

import json
import os
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse

import cotrain
from cotrain_cluster.launch import open_ray
from cotrain_sweep.execution.driver import Listener, run_plan
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from cotrain_sweep.store.folder import Folder
from measuring import cost_of
from tasks import LONG, spec_of

TINY = '[[dataset]]\nsource = "synthetic"\nrows = 200\nvocabulary = 100\n[grid]\nk = 5\nseed = {{ stop = {} }}'
RUN = "import sys, cotrain; cotrain.run_sweep(*sys.argv[1:], progress=False)"
DRIVER_PEAK = (
    RUN + "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"
)


def workers(folder):
    """Times run from the start of Ray to the last commit."""
    plan, seconds = make_plan(read_spec(spec_of(LONG, int(os.environ.get("FITS", 6000))))), {}
    for n in (1, 2):
        out, started, own = Folder(folder / str(n)), time.perf_counter(), time.process_time()
        run_plan(plan, out, partial(open_ray, workers=n), Listener())
        seconds[n], driver = time.perf_counter() - started, time.process_time() - own
        in_fits = cotrain.load_results(str(out)).runs.seconds.sum()
        n_batches = len(out.parts("runs"))
        print(
            f"{n} workers: {seconds[n]:.1f} s; the driver took {driver:.2f} s of CPU, "
            f"{driver / (driver + in_fits):.1%}, for {plan.size.fits:,} fits in {n_batches} batches"
        )
    print(f"speed-up {seconds[1] / seconds[2]:.2f}")


def fits(folder):
    spec, log = folder / "sweep.toml", folder / "log"
    for n_fits in (10_000, 100_000):
        spec.write_text(TINY.format(n_fits // 5))  # four baselines for each
        with log.open("w") as file:
            cost = cost_of("-c", DRIVER_PEAK, spec, folder / str(n_fits), stderr=file)
        print(
            f"{n_fits:,} fits: {cost.seconds:.0f} s; driver's peak {int(log.read_text().split()[-1]) / 1024:.0f} MiB"
        )
    print("found finished:", cost_of("-c", RUN, spec, folder / "100000"))
    print(
        "... by `cotrain run`, with its table:",
        cost_of("-m", "cotrain", "run", spec, "--out", folder / "100000"),
    )
    spec.write_text(TINY.format(200_000))
    print(
        "a million runs planned:",
        cost_of("-m", "cotrain", "plan", spec, "--out", folder / "100000"),
    )


@contextmanager
def private_memory_of_workers(peaks):
    """Anonymous memory, which leaves out the object store's shared pages."""
    done = threading.Event()

    def watch():
        while not done.wait(0.1):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error, OSError, IndexError):
                    if "run_batch" in process.cmdline()[0]:
                        text = Path(f"/proc/{process.pid}/status").read_text()
                        peaks.append(int(text.split("RssAnon:")[1].split()[0]) / 1024)

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        done.set()


def corpus(folder):
    """On three nodes. Needs a loopback device that nothing else uses, to count what crosses it."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from little_cluster import little_cluster

    os.environ["OBJECT_STORE_BYTES"] = str(2**30)
    with little_cluster() as cluster:
        for _ in range(3):
            cluster.add_node()
        for n_rows in (4_200, 210_000):
            columns = np.arange(100) * 200 + np.random.default_rng(0).integers(
                200, size=(n_rows, 100)
            )
            X = sparse.csr_array(
                (np.ones(columns.size), columns.ravel(), np.arange(n_rows + 1) * 100)
            )
            grid = {"seed": range(150), "labelled": 20, "unlabelled": 1000, "test": 1000}
            spec = {"dataset": {"source": (X, np.arange(n_rows) % 2)}, "grid": grid}
            peaks, before = [], psutil.net_io_counters(pernic=True)["lo"].bytes_sent
            with private_memory_of_workers(peaks):
                cotrain.run_sweep(
                    spec, folder / str(n_rows), address=cluster.address, progress=False
                )
            crossed = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
            n_batches = len(Folder(folder / str(n_rows)).parts("runs"))
            found = {
                "corpus MB": X.nnz * 24 / 1e6,
                "worker MiB": round(max(peaks)),
                "crossed MB": round(crossed / 1e6),
            }
            print(json.dumps(found | {"batches": n_batches}))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("workers", "fits", "corpus"):
        with tempfile.TemporaryDirectory() as scratch:
            {"workers": workers, "fits": fits, "corpus": corpus}[name](Path(scratch))
