"""Sharing a whole number of rows among classes, and a round's picks among classifiers."""

import math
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

    def _picker_m(self, n_unlabelled: int) -> int:
        return min(self.m // self.pickers, max(n_unlabelled, 1))

    def _weights(self, class_sizes: Ints) -> tuple[int, ...]:
        return (1,) * len(class_sizes) if self.quota == "equal" else tuple(class_sizes.tolist())

    def period(self, class_sizes: Ints, n_unlabelled: int) -> int:
        """Return the number of rounds after which the quotas repeat. `class_sizes` are those of L."""
        weights = self._weights(class_sizes)
        cycle = sum(weights) // math.gcd(*weights)
        return cycle // math.gcd(cycle, self._picker_m(n_unlabelled) * len(weights))

    def per_turn(self, class_sizes: Ints, n_unlabelled: int, round_number: int) -> Ints:
        """Return the rows of each class to take in a turn of this round, counted from 0.

        The shares hold over the rounds together, so a rare class may get none in a round.
        """
        weights = self._weights(class_sizes)
        a_round = self._picker_m(n_unlabelled) * len(weights)
        before, after = (_shares(a_round * n, weights) for n in (round_number, round_number + 1))
        return self.pickers // self.turns * (after - before)

    def fixed_per_turn(self, class_sizes: Ints, n_unlabelled: int) -> Ints:
        """Return quotas that can serve in every round, as each class gets at least one row.

        They equal those of `per_turn` where the period is 1.
        """
        weights = self._weights(class_sizes)
        total = self._picker_m(n_unlabelled) * len(weights)
        return self.pickers // self.turns * _shares_of_at_least_one(total, weights)

    def taken(self, class_sizes: Ints, n_unlabelled: int, k: int) -> list[list[int]]:
        """Rows of each class under fixed quotas: in a full round, and in one that finds too few."""
        asked = np.tile(self.fixed_per_turn(class_sizes, n_unlabelled), self.turns)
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


@lru_cache(maxsize=4096)
def _shares(total: int, weights: tuple[int, ...]) -> Ints:
    """Return `sainte_lague(total, weights)`, whose order of seats repeats after sum(weights)."""
    n_cycles, rest = divmod(total, sum(weights))
    cycle = np.array(weights)
    shares: Ints = n_cycles * cycle + sainte_lague(rest, cycle, room=cycle)
    return shares


@lru_cache(maxsize=1024)
def _shares_of_at_least_one(total: int, weights: tuple[int, ...]) -> Ints:
    shares = _shares(total, weights)
    return shares if shares.all() else sainte_lague(total, np.array(weights), at_least=1)
