"""What a fit reports as it goes: the classifiers' scores over consecutive iterations."""

from collections.abc import Callable
from dataclasses import dataclass

from cotrain_core.algorithms.base import Iteration
from cotrain_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class ScoreBlock:
    """Consecutive iterations. Its arrays may be reused once the next block is asked for."""

    # [iteration, member, class, row]. The last "member" is the combined classifier. Rows are the
    # first U, then those held aside. Two classes have one score: the second's less the first's.
    scores: Floats
    margins: Bools  # [member]
    n_labelled: Ints  # [iteration]
    # At its iteration i, the first n_taught[i] of `rows` bear the pseudo-labels in `labels`.
    n_taught: Ints
    rows: Ints
    labels: Ints
    teachers: Ints | None  # the member that picked each, if one did
    stop_reason: str | None  # set if no round can follow the last of these iterations
    iteration: Callable[[int], Iteration]  # the trained models at its iteration i

    def __len__(self) -> int:
        return len(self.scores)

    def by_class(self, step: int, rows: slice) -> Floats:
        """[member, row, class] at one of its iterations; a copy."""
        scores = self.scores[step, :, :, rows].transpose(0, 2, 1)
        return scores.copy() if scores.shape[2] > 1 else scores * [-0.5, 0.5]
