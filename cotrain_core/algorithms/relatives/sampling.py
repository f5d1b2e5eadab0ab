"""Random samples of rows and of columns, which make the members of an ensemble differ."""

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import Ints
from cotrain_core.features.task import Task, View


def bootstrap(task: Task, member: int) -> Ints:
    """Return a member's bag: rows of L drawn with replacement, as many of each class as L has.

    Drawing class by class means that a small L loses no class.
    """
    rows_by_class = np.argsort(task.labels, kind="stable")
    class_sizes = np.bincount(task.labels)
    class_starts = np.cumsum(class_sizes) - class_sizes
    draws = streams.uniform(task.seed, f"bootstrap {member}", task.n_labelled)
    offsets = (draws * class_sizes[task.labels]).astype(int)
    bag: Ints = rows_by_class[class_starts[task.labels] + offsets]
    return bag


def sample(task: Task, stream: str, values: Ints, size: float) -> Ints:
    """Return at most `size` of `values` in ascending order, drawn from the named random stream."""
    size = int(min(size, len(values)))
    return np.sort(values[streams.permutation(task.seed, stream, len(values))[:size]])


def subspace(task: Task, member: int, share: float) -> View:
    """Return a member's view of a random `share` of all features. It has at least one."""
    if share == 1:
        return task.whole
    columns = task.whole.columns
    return View(sample(task, f"subspace {member}", columns, max(share * len(columns), 1)))
