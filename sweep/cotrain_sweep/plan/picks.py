"""The rows that a method picks from U, and the m at which they are a given share of it."""

import math
from dataclasses import replace
from typing import NamedTuple

from cotrain_core.common.errors import InputError
from cotrain_core.common.notes import Note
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
    n_quotas, n_offered = _size_of_round(method, context, n_unlabelled)
    exact_m = round(wanted.share * n_unlabelled / (n_quotas * k), 9)
    m = max(1, math.ceil(exact_m) if wanted.share == 1 else math.floor(exact_m + 0.5))

    rows_per_round = min(m * n_quotas, n_offered)
    share_taken = min(1.0, k * rows_per_round / n_unlabelled) if n_unlabelled else wanted.share
    settings = tuple((axis, m if axis == "m" else value) for axis, value in method.settings)
    return CountedPicks(replace(method, settings=settings), share_taken)


def warn_of_unmet_quotas(method: Method, context: Context, n_unlabelled: int) -> Note | None:
    """Return a warning if even the first round asks for more rows than are on offer, or else None."""
    m = method.point["m"]
    if not m or not n_unlabelled or method.algorithm.component.asks_oracle:
        return None
    n_quotas, n_offered = _size_of_round(method, context, n_unlabelled)
    if m * n_quotas <= n_offered:
        return None
    source, axis = ("U", "unlabelled") if n_offered == n_unlabelled else ("the pool", "pool")
    return Note(
        "unmet-quotas",
        f"With grid.m = {m:,}, a round of {method.algorithm.name} asks for {m * n_quotas:,} rows, but "
        f"{source} has {n_offered:,}. The classes or classifiers that pick last get fewer rows or "
        f"none. {'Lower grid.m, or raise' if m > 1 else 'Raise'} grid.{axis}.",
        "warning",
    )


def _size_of_round(method: Method, context: Context, n_unlabelled: int) -> tuple[int, int]:
    """Return how many times a round asks for m rows, and how many rows the first is offered."""
    algorithm = method.algorithm.component
    pickers, turns = algorithm.pickers(count_views(method, context) or USUAL_N_VIEWS)
    # An oracle is asked about m rows in all, since their classes are not known beforehand.
    n_quotas = pickers * (1 if algorithm.asks_oracle else len(context.corpus.classes))
    if pool := method.point["pool"]:  # Classifiers that pick in the same turn have a pool each.
        return n_quotas, min(n_unlabelled, pool * pickers // turns)
    return n_quotas, n_unlabelled
