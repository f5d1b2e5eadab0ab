"""The iterations that each outcome covers, for reading a fit's rows once for all its values of k."""

import numpy as np
import pandas as pd


class Spans:
    """Some outcomes, each of which spans the iterations of its fit from 0 to its last.

    An outcome's *position* is its row's number. The outcomes of one fit stand together, the shortest
    first. A stored row is counted in the first outcome that spans it, and `accumulate` then adds it
    to the longer ones. A *point* is an iteration of a fit, numbered through all fits end to end.

    Attributes:
        fit_ids: The ids of the distinct fits.
        fit: Each outcome's fit, as a number into `fit_ids`.
        last_iterations: Each outcome's last iteration.
        starts: The point of each outcome's iteration 0.
        longest: For each fit, the position of its longest outcome.
        n_points: The number of points.
    """

    def __init__(self, outcomes: pd.DataFrame) -> None:
        self.fit, self.fit_ids = pd.factorize(outcomes.fit_id)
        self.last_iterations = outcomes.iterations.to_numpy(dtype=np.int64)
        self.longest = np.bincount(self.fit).cumsum() - 1
        lengths = self.last_iterations[self.longest] + 1
        self.starts = (lengths.cumsum() - lengths)[self.fit]
        self.n_points = int(lengths.sum())
        n_new_points = np.diff(self.starts + self.last_iterations, prepend=-1)
        self._position_of_point = np.repeat(np.arange(len(self), dtype=np.int32), n_new_points)
        self._n_shorter = np.arange(len(self)) - np.searchsorted(self.fit, self.fit)

    def __len__(self) -> int:
        return len(self.fit)

    def first_spanning(self, fits: np.ndarray, iterations: np.ndarray) -> np.ndarray:
        """Return the position of the shortest outcome that spans each of these fits' iterations."""
        positions: np.ndarray = self._position_of_point[
            self.starts[self.longest[fits]] + iterations
        ]
        return positions.astype(np.int64)

    def accumulate(self, sums: np.ndarray) -> np.ndarray:
        """Return `sums` [outcome, ...], with those of each fit's shorter outcomes added to the longer."""
        totals = sums.copy()
        for n_shorter in range(1, self._n_shorter.max(initial=0) + 1):
            positions = np.flatnonzero(self._n_shorter == n_shorter)
            totals[positions] += totals[positions - 1]
        return totals
