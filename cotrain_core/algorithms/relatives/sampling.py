"""Random rows and columns, to make the members of an ensemble differ."""

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import Ints
from cotrain_core.features.task import Task, View


def bootstrap(task: Task, member: int) -> Ints:
    """Rows of L, drawn with replacement class by class, so that a small L loses no class."""
    by_class, sizes = np.argsort(task.labels, kind="stable"), np.bincount(task.labels)
    draws = streams.uniform(task.seed, f"bootstrap {member}", task.n_labelled)
    rows: Ints = by_class[
        (np.cumsum(sizes) - sizes)[task.labels] + (draws * sizes[task.labels]).astype(int)
    ]
    return rows


def sample(task: Task, name: str, values: Ints, size: float) -> Ints:
    """At most `size` of `values`, in ascending order."""
    size = int(min(size, len(values)))
    return np.sort(values[streams.permutation(task.seed, name, len(values))[:size]])


def subspace(task: Task, member: int, share: float) -> View:
    if share == 1:
        return task.whole
    columns = task.whole.columns
    return View(sample(task, f"subspace {member}", columns, max(share * len(columns), 1)))
