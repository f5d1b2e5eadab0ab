"""Our estimators beside sslearn's, on the short task's corpus and partitions, over 30 seeds."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from cotrain_core.features.views import Form
from cotrain_sweep.plan.partitions import partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from environments import run_in
from sslearn_side import measure, ours
from tasks import SHORT, spec_of

if __name__ == "__main__":
    plan = make_plan(read_spec(spec_of(SHORT, 30)))
    (corpus,), (block,) = plan.corpora.values(), plan.blocks
    rows = [partition(corpus, block.sizes, seed) for seed in block.seeds]
    X = corpus.features.select(
        np.arange(len(corpus.labels)), corpus.features.columns_of(0), Form("mean")
    )
    train = [np.append(own.labelled, own.unlabelled) for own in rows]
    test = [own.test for own in rows]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "task.npz")
        np.savez(
            path,
            X=X.toarray(),
            y=corpus.labels,
            train=train,
            test=test,
            n_labelled=block.sizes.labelled,
        )
        rival, own = run_in("sslearn", "sslearn_side.py", path), measure(path, ours)
    print(
        "| method | sslearn | cotrain | difference | sslearn, ms | cotrain, ms |\n|---|---|---|---|---|---|"
    )
    for name in own:
        (a, a_seconds), (b, b_seconds) = np.array(rival[name]).T, np.array(own[name]).T
        low, high = stats.ttest_rel(100 * b, 100 * a).confidence_interval()
        print(
            f"| `{name}` | {100 * a.mean():.1f} | {100 * b.mean():.1f} | {low:+.1f} to {high:+.1f} | "
            f"{1e3 * np.median(a_seconds):,.0f} | {1e3 * np.median(b_seconds):,.0f} |"
        )
