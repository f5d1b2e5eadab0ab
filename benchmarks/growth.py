"""Time and memory of one fit at ten times the rows, the vocabulary and the iterations."""

import statistics
import tracemalloc

from threadpoolctl import threadpool_limits

from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from speed import TURNS, time_sweep
from tasks import spec_of

BASE = {"rows": 4000, "vocabulary": 5000, "k": 40}


def plan_of(rows, vocabulary, k):
    dataset = {"source": "synthetic", "rows": rows, "vocabulary": vocabulary, "words": 100}
    return make_plan(read_spec(spec_of({"dataset": dataset, "grid": {"k": k}}, 50)))


def memory_of(plan):
    """MiB of the shared corpus, and the most that a fit adds to it."""
    (corpus,), fit = plan.corpora.values(), next(plan.missing({}))
    tracemalloc.start()
    Fitter.of(corpus, fit.partition).run(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    arrays = [*corpus.features.by_row, *corpus.features.by_column, *corpus.features.compact]
    return sum(array.nbytes for array in arrays) / 2**20, peak / 2**20


if __name__ == "__main__":
    print("| | ms per fit | corpus, MiB | a fit, MiB |\n|---|---|---|---|")
    for grown in (None, *BASE):
        plan = plan_of(**{key: 10 * n if key == grown else n for key, n in BASE.items()})
        with threadpool_limits(1):
            seconds = statistics.median(time_sweep(plan)[0] for _ in range(TURNS))
        shared, own = memory_of(plan)
        name = f"10 × {grown}" if grown else "base"
        print(f"| {name} | {1e3 * seconds:.1f} | {shared:.0f} | {own:.1f} |", flush=True)
