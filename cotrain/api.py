"""Running a sweep, and reading its results."""

import math
import time
from functools import partial
from typing import TYPE_CHECKING

from cotrain.heartbeat import Heartbeat
from cotrain_core.common.errors import InputError
from cotrain_sweep.store.folder import Folder, Location
from cotrain_sweep.store.results import Results

if TYPE_CHECKING:
    from collections.abc import Iterable

    from cotrain_core.features.corpus import Corpus
    from cotrain_sweep.execution.driver import Summary
    from cotrain_sweep.spec import SpecSource


def run_sweep(
    spec: "SpecSource",
    out: Location,
    *,
    workers: int | None = None,
    serial: bool = False,
    address: str | None = None,
    timeout: float | None = None,
    progress: bool = True,
    budget: float | str | None = None,
    _prepared: "Iterable[Corpus]" = (),
) -> "Summary":
    """Run what `out` lacks of `spec`: a TOML file, or a dict with the same content.

    Returns the numbers of runs `planned`, `reused`, `added` and `failed`. A failing fit raises
    nothing; bad input raises InputError before any work starts. After `budget`, in seconds or as in
    "10m", it stops in good order, and the other runs are `pending`.
    """
    deadline = time.monotonic() + budget_seconds(budget)
    from cotrain.progress import ProgressBar
    from cotrain_cluster.launch import open_ray
    from cotrain_cluster.remote_cluster import check_form
    from cotrain_sweep.execution.driver import run_plan
    from cotrain_sweep.execution.executor import open_serial
    from cotrain_sweep.plan.plan import make_plan
    from cotrain_sweep.spec import read_spec

    if serial and (workers is not None or address is not None):
        raise InputError("--serial runs without Ray. Drop it, or drop --workers and --address.")
    check_form(address or "")
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}.")
    if timeout is not None and not 0 < timeout < 1e8:
        raise InputError(f"--timeout must be a number of seconds above 0, got {timeout}.")
    parsed, folder = read_spec(spec), Folder(out)
    folder.manifest()  # refuses the wrong folder before the data, which takes time, is read
    open_executor = open_serial if serial else partial(open_ray, workers=workers, address=address)
    with ProgressBar(shown=progress) as listener:
        with Heartbeat("Planning", shown=progress) as heartbeat:
            plan = make_plan(parsed, _prepared, listener.embedding, heartbeat.now)
        return run_plan(plan, folder, open_executor, listener, timeout, deadline)


def budget_seconds(budget: float | str | None) -> float:
    if budget is None:
        return math.inf
    import pandas as pd

    try:
        seconds = float(budget)
    except ValueError:
        try:
            seconds = pd.Timedelta(str(budget).lower()).total_seconds()
        except ValueError:
            seconds = math.nan
    if not seconds > 0:
        raise InputError(
            f'--budget must be a time above 0, such as 90s, 10m or 1.5h, got "{budget}".'
        )
    return seconds


def load_results(out: Location) -> Results:
    """A store's tables as the DataFrames `.runs`, `.iterations`, `.ca`, `.baselines`, `.measures` and `.errors`."""
    return Results(out)
