"""Sharing a whole number of rows among classes, and a round's picks among classifiers."""

from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cotrain_core.arrays import Ints

Quota: TypeAlias = Literal["equal", "proportional"]


def sainte_lague(total: int, weights: Ints, *, at_least: int = 0, room: Ints | None = None) -> Ints:
    """Share `total` in proportion to `weights`, giving no class more than its `room`.

    Raising `total` never lowers a share, which is why a larger sample contains a smaller one.
    Ties go to the lower class.
    """
    seats = np.full(len(weights), total) if room is None else np.minimum(room, total)
    owner = np.repeat(np.arange(len(weights)), seats)
    held = np.arange(len(owner)) - np.repeat(np.cumsum(seats) - seats, seats)
    claim = np.where(held < at_least, np.inf, weights[owner] / (2 * held + 1))
    winners = np.argsort(-claim, kind="stable")[:total]
    return np.bincount(owner[winners], minlength=len(weights))


class Picks(NamedTuple):
    """What one classifier takes in a round.

    A baseline's classifier stands in for several `pickers`. It shares its m among them, works out
    one's quotas, and takes those of all in so many `turns`.
    """

    m: int
    quota: Quota = "equal"
    pool: int | None = None
    pickers: int = 1
    turns: int = 1

    def per_turn(self, class_sizes: Ints, n_unlabelled: int) -> Ints:
        """Rows of each class. `class_sizes` are those of L."""
        m = min(self.m // self.pickers, max(n_unlabelled, 1))
        weights = np.ones_like(class_sizes) if self.quota == "equal" else class_sizes
        return self.pickers // self.turns * _quotas(m, tuple(weights.tolist()))

    def taken(self, class_sizes: Ints, n_unlabelled: int, k: int) -> list[list[int]]:
        """Rows of each class: in each full round, and in the one that finds too few left."""
        asked = np.tile(self.per_turn(class_sizes, n_unlabelled), self.turns)
        n_full, left = divmod(n_unlabelled, a_round := min(asked.sum(), self.pool or asked.sum()))
        return [
            np.clip(offered - (asked.cumsum() - asked), 0, asked)
            .reshape(self.turns, -1)
            .sum(axis=0)
            .tolist()
            for offered in (a_round * (min(k, n_full) > 0), left * (k > n_full))
        ]

    def standing_in(self, pickers: int, turns: int) -> "tuple[Picks, Picks]":
        """For one classifier in place of so many: simply at a multiple of m, and exactly.

        Pickers that do not take turns have a pool each.
        """
        simple = self._replace(m=self.m * pickers)
        pool = self.pool and self.pool * pickers // turns
        return simple, simple._replace(pool=pool, pickers=pickers, turns=turns)


@lru_cache(maxsize=1024)
def _quotas(m: int, weights: tuple[int, ...]) -> Ints:
    if len(set(weights)) == 1:
        return np.full(len(weights), m)
    return sainte_lague(m * len(weights), np.array(weights), at_least=1)
