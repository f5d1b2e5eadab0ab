"""How far a sweep has come."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from cotrain_sweep.store.survey import Survey


@dataclass(frozen=True)
class Status:
    """`done` counts all stored runs; `failed` and `pending` are those of the latest attempt."""

    done: int
    failed: int
    pending: int
    errors: list[dict[str, Any]]  # each cause, with its numbers of fits and runs
    damaged: list[str]


def status(found: Survey) -> Status:
    manifest, n_runs = found.about, found.n_runs
    fits: Counter[str] = Counter()
    runs: Counter[str] = Counter()
    for errors in found.tables("errors", ["attempt", "error", "n_runs"]):
        for row in errors.to_pylist():
            if row["attempt"] == manifest["attempt"]:
                fits[row["error"]] += 1
                runs[row["error"]] += row["n_runs"]
    return Status(
        done=n_runs,
        failed=runs.total(),
        pending=max(manifest["expected_runs"] - n_runs - runs.total(), 0),
        errors=[
            {"error": cause, "fits": n, "runs": runs[cause]} for cause, n in fits.most_common()
        ],
        damaged=list(found.damaged.values()),
    )
