"""Counts the arithmetic and the memory traffic that one long fit cannot do without.

A round changes the weight of each word in its new documents, and so the score of every row that
holds the word. The counts are for the first seed.
"""

import numpy as np

from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.layout import LANES
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from tasks import LONG, spec_of

if __name__ == "__main__":
    plan = make_plan(read_spec(spec_of(LONG, 1)))
    (corpus,), (fit,) = plan.corpora.values(), plan.missing({})
    task = Fitter.of(corpus, fit.partition).task(fit.method, fit.work.k)
    blocks = list(trajectory(fit.method.algorithm.component, task))
    ends = np.concatenate([block.n_taught for block in blocks])
    rounds = [task.labelled, *np.split(blocks[-1].rows, ends)[1:-1]]
    X, compact = task.features.csr(), task.features.compact
    columns = np.concatenate([np.unique(X[task.source_rows[rows]].indices) for rows in rounds])
    entries, is_dense = np.diff(task.features.by_column.start)[columns], compact.slot[columns] >= 0
    scattered, dense = int(entries[~is_dense].sum()), int(is_dense.sum()) * compact.block.shape[1]
    n_scores = len(ends) * len(task.views) * (len(task.source_rows) - task.n_labelled)
    print(f"{len(columns):,} weights change, each by one logarithm")
    print(f"{entries.sum():,} multiply-adds, of which {scattered:,} are scattered")
    print(f"the others take {dense // LANES:,} vector operations on dense columns")
    print(f"{n_scores:,} scores are read, compared and counted")
    print(f"{(4 * scattered + dense) / 1e6:.0f} MB of columns are read")
