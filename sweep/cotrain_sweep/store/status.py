"""How far a sweep has come."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from cotrain_sweep.store.survey import Survey


@dataclass(frozen=True)
class Status:
    """The progress of a store, as `cotrain status` shows it.

    Attributes:
        done: The number of stored runs, from all attempts.
        failed: The number of runs that failed in the latest attempt.
        pending: The number of runs that the latest attempt has yet to try.
        errors: Each `error` of that attempt, with its numbers of `fits` and `runs`, commonest first.
        damaged: A description of each damaged part.
    """

    done: int
    failed: int
    pending: int
    errors: list[dict[str, Any]]
    damaged: list[str]


def status(store: Survey) -> Status:
    """Count the runs of a store that are done, failed and pending."""
    fits_by_error: Counter[str] = Counter()
    runs_by_error: Counter[str] = Counter()
    for errors in store.read_table("errors", ["attempt", "error", "n_runs"]):
        for row in errors.to_pylist():
            if row["attempt"] == store.state.attempt:
                fits_by_error[row["error"]] += 1
                runs_by_error[row["error"]] += row["n_runs"]
    n_done, n_failed = store.n_runs, runs_by_error.total()
    return Status(
        done=n_done,
        failed=n_failed,
        pending=max(store.state.expected_runs - n_done - n_failed, 0),
        errors=[
            {"error": error, "fits": n_fits, "runs": runs_by_error[error]}
            for error, n_fits in fits_by_error.most_common()
        ],
        damaged=list(store.damaged.values()),
    )
