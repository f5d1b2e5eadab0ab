"""A member's picks of one round: the compiled twin of `Teaching.pick`."""

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.kernel.jit import inner, leaf
from cotrain_core.engine.kernel.leading import best_two
from cotrain_core.engine.kernel.state import LABEL, ROW, SET, Picking
from cotrain_core.ranking import RESOLUTION


@inner
def _most_confident(
    scores: Floats, top: Floats, label: int, rows: Ints, first: int, margins: bool, places: Ints
) -> int:
    """Fill `places` with the places in `rows` of the best rows, best first. Returns how many."""
    merits = np.empty(len(places))
    sign = 2.0 * label - 1.0
    found, bar = 0, -np.inf
    for place in range(len(rows)):
        row = np.uint64(rows[place] - first)
        if len(scores) == 1:
            merit = sign * scores[0, row]
            if merit < bar:
                continue
        else:
            rival = top[1, row] if scores[label, row] == top[0, row] else top[0, row]
            merit = scores[label, row] - rival
            if merit < bar:  # the log-odds are lower still
                continue
            rest = 0.0
            for other in range(len(scores)):
                if other != label:
                    rest += np.exp(scores[other, row] - rival)
            merit -= 0.0 if margins else np.log(rest)
        merit = np.rint(merit / RESOLUTION) * RESOLUTION
        rank = found
        while rank and (
            merit > merits[rank - 1]
            or (merit == merits[rank - 1] and rows[place] < rows[places[rank - 1]])
        ):
            if rank < len(places):
                merits[rank], places[rank] = merits[rank - 1], places[rank - 1]
            rank -= 1
        if rank < len(places):
            merits[rank], places[rank] = merit, place
            found = min(found + 1, len(places))
            if found == len(places):
                bar = merits[found - 1] - RESOLUTION
    return found


@leaf
def _is_predicted(scores: Floats, top: Floats, label: int, row: int) -> bool:
    if len(scores) == 1:
        return bool((scores[0, row] > RESOLUTION / 2) == label)
    bar = top[0, row] - RESOLUTION / 2
    winner = 0
    while scores[winner, row] < bar:
        winner += 1
    return winner == label


@inner
def _at_random(
    scores: Floats, top: Floats, label: int, rows: Ints, picking: Picking, places: Ints
) -> int:
    """Like `_most_confident`, but draws among the rows predicted as `label`, in row order."""
    place_of = np.full(picking.n_unlabelled, -1)
    n_candidates = 0
    for place in range(len(rows)):
        if _is_predicted(scores, top, label, rows[place] - picking.n_labelled):
            place_of[rows[place] - picking.n_labelled] = place
            n_candidates += 1
    found = min(n_candidates, len(places))
    for number in range(found):
        skip = int(
            picking.draws[picking.n_entries[0] - picking.n_given + number] * (n_candidates - number)
        )
        row = -1
        while skip >= 0:
            row += 1
            skip -= place_of[row] >= 0
        places[number], place_of[row] = place_of[row], -1
    return found


@inner
def pick(picking: Picking, member: int, scores: Floats, margins: bool) -> None:
    pool = picking.picks_from[member]
    top = np.empty((2, picking.n_unlabelled if len(scores) > 1 else 0))
    best_two(scores, top[0], top[1])
    for slot in range(picking.turns * len(picking.quota)):
        label = slot % len(picking.quota)
        rows = picking.offered[pool, : picking.n_offered[pool]]
        places = np.empty(picking.quota[label], dtype=np.int64)
        if len(picking.draws):
            found = _at_random(scores, top, label, rows, picking, places)
        else:
            found = _most_confident(scores, top, label, rows, picking.n_labelled, margins, places)
        for number in range(found):
            entry = picking.ledger[picking.n_entries[0]]
            entry[ROW], entry[LABEL], entry[SET] = (
                rows[places[number]],
                label,
                picking.teaches[member],
            )
            picking.n_entries[0] += 1
            rows[places[number]] = -1
        size = len(rows)
        for number in range(found):  # fill each gap from the end
            while size and rows[size - 1] < 0:
                size -= 1
            if places[number] < size:
                size -= 1
                rows[places[number]] = rows[size]
        picking.n_offered[pool] -= found


@leaf
def top_up(picking: Picking) -> None:
    for pool in range(len(picking.offered)):
        while (
            picking.n_offered[pool] < picking.offer_size
            and picking.n_entered[pool] < picking.pool_size[pool]
        ):
            picking.offered[pool, picking.n_offered[pool]] = picking.waiting[
                pool, picking.n_entered[pool]
            ]
            picking.n_offered[pool] += 1
            picking.n_entered[pool] += 1
