"""A member's picks of one round: the compiled twin of `Teaching.pick`."""

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.kernel.leading import best_two
from cotrain_core.engine.kernel.state import LABEL, ROW, SET, TEACHER, Picking
from cotrain_core.jit import inner, leaf
from cotrain_core.scores import RESOLUTION


@leaf
def _sift(merits: Floats, places: Ints, rows: Ints, size: int, merit: float, place: int) -> None:
    """Put a row in place of the worst, in a heap that has its worst on top. Ties go to the lower row."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and (
            merits[child + 1] < merits[child]
            or (
                merits[child + 1] == merits[child] and rows[places[child + 1]] > rows[places[child]]
            )
        ):
            child += 1
        if merits[child] > merit or (merits[child] == merit and rows[places[child]] <= rows[place]):
            break
        merits[at], places[at], at = merits[child], places[child], child
    merits[at], places[at] = merit, place


@leaf
def _log_odds(scores: Floats, top: Floats, label: int, row: int) -> float:
    """One sum of exponentials for a row, kept in `top`, serves all its classes."""
    best, second, own = top[0, row], top[1, row], scores[label, row]
    if top[2, row] == 0:
        others, has_passed_best = 0.0, False
        for other in range(len(scores)):
            if scores[other, row] == best and not has_passed_best:
                has_passed_best = True
            elif scores[other, row] - second > -37.0:  # less would vanish in the sum
                others += np.exp(scores[other, row] - second)
        top[2, row] = others
    if own == best:
        return float(best - second - np.log(top[2, row]))
    return float(own - best - np.log(1 + top[2, row] * np.exp(second - best) - np.exp(own - best)))


@leaf
def _most_confident(
    scores: Floats,
    top: Floats,
    label: int,
    rows: Ints,
    first: int,
    margins: bool,
    merits: Floats,
    places: Ints,
) -> int:
    """Fill `places` with the places in `rows` of the best rows, best first. Returns how many."""
    size, sign, bar = min(len(places), len(rows)), 2.0 * label - 1.0, -np.inf
    for at in range(size):
        merits[at], places[at] = -np.inf, 0
    for place in range(len(rows)):
        row = np.uint64(rows[place] - first)
        if len(scores) == 1:
            merit = sign * scores[0, row]
        else:
            merit = scores[label, row] - (
                top[1, row] if scores[label, row] == top[0, row] else top[0, row]
            )
        if merit < bar:  # the log-odds are lower still
            continue
        if len(scores) > 1 and not margins:
            merit = _log_odds(scores, top, label, row)
        merit = np.rint(merit / RESOLUTION) * RESOLUTION
        if merit > merits[0] or (merit == merits[0] and rows[place] < rows[places[0]]):
            _sift(merits, places, rows, size, merit, place)
            bar = merits[0] - RESOLUTION
    for last in range(size - 1, 0, -1):
        worst = places[0]
        _sift(merits, places, rows, last, merits[last], places[last])
        places[last] = worst
    return size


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
    for place in range(len(rows)):
        if _is_predicted(scores, top, label, rows[place] - picking.n_labelled):
            place_of[rows[place] - picking.n_labelled] = place
    n_candidates = 0
    for place in place_of:
        place_of[n_candidates] = place
        n_candidates += place >= 0
    found = min(n_candidates, len(places))
    for number in range(found):
        draw = picking.draws[picking.n_entries[0] - picking.n_given + number]
        chosen = int(draw * (n_candidates - number))
        places[number] = place_of[chosen]
        for at in range(chosen, n_candidates - number - 1):
            place_of[at] = place_of[at + 1]
    return found


@inner
def pick(picking: Picking, member: int, scores: Floats, margins: bool) -> None:
    pool = picking.picks_from[member]
    merits = np.empty(picking.n_unlabelled)
    top = np.zeros((3, picking.n_unlabelled if len(scores) > 1 else 0))
    best_two(scores, top[0], top[1])
    quota = picking.quotas[(picking.n_rounds[0] - 1) % len(picking.quotas)]
    for slot in range(picking.turns * len(quota)):
        label = slot % len(quota)
        if not quota[label]:
            continue
        rows = picking.offered[pool, : picking.n_offered[pool]]
        places = np.empty(quota[label], dtype=np.int64)
        if len(picking.draws):
            found = _at_random(scores, top, label, rows, picking, places)
        else:
            found = _most_confident(
                scores, top, label, rows, picking.n_labelled, margins, merits, places
            )
        for number in range(found):
            entry = picking.ledger[picking.n_entries[0]]
            entry[ROW], entry[LABEL], entry[SET] = (
                rows[places[number]],
                label,
                picking.teaches[member],
            )
            entry[TEACHER] = member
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
