"""The one way by which an active learner may learn a hidden label."""

from collections.abc import Callable

import numpy as np

from cotrain_core.arrays import Ints


class Oracle:
    def __init__(self, answer: Callable[[Ints], Ints]) -> None:
        self._answer = answer
        self.n_asked = 0

    def __call__(self, rows: Ints) -> Ints:
        """The true labels of these rows of U."""
        self.n_asked += len(rows)
        return np.asarray(self._answer(rows), dtype=np.int64)
