"""How many workers one driver keeps busy. Run it where Ray may not reach the network.

python benchmarks/many_workers.py WORKERS SECONDS_A_FIT MINUTES [SECONDS_A_WRITE]

The plan, the driver, the executor, Ray's transport and the store are the real ones. One actor stands
in for all the workers: it sleeps for each batch's fits, and answers with files of a real batch's size.
"""

import asyncio
import sys
import tempfile
import time
from contextlib import contextmanager
from types import SimpleNamespace

from cotrain_cluster.local_cluster import local_ray
from cotrain_sweep.execution.batch import Batch, Outcome, cost_class, run_batch
from cotrain_sweep.execution.driver import Listener, run_plan
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.parts import Part, part_name

METHODS = 5  # co-training and its baselines


class Sleepers:
    def __init__(self, n_workers, seconds, sizes, seal):
        self.free, self.seconds, self.sizes, self.seal = (
            asyncio.Semaphore(n_workers),
            seconds,
            sizes,
            seal,
        )
        self.slept = 0.0

    async def run(self, batch, _):
        n_fits = min(len(batch.fits), int(batch.seconds / self.seconds) + 1)
        async with self.free:
            await asyncio.sleep(n_fits * self.seconds)
        self.slept += n_fits * self.seconds
        files = {
            table: bytes(int(fixed + each * n_fits)) for table, (fixed, each) in self.sizes.items()
        }
        part = Part(part_name(batch.fits[0].id.encode()), files, self.seal._replace(n_runs=n_fits))
        costs = dict.fromkeys(map(cost_class, batch.fits[:METHODS]), self.seconds)
        return Outcome(n_fits, part, seconds_per_fit=costs)

    async def total(self):
        return self.slept


class SlowFolder(Folder):
    latency = 0.0

    def write(self, name, data):
        time.sleep(self.latency)
        super().write(name, data)


def real_sizes(plan):
    """Of each table: a file's bytes for itself, and for each fit."""
    fits, (corpus,) = plan.missing({}), plan.corpora.values()
    few, many = (run_batch(Batch([next(fits) for _ in range(n)]), corpus).part for n in (10, 210))
    each = {table: (len(data) - len(few.files[table])) / 200 for table, data in many.files.items()}
    return {
        table: (len(few.files[table]) - 10 * own, own) for table, own in each.items()
    }, many.seal


def main(n_workers, seconds, minutes, latency=0.0):
    n_workers = int(n_workers)
    seeds = {"stop": int(n_workers * minutes * 60 / seconds / METHODS)}
    plan = make_plan(read_spec({"dataset": {"source": "synthetic"}, "grid": {"seed": seeds}}))
    sizes, seal = real_sizes(plan)
    with local_ray(1), tempfile.TemporaryDirectory() as out:
        import ray

        from cotrain_cluster import executor

        actor = ray.remote(Sleepers).options(max_concurrency=10 * n_workers)
        sleepers = actor.remote(n_workers, seconds, sizes, seal)
        ray.get(sleepers.total.remote())
        executor.remote_batch = SimpleNamespace(options=lambda **_: sleepers.run)
        node = {"NodeID": "", "NodeManagerHostname": "", "NodeManagerAddress": "", "Alive": True}
        ray.nodes = lambda: [node | {"Resources": {"CPU": n_workers}}]

        @contextmanager
        def open_sleepers(corpora):
            yield executor.RayExecutor(corpora, None, may_grow=False)

        folder = SlowFolder(out)
        folder.latency = latency
        began, own = time.monotonic(), time.process_time()
        run_plan(plan, folder, open_sleepers, Listener())
        took, own = time.monotonic() - began, time.process_time() - own
        print(
            f"{n_workers:,} workers, {plan.size.fits:,} fits of {seconds:g} s, writes of {latency:g} s: "
            f"{ray.get(sleepers.total.remote()) / n_workers / took:.1%} busy over {took:.0f} s, start and "
            f"end included; {len(folder.parts('runs')):,} parts; the driver used {own / took:.0%} of a core"
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
