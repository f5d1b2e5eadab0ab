"""One seed of the study's sweep on one core: fits per second, and where the time goes.

PYTHONPATH=examples python benchmarks/mixed.py [SPEC]
"""

import sys
import tempfile
import time
import tomllib
from pathlib import Path

from cotrain import load_results, run_sweep

STUDY = Path(__file__).parents[1] / "analysis/study/corpora.toml"


def timed(spec):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        run_sweep(spec, out, serial=True, progress=False)
        return time.perf_counter() - started, load_results(out).runs.drop_duplicates("fit_id")


if __name__ == "__main__":
    spec = tomllib.loads(Path(*sys.argv[1:] or [STUDY]).read_text())
    spec["grid"] = [grid | {"seed": 0} for grid in spec["grid"]]
    timed(spec)  # compiles, and fills the cache of corpora
    seconds, fits = timed(spec)
    spent = fits.seconds.sum()
    print(f"{len(fits):,} fits: {len(fits) / spent:.1f} per core-second;", end=" ")
    print(f"{len(fits) / seconds:.1f} with reading, planning and writing\n")
    print("| algorithm | learner | fits | ms per fit | share of time |\n|---|---|---|---|---|")
    by_method = fits.groupby(["algorithm", "learner"], observed=True).seconds.agg(["size", "sum"])
    for (algorithm, learner), (n, own) in by_method.sort_values("sum")[::-1].iterrows():
        print(f"| {algorithm} | {learner} | {n:.0f} | {1e3 * own / n:.1f} | {own / spent:.0%} |")
