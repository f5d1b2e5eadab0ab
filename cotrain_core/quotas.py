"""Quotas: how many rows of each class are picked in a round, or drawn for a partition."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cotrain_core.arrays import Ints

Quota: TypeAlias = Literal["equal", "proportional"]


def sainte_lague(total: int, weights: Ints, *, at_least: int = 0, room: Ints | None = None) -> Ints:
    """Return each class's share of `total` seats, by Sainte-Laguë's rule.

    Each seat in turn goes to the class with the highest weight / (2 * seats held + 1), and in a tie
    to the lower class. So raising `total` never lowers a share, which is why a larger sample
    contains a smaller one.

    Args:
        total: The number of seats.
        weights: The weight of each class.
        at_least: The number of seats that every class gets before the weights count.
        room: The most seats that each class can take.
    """
    n_bids = np.full(len(weights), total) if room is None else np.minimum(room, total)
    # Every class makes one bid for each seat that it could take, and the highest bids win.
    bidders = np.repeat(np.arange(len(weights)), n_bids)
    seats_held = np.arange(len(bidders)) - np.repeat(np.cumsum(n_bids) - n_bids, n_bids)
    bids = np.where(seats_held < at_least, np.inf, weights[bidders] / (2 * seats_held + 1))
    winning_bids = np.argsort(-bids, kind="stable")[:total]
    return np.bincount(bidders[winning_bids], minlength=len(weights))


class PickSettings(NamedTuple):
    """The settings that decide how many rows of each class one classifier picks in a round.

    A baseline such as self-training must pick exactly as many rows of each class as all the
    classifiers of the run that it is compared with. `pickers` and `turns` describe those
    classifiers, and are 1 for any other run.

    In the methods, `class_sizes` are the sizes of the classes in the first L, and `n_unlabelled` is
    the size of the first U.

    Attributes:
        m: The rows picked in a round, per class on average.
        quota: Whether the classes share the picks equally, or in proportion to their sizes in L.
        pool: How many rows of U are on offer in a round, or None for all of them.
        pickers: How many classifiers this one stands in for. Each has an equal part of `m`.
        turns: How many times in a round it goes through the classes.
    """

    m: int
    quota: Quota = "equal"
    pool: int | None = None
    pickers: int = 1
    turns: int = 1

    def _class_weights(self, class_sizes: Ints) -> tuple[int, ...]:
        return (1,) * len(class_sizes) if self.quota == "equal" else tuple(class_sizes.tolist())

    def _rows_per_picker(self, n_classes: int, n_unlabelled: int) -> int:
        """Return how many rows one picker asks for in a round, over all classes."""
        return n_classes * min(self.m // self.pickers, max(n_unlabelled, 1))

    def period(self, class_sizes: Ints, n_unlabelled: int) -> int:
        """Return the number of rounds after which the quotas repeat."""
        weights = self._class_weights(class_sizes)
        cycle = sum(weights) // math.gcd(*weights)
        return cycle // math.gcd(cycle, self._rows_per_picker(len(weights), n_unlabelled))

    def per_turn(self, class_sizes: Ints, n_unlabelled: int, round_number: int) -> Ints:
        """Return how many rows of each class to pick in a turn of this round, counted from 0.

        The shares hold over the rounds together, so a rare class may get none in a round.
        """
        weights = self._class_weights(class_sizes)
        n_rows = self._rows_per_picker(len(weights), n_unlabelled)
        before = _shares(n_rows * round_number, weights)
        after = _shares(n_rows * (round_number + 1), weights)
        return self.pickers // self.turns * (after - before)

    def fixed_per_turn(self, class_sizes: Ints, n_unlabelled: int) -> Ints:
        """Return quotas for a turn that can serve in every round, as each class gets a row or more.

        They equal those of `per_turn` where the period is 1.
        """
        weights = self._class_weights(class_sizes)
        n_rows = self._rows_per_picker(len(weights), n_unlabelled)
        return self.pickers // self.turns * _shares_of_at_least_one(n_rows, weights)

    def rows_picked(self, class_sizes: Ints, n_unlabelled: int, k: int) -> list[list[int]]:
        """Return the rows of each class that a fit of `k` rounds picks under fixed quotas.

        The first list is for a full round, and the second for the last round, in which U runs out.
        A list is all zeros if the fit has no such round. Equal results mean equal picks.
        """
        requests = np.tile(self.fixed_per_turn(class_sizes, n_unlabelled), self.turns)
        round_size = min(requests.sum(), self.pool) if self.pool else requests.sum()
        n_full_rounds, n_left = divmod(n_unlabelled, round_size)

        def picked_from(n_offered: int) -> list[int]:
            granted = np.clip(n_offered - (requests.cumsum() - requests), 0, requests)
            by_class: list[int] = granted.reshape(self.turns, -1).sum(axis=0).tolist()
            return by_class

        return [
            picked_from(round_size if min(k, n_full_rounds) > 0 else 0),
            picked_from(n_left if k > n_full_rounds else 0),
        ]

    def for_baseline(self, pickers: int, turns: int) -> "tuple[PickSettings, PickSettings]":
        """Return two settings for a baseline that must pick as many rows as `pickers` classifiers.

        The first only multiplies m, which often comes to the same picks. The second is exact: it
        repeats the classifiers' own quotas in `turns` turns. Classifiers that pick within one turn
        have a pool each, so the baseline gets those pools together.
        """
        simple = self._replace(m=self.m * pickers)
        pool = self.pool * pickers // turns if self.pool else None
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
