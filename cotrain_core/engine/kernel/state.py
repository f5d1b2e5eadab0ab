"""A `TeachingPlan` in arrays, and how far it has come."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools, Floats, Ints

ROW, LABEL, SET, TEACHER = range(4)  # the columns of the ledger
MULTINOMIAL, BERNOULLI, SVM = range(3)


class Members(NamedTuple):
    """What members of every kind have. With two classes there is one score, else one per class."""

    kind: Ints
    parameter: Floats  # smoothing, or C
    trains_on: Ints
    bounds: Ints  # of the natural views, each of which has its own scale
    sees: Bools  # [member, column]
    width: Ints  # [member, natural view]: how many of its columns the member sees
    source: NDArray[np.uint32]  # [member, row]: the row of the feature matrix
    class_rows: Floats  # [member, class]: rows learned
    learned: Ints  # how much of the ledger it has read
    weights: Floats  # [member, score, column]
    counts: Floats  # [member, column, class]; Naive Bayes only


class Picking(NamedTuple):
    """Who picks from where, what is on offer, and what has been picked."""

    picks_from: Ints  # [member]
    teaches: Ints
    sequential: bool
    quotas: Ints  # [round, class]: a member's picks in one turn; later rounds repeat these
    n_rounds: Ints  # begun so far; an array, so that it can be changed
    turns: int  # of a member, in a round
    draws: Floats  # empty unless picks are random
    n_labelled: int
    n_unlabelled: int
    n_given: int  # entries with which the ledger begins
    ledger: Ints  # every (row, label, labelled set, member that picked it) so far
    n_entries: Ints  # of the ledger; an array, so that it can be changed
    waiting: Ints  # [pool, place]: rows, in the order in which they are put on offer
    pool_size: Ints  # [pool]
    n_entered: Ints  # [pool]
    offered: Ints  # [pool, place]: rows, in no order
    n_offered: Ints  # [pool]
    offer_size: int
