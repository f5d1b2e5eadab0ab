"""Chooses each row's partner, whose text is the row's second view in a paired corpus.

The partners enter the corpus's id, so a change to these rules changes every paired corpus.
"""

from itertools import product

import numpy as np

from cotrain_core import streams
from cotrain_core.arrays import Ints
from cotrain_corpus.pair_levels import Level

SEED = 0  # The pairing belongs to the corpus, and is the same for every seed of a sweep.


def choose_partners(labels: Ints, parts: Ints, copies: Ints, level: Level) -> Ints:
    """Return a permutation of the rows that keeps each row within its part.

    Args:
        labels: Each row's class. Unless `level.rest` is 0, no class has a single row in a part.
        parts: Each row's official part.
        copies: For each row, the first row that has the same text.
        level: The shares, which are met in each class of each part.
    """
    partners = np.arange(len(labels))
    shuffled = streams.permutation(SEED, "pair-kinds", len(labels))
    ranks = streams.permutation(SEED, "pair-partners", len(labels))

    def exchange_texts(rows: Ints) -> None:
        """Stand the rows in a random circle, and let each take the text from some places ahead."""
        if len(rows) < 2:
            return
        # Copies stand side by side, so that a step as long as their longest run passes them all.
        circle = rows[np.lexsort((ranks[rows], ranks[copies[rows]]))]
        longest_run = np.unique(copies[rows], return_counts=True)[1].max()
        partners[circle] = np.roll(circle, -min(longest_run, len(rows) - 1))

    for part in np.unique(parts):
        in_part = shuffled[parts[shuffled] == part]
        noisy_rows = []
        for label in np.unique(labels[in_part]):
            rows = in_part[labels[in_part] == label]
            n_same, n_noise = count_kinds(len(rows), level)
            # The two kinds come from opposite ends, so a higher share keeps the rows of a lower one.
            exchange_texts(rows[n_same : len(rows) - n_noise])
            noisy_rows.append(rows[len(rows) - n_noise :])
        exchange_texts(np.concatenate(noisy_rows))
    return partners


def count_kinds(n_rows: int, level: Level) -> tuple[int, int]:
    """Return how many of a class's rows keep their own text, and how many get a random one.

    These are the counts nearest to the shares, by squared error, under two conditions. A share of 0
    gets no row. And the rest is never a single row, which would have no other to exchange with.
    """
    shares = (level.same, level.noise, level.rest)
    nearby = [range(int(share * n_rows) - 1, int(share * n_rows) + 3) for share in shares[:2]]
    candidates = [
        (n_same, n_noise, n_rows - n_same - n_noise) for n_same, n_noise in product(*nearby)
    ]
    errors = {
        counts: sum(
            (count - share * n_rows) ** 2 for count, share in zip(counts, shares, strict=True)
        )
        for counts in candidates
        if min(counts) >= 0
        and counts[2] != 1
        and all(share or not count for count, share in zip(counts, shares, strict=True))
    }
    return min(errors, key=lambda counts: round(errors[counts], 6))[:2]
