"""One seed of the study's sweep on one core: fits per second, and where the time goes.

PYTHONPATH=examples:analysis/study python benchmarks/mixed.py
"""

import tempfile
import time

from design import SOURCES, specs

from cotrain import load_results, run_sweep


def timed(spec):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        run_sweep(spec, out, serial=True, progress=False)
        return time.perf_counter() - started, load_results(out).runs.drop_duplicates("fit_id")


if __name__ == "__main__":
    spec = next(specs(SOURCES["explore"]))
    spec["grid"] = [grid | {"seed": 0} for grid in spec["grid"]]
    seconds, fits = timed(spec)
    spent = fits.seconds.sum()
    print(f"{len(fits):,} fits: {len(fits) / spent:.1f} per core-second;", end=" ")
    print(f"{len(fits) / seconds:.1f} with reading, planning and writing\n")
    print("| algorithm | learner | fits | ms per fit | share of time |\n|---|---|---|---|---|")
    by_method = fits.groupby(["algorithm", "learner"], observed=True).seconds.agg(["size", "sum"])
    for (algorithm, learner), (n, own) in by_method.sort_values("sum")[::-1].iterrows():
        print(f"| {algorithm} | {learner} | {n:.0f} | {1e3 * own / n:.1f} | {own / spent:.0%} |")
