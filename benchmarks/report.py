"""Time and memory of `report`, `status` and an idle `run`, on a small store and on one of a study's size.

python benchmarks/report.py [FOLDER], where the stores are kept for the next time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import cost_of

DATASET = """[[dataset]]
name = "set-{0}"
origin = "source-{0}"
source = "synthetic"
rows = 400
vocabulary = 200
signal = {1}
"""
SPECS = {
    "small": DATASET.format(0, 0.3) + "[grid]\nseed = { stop = 10 }\nlabelled = [10, 40]\nk = 30\n",
    "large": "".join(DATASET.format(n, round(0.1 + n / 200, 3)) for n in range(50))
    + "[grid]\nseed = { stop = 25 }\nlabelled = [4, 10, 40, 100]\n"
    + 'split = ["natural", "random"]\nm = [1, 2, 3, 4]\nk = 10\n',
}


def cotrain(*arguments):
    return cost_of("-m", "cotrain", *arguments, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in SPECS.items():
            out = Path(*sys.argv[1:] or [scratch], name)
            out.parent.mkdir(exist_ok=True)
            (spec := out.with_suffix(".toml")).write_text(text)
            print(f"{name}: run {cotrain('run', spec, '--out', out)}")
            print(
                f"  idle run {cotrain('run', spec, '--out', out)}; status {cotrain('status', out)}"
            )
            first, again = (cotrain("report", out) for _ in range(2))
            size = (out / "report.html").stat().st_size / 1e6
            print(f"  report {first}; again {again}; a page of {size:.1f} MB", flush=True)
