"""What a fit reports as it goes: the classifiers' scores over a stretch of iterations."""

from collections.abc import Callable
from dataclasses import dataclass

from cotrain_core.algorithms.base import Iteration
from cotrain_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive iterations. Its arrays may be reused once the next stretch is asked for."""

    # [iteration, member, class, row]. The last "member" is the combined classifier. Rows are the
    # first U, then those held aside. Two classes have one score: the second's less the first's.
    scores: Floats
    margins: Bools  # [member]
    n_labelled: Ints  # [iteration]
    # At its iteration i, the first n_taught[i] of `rows` bear the pseudo-labels in `labels`.
    n_taught: Ints
    rows: Ints
    labels: Ints
    stop_reason: str | None  # set if no round can follow the last of these iterations
    iteration: Callable[[int], Iteration]  # the trained models at its iteration i

    def __len__(self) -> int:
        return len(self.scores)
