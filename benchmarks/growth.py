"""Time and memory of one fit at ten times the rows, the vocabulary and the iterations.

python benchmarks/growth.py
"""

import statistics
import tracemalloc

from threadpoolctl import threadpool_limits

from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from speed import TURNS, time_sweep
from tasks import task_spec

BASE = {"rows": 4000, "vocabulary": 5000, "k": 40}
N_SEEDS = 50
MIB = 2**20


def synthetic_plan(rows, vocabulary, k):
    """Return the plan of a sweep on `synthetic` at one size."""
    dataset = {"source": "synthetic", "rows": rows, "vocabulary": vocabulary, "words": 100}
    return make_plan(read_spec(task_spec({"dataset": dataset, "grid": {"k": k}}, N_SEEDS)))


def measure_memory(plan):
    """Return the MiB of the shared corpus, and the most that the plan's first fit adds to it."""
    (corpus,), fit = plan.corpora.values(), next(plan.missing({}))
    tracemalloc.start()
    Fitter.for_partition(corpus, fit.partition).run(fit)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    arrays = [*corpus.features.by_row, *corpus.features.by_column, *corpus.features.compact]
    return sum(array.nbytes for array in arrays) / MIB, peak / MIB


if __name__ == "__main__":
    sizes = {"base": BASE}
    for key, value in BASE.items():
        sizes[f"10 × {key}"] = {**BASE, key: 10 * value}
    print("| | ms per fit | corpus, MiB | a fit, MiB |\n|---|---|---|---|")
    for name, size in sizes.items():
        plan = synthetic_plan(**size)
        with threadpool_limits(1):
            seconds = statistics.median(time_sweep(plan).seconds_per_fit for _ in range(TURNS))
        corpus_mib, fit_mib = measure_memory(plan)
        print(f"| {name} | {1e3 * seconds:.1f} | {corpus_mib:.0f} | {fit_mib:.1f} |", flush=True)
