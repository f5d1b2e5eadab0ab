"""Sharing a whole number of rows among classes."""

import numpy as np

from cotrain_core.arrays import Ints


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
