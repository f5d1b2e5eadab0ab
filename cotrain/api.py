"""The public functions that load data, run a sweep, and open its results."""

import math
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cotrain.heartbeat import Heartbeat
from cotrain_core.common.errors import InputError
from cotrain_sweep.store.folder import Folder, Location
from cotrain_sweep.store.results import Results

if TYPE_CHECKING:
    from cotrain_core.features.corpus import Corpus
    from cotrain_corpus.raw_data import RawData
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
    """Run a sweep, leaving out the runs that `out` already holds.

    Args:
        spec: The path of a TOML file, or a dict with the same content.
        out: The folder or URI of the results.
        workers: The number of cores to use. By default, all of them.
        serial: Run in this process, without Ray.
        address: A running Ray cluster to join. By default, a private one is started.
        timeout: The number of seconds after which a fit counts as failed.
        progress: Show progress on stderr.
        budget: The time after which to stop in good order, in seconds or as in "10m".

    Returns:
        The numbers of runs that were `planned`, `reused`, `added` and `failed`, and of those still
        `pending` when the budget ran out. A fit that fails is counted, and raises nothing.

    Raises:
        InputError: The spec, the data or the folder is not valid. No work has started.
    """
    deadline = time.monotonic() + budget_seconds(budget)
    # Imported here, so that `load_results` need not wait for numba and scikit-learn.
    from cotrain.progress import ProgressBar
    from cotrain_cluster.launch import open_ray
    from cotrain_cluster.remote_cluster import check_join_address
    from cotrain_sweep.execution.driver import run_plan
    from cotrain_sweep.execution.executor import open_serial
    from cotrain_sweep.plan.plan import make_plan
    from cotrain_sweep.spec import read_spec

    if serial and (workers is not None or address is not None):
        raise InputError("--serial runs without Ray. Drop it, or drop --workers and --address.")
    check_join_address(address or "")
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, got {workers}.")
    if timeout is not None and not 0 < timeout < 1e8:
        raise InputError(f"--timeout must be a number of seconds above 0, got {timeout}.")
    parsed_spec = read_spec(spec)
    folder = Folder(out)
    folder.manifest()  # refuses the wrong folder before the data, which takes time, is read
    open_executor = open_serial if serial else partial(open_ray, workers=workers, address=address)
    with ProgressBar(shown=progress) as listener:
        with Heartbeat("Planning", shown=progress) as heartbeat:
            plan = make_plan(parsed_spec, _prepared, listener.embedding, heartbeat.set_step)
        return run_plan(plan, folder, open_executor, listener, timeout, deadline)


def budget_seconds(budget: float | str | None) -> float:
    """Return a budget such as 90 or "1.5h" in seconds, or infinity if there is none."""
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
    """Open the results in the folder or URI `out`.

    Returns:
        An object with a DataFrame for each table: `runs`, `iterations`, `ca`, `baselines`,
        `measures` and `errors`.
    """
    return Results(out)


def load_corpus(dataset: Mapping[str, Any], folder: str | Path = ".") -> "Corpus":
    """Read and prepare a data set as a sweep would.

    Args:
        dataset: The keys of a [[dataset]] block.
        folder: Where its relative paths start.

    Returns:
        The corpus, with its `name`, `classes`, `view_names` and `sizes_by_part`. The last counts
        the labelled rows as [train, validation or test; class].
    """
    from cotrain_corpus import sources
    from cotrain_corpus.dataset import Dataset, parse_block

    return sources.load_corpus(parse_block(Dataset, "dataset", dataset), Path(folder))


def read_dataset(dataset: Mapping[str, Any], folder: str | Path = ".") -> "RawData":
    """Read a data set without preparing it. The arguments are those of `load_corpus`.

    Returns:
        An object with `views`, which maps each name to a list of texts or to a matrix, and `labels`,
        which has a class's name or None for each row.
    """
    from cotrain_corpus import sources
    from cotrain_corpus.dataset import Dataset, parse_block

    return sources.load_raw(parse_block(Dataset, "dataset", dataset), Path(folder))
