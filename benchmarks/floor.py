"""Counts the arithmetic and the memory traffic that one long fit cannot do without.

    python benchmarks/floor.py

A round changes the weight of each word in its new documents, and so the score of every row that
holds the word. The counts are for the first seed.
"""

import numpy as np

from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.layout import LANES
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from tasks import LONG, task_spec

BYTES_PER_SCATTERED_ENTRY = 4  # an entry of a dense column takes one


def main():
    """Run the fit, and print its counts."""
    plan = make_plan(read_spec(task_spec(LONG, 1)))
    (corpus,), (fit,) = plan.corpora.values(), plan.missing({})
    task = Fitter.for_partition(corpus, fit.partition).task(fit.method, fit.work.k)
    blocks = list(trajectory(fit.method.algorithm.component, task))
    n_taught_by_iteration = np.concatenate([block.n_taught for block in blocks])
    new_rows_by_round = [task.labelled, *np.split(blocks[-1].rows, n_taught_by_iteration)[1:-1]]

    X, compact = task.features.csr(), task.features.compact
    changed_columns = np.concatenate(
        [np.unique(X[task.source_rows[rows]].indices) for rows in new_rows_by_round]
    )
    n_entries = np.diff(task.features.by_column.start)[changed_columns]
    is_dense = compact.slot[changed_columns] >= 0
    n_scattered = int(n_entries[~is_dense].sum())
    n_dense = int(is_dense.sum()) * compact.block.shape[1]
    n_scored_rows = len(task.source_rows) - task.n_labelled
    n_scores = len(n_taught_by_iteration) * len(task.views) * n_scored_rows
    n_bytes = BYTES_PER_SCATTERED_ENTRY * n_scattered + n_dense

    print(f"{len(changed_columns):,} weights change, each by one logarithm")
    print(f"{n_entries.sum():,} multiply-adds, of which {n_scattered:,} are scattered")
    print(f"the others take {n_dense // LANES:,} vector operations on dense columns")
    print(f"{n_scores:,} scores are read, compared and counted")
    print(f"{n_bytes / 1e6:.0f} MB of columns are read")


if __name__ == "__main__":
    main()
