"""This checkout against the last release, on one core: a mix of methods, and single fits.

python benchmarks/mixed.py [sweep] [forecast] [estimators]

It needs COTRAIN_DATA. The two sides take turns, data set by data set, so that a machine whose speed
drifts slows both alike. The times include reading the data, planning, and writing the results.
"""

import sys

from environments import run_in
from mixed_workload import DATA_SETS

SIDES = ("release", None)  # None is this checkout


def print_row(name, release_seconds, our_seconds):
    """Print a line of the table."""
    ratio = release_seconds / our_seconds
    print(f"| {name} | {release_seconds:.3g} | {our_seconds:.3g} | {ratio:.2f} |", flush=True)


def sweep():
    """Print the times of the mixed workload."""
    by_data_set = []
    for data in DATA_SETS:
        by_data_set.append([run_in(side, "either_side.py", "sweep", data.name) for side in SIDES])
        print_row(data.name, *by_data_set[-1])
    print_row("the mixed workload", *map(sum, zip(*by_data_set, strict=True)))


def forecast():
    """Print the times of fits with and without their forecast, and how many times as long it takes."""
    with_forecast, without = zip(
        *(run_in(side, "either_side.py", "forecast") for side in SIDES), strict=True
    )
    print_row("one seed, no baselines: with forecasts", *with_forecast)
    print_row("the same without", *without)
    factors = (f"{slow / fast:.1f}" for slow, fast in zip(with_forecast, without, strict=True))
    print(f"| the first as a multiple of the second | {' | '.join(factors)} | |", flush=True)


def estimators():
    """Print the times of single fits."""
    of_release, ours = (run_in(side, "either_side.py", "estimators") for side in SIDES)
    for name in ours:
        print_row(f"an estimator: {name}", of_release[name], ours[name])


CONTESTS = {"sweep": sweep, "forecast": forecast, "estimators": estimators}

if __name__ == "__main__":
    print("| work | the release, s | this checkout, s | ratio |\n|---|---|---|---|")
    for contest in sys.argv[1:] or CONTESTS:
        CONTESTS[contest]()
