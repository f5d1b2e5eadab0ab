"""One seed of the study's sweep on one core: fits per second, and where the time goes.

PYTHONPATH=examples:analysis/study python benchmarks/mixed.py
"""

import tempfile
import time

from design import SOURCES, specs

from cotrain import load_results, run_sweep


def time_spec(spec):
    """Run a spec serially, and return the seconds that it took and a row of `runs` for each fit."""
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        run_sweep(spec, out, serial=True, progress=False)
        return time.perf_counter() - started, load_results(out).runs.drop_duplicates("fit_id")


if __name__ == "__main__":
    spec, _ = specs(SOURCES["explore"])
    spec["grid"] = [{**grid, "seed": 0} for grid in spec["grid"]]
    wall_seconds, fits = time_spec(spec)
    fit_seconds = fits.seconds.sum()
    print(f"{len(fits):,} fits: {len(fits) / fit_seconds:.1f} per core-second;", end=" ")
    print(f"{len(fits) / wall_seconds:.1f} with reading, planning and writing\n")
    print("| algorithm | learner | fits | ms per fit | share of time |\n|---|---|---|---|---|")
    by_method = fits.groupby(["algorithm", "learner"], observed=True).seconds.agg(["size", "sum"])
    slowest_first = by_method.sort_values("sum", ascending=False)
    for (algorithm, learner), (n_fits, seconds) in slowest_first.iterrows():
        print(
            f"| {algorithm} | {learner} | {n_fits:.0f} | {1e3 * seconds / n_fits:.1f} | "
            f"{seconds / fit_seconds:.0%} |"
        )
