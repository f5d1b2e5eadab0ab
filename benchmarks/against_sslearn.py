"""Accuracy and time of our estimators beside sslearn's, on the partitions of the short task.

python benchmarks/against_sslearn.py
"""

import tempfile
from pathlib import Path

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from cotrain_core.features.features import Form
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from environments import run_in
from sslearn_side import measure
from tasks import SHORT, task_spec

N_SEEDS = 30


def save_task(path):
    """Save the short task's features, labels and partitions, for both libraries to read."""
    plan = make_plan(read_spec(task_spec(SHORT, N_SEEDS)))
    (corpus,), (block,) = plan.corpora.values(), plan.blocks
    partitions = [draw_partition(corpus, block.sizes, seed) for seed in block.seeds]
    all_rows = np.arange(len(corpus.labels))
    X = corpus.features.select(all_rows, corpus.features.view_columns(0), Form("mean"))
    np.savez(
        path,
        X=X.toarray(),
        y=corpus.labels,
        train=[np.append(rows.labelled, rows.unlabelled) for rows in partitions],
        test=[rows.test for rows in partitions],
        n_labelled=block.sizes.labelled,
    )


def main():
    """Print the table of docs/algorithms.md."""
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "task.npz")
        save_task(path)
        theirs = run_in("sslearn", "sslearn_side.py", path)
        ours = measure(path, "cotrain")
    print("| method | sslearn | cotrain | difference | sslearn, ms | cotrain, ms |")
    print("|---|---|---|---|---|---|")
    for method in ours:
        their_accuracy, their_seconds = np.array(theirs[method]).T
        our_accuracy, our_seconds = np.array(ours[method]).T
        low, high = stats.ttest_rel(100 * our_accuracy, 100 * their_accuracy).confidence_interval()
        print(
            f"| `{method}` | {100 * their_accuracy.mean():.1f} | {100 * our_accuracy.mean():.1f} | "
            f"{low:+.1f} to {high:+.1f} | "
            f"{1e3 * np.median(their_seconds):,.0f} | {1e3 * np.median(our_seconds):,.0f} |"
        )


if __name__ == "__main__":
    main()
