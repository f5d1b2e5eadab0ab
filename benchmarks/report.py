"""Time and memory of `report`, `status` and an idle `run`, on a small store and on a large one.

    python benchmarks/report.py [FOLDER]

If a folder is given, the stores are kept there for the next time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from command_cost import cost_of

DATASET = """
[[dataset]]
name = "set-{number}"
origin = "source-{number}"
source = "synthetic"
rows = 400
vocabulary = 200
signal = {signal}
"""
SMALL_GRID = """
[grid]
seed = { stop = 10 }
labelled = [10, 40]
k = 30
"""
LARGE_GRID = """
[grid]
seed = { stop = 25 }
labelled = [4, 10, 40, 100]
split = ["natural", "random"]
m = [1, 2, 3, 4]
k = 10
"""
FIFTY_DATASETS = "".join(
    DATASET.format(number=number, signal=round(0.1 + number / 200, 3)) for number in range(50)
)
SPECS = {
    "small": DATASET.format(number=0, signal=0.3) + SMALL_GRID,
    "large": FIFTY_DATASETS + LARGE_GRID,
}


def command_cost(*arguments):
    """Return the Cost of `cotrain ARGUMENTS`."""
    return cost_of("-m", "cotrain", *arguments, stderr=subprocess.DEVNULL)


def measure_store(out, spec_text):
    """Run a spec into the folder `out`, and print the costs of the commands on that store."""
    spec = out.with_suffix(".toml")
    spec.write_text(spec_text)
    print(f"{out.name}: run {command_cost('run', spec, '--out', out)}")
    idle_run, status = command_cost("run", spec, "--out", out), command_cost("status", out)
    print(f"  idle run {idle_run}; status {status}")
    first, again = command_cost("report", out), command_cost("report", out)
    page_mb = (out / "report.html").stat().st_size / 1e6
    print(f"  report {first}; again {again}; a page of {page_mb:.1f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        folder.mkdir(exist_ok=True)
        for name, spec_text in SPECS.items():
            measure_store(folder / name, spec_text)
