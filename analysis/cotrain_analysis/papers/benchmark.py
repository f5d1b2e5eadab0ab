"""How a benchmark with a published split is described, and how our runs on it are scored.

A benchmark fixes L and the test set, so a method has one run on each of its *tasks*, and seeds would
only repeat it. Intervals are therefore taken over the test rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from cotrain_analysis.statistics.stored_predictions import Predicted, stored_predictions
from cotrain_analysis.statistics.uncertainty import leads_over_rows
from cotrain_analysis.sweeps.baselines import is_among
from cotrain_analysis.sweeps.sweep import Sweep
from cotrain_sweep.store.planned_settings import planned_settings


class System(NamedTuple):
    """One of our methods.

    Attributes:
        name: Its name in the table.
        given: What it learns from, and with which model.
        query: Picks its runs from the table `runs`, in the notation of `DataFrame.query`.
    """

    name: str
    given: str
    query: str


class Published(NamedTuple):
    """A published method.

    Attributes:
        name: Its name in the table.
        figures: Its accuracy on each task as the source prints it, or "" where that has none.
        given: What it learns from, and with which model, as far as is known.
        source: Where the figures were read.
        is_second_hand: Whether that source only quotes or transcribes the authors' figures.
    """

    name: str
    figures: Sequence[str]
    given: str
    source: str
    is_second_hand: bool = False


@dataclass(frozen=True)
class Benchmark:
    """Tasks with published splits, the figures published on them, and our methods.

    Attributes:
        tasks: The query that picks each task's runs, by the task's name.
        systems: Our methods. The leads of the others are taken over the first.
        published: The published methods.
        caveats: What else a reader must know to compare the two sides.
    """

    tasks: Mapping[str, str]
    systems: Sequence[System]
    published: Sequence[Published]
    caveats: Sequence[str]

    def table(self, sweep: Sweep) -> pd.DataFrame:
        """Return a row for each `task` and `system` whose run is stored.

        It has the `accuracy` on `n_test` rows with Wilson's 95% interval from `low` to `high`, and
        the `lead` over the first system with its interval from `lead_low` to `lead_high`. Only the
        runs of the store's last spec count.
        """
        planned = planned_settings(sweep.stores[0]).query("in_last_spec")
        runs = sweep.runs[is_among(sweep.runs.run_id, planned.run_id)]
        stored = stored_predictions(sweep)
        rows = []
        for task, task_query in self.tasks.items():
            reference = None
            for system in self.systems:
                run = runs.query(f"({task_query}) and ({system.query})")
                found = stored.of_runs(run.partition_id, run.fit_id, run.k)
                assert len(found) <= 1, f"{system.name} has several runs on {task}"
                if not found or found[0] is None:  # its fit has failed
                    continue
                if system is self.systems[0]:
                    reference = found[0]
                cells = _accuracy_cells(found[0]) | _lead_cells(found[0], reference)
                rows.append({"task": task, "system": system.name, **cells})
        columns = "task system n_test accuracy low high lead lead_low lead_high"
        return pd.DataFrame(rows, columns=columns.split())


def _accuracy_cells(run: Predicted) -> dict[str, Any]:
    test = binomtest(int((run.classes == run.truth).sum()), len(run.truth))
    low, high = test.proportion_ci(method="wilson")
    return {"n_test": test.n, "accuracy": test.statistic, "low": low, "high": high}


def _lead_cells(run: Predicted, reference: Predicted | None) -> dict[str, Any]:
    if reference is None:
        return {}
    leads = leads_over_rows([[run, reference]], np.array([0]), np.array([1]), "accuracy").leads
    lead, margin = leads.mean[0], leads.margin[0]
    return {"lead": lead, "lead_low": lead - margin, "lead_high": lead + margin}
