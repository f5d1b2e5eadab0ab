"""The oracle, which is the only way for an active learner to learn a hidden label."""

from collections.abc import Callable

import numpy as np

from cotrain_core.arrays import Ints


class Oracle:
    """Gives the true labels of rows of U, and counts in `n_asked` how many it has given.

    Args:
        answer: A function from a task's row numbers to their true classes.
    """

    def __init__(self, answer: Callable[[Ints], Ints]) -> None:
        self._answer = answer
        self.n_asked = 0

    def __call__(self, rows: Ints) -> Ints:
        """Return the true classes of these rows of U."""
        self.n_asked += len(rows)
        return np.asarray(self._answer(rows), dtype=np.int64)
