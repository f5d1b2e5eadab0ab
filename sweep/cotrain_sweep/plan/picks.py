"""The rows that a method picks from U, and the m at which they are a given share of it."""

import math
from dataclasses import replace
from typing import NamedTuple

from cotrain_core.common.errors import InputError
from cotrain_core.common.values import ShareOfU
from cotrain_core.methods.method import Context, Method

USUAL_N_VIEWS = 2  # assumed of a split that does not say how many views it makes


class CountedPicks(NamedTuple):
    """A method whose m is a count, and the share of U that it takes in the longest k."""

    method: Method
    share_taken: float


def count_views(method: Method, context: Context) -> int | None:
    """Return how many views the method's split makes, or None if it has none, or does not say."""
    return method.split.component.n_views(context.facts(method.views)) if method.split else None


def count_picks(method: Method, context: Context, n_unlabelled: int, k: int) -> CountedPicks:
    """Return the method with its m, which is a `ShareOfU`, turned into a count.

    That is the whole number nearest to the m at which `k` rounds take the share, and at least 1. For
    a share of 1 it is rounded up, so that no row is left. Quotas make no difference: they only share
    a round's rows among the classes.
    """
    wanted: ShareOfU = method.point["m"]
    if not k:
        raise InputError(
            f"grid.m = {wanted}, but grid.k = 0 takes no row of U. Raise k, or give m as a count."
        )
    algorithm = method.algorithm.component
    pickers, turns = algorithm.pickers(count_views(method, context) or USUAL_N_VIEWS)
    # An oracle is asked about m rows in all, since their classes are not known beforehand.
    n_quotas = pickers * (1 if algorithm.asks_oracle else len(context.corpus.classes))
    exact_m = round(wanted.share * n_unlabelled / (n_quotas * k), 9)
    m = max(1, math.ceil(exact_m) if wanted.share == 1 else math.floor(exact_m + 0.5))

    rows_per_round = m * n_quotas
    if pool := method.point["pool"]:  # Classifiers that pick in the same turn have a pool each.
        rows_per_round = min(rows_per_round, pool * pickers // turns)
    share_taken = min(1.0, k * rows_per_round / n_unlabelled) if n_unlabelled else wanted.share
    settings = tuple((axis, m if axis == "m" else value) for axis, value in method.settings)
    return CountedPicks(replace(method, settings=settings), share_taken)
