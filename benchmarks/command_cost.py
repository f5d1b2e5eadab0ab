"""The wall time and the peak memory of a command."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    """The wall time of a command, and the peak memory of its largest process."""

    seconds: float
    peak_mib: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_mib:,.0f} MiB"


def cost_of(*arguments, **options):
    """Run `python ARGUMENTS`, and return its Cost. The options are those of `subprocess.Popen`."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)
