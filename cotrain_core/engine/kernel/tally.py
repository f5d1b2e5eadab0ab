"""Compiled counting: from scores to predictions, confidences, and the counts behind measures."""

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_core.engine.kernel.leading import best_two
from cotrain_core.jit import entry, inner
from cotrain_core.scores import RESOLUTION

Votes = NDArray[np.int32]


@inner
def _judge_many(
    scores: Floats, margins: bool, highest_bar: float, votes: Votes, confidence: Floats
) -> None:
    n_classes, n_rows = scores.shape
    best, second = np.empty(n_rows), np.empty(n_rows)
    best_two(scores, best, second)
    for label in range(n_classes - 1, -1, -1):
        own = scores[label]
        for row in range(n_rows):
            votes[row] = label if own[row] >= best[row] - RESOLUTION / 2 else votes[row]
    clear_lead = highest_bar + np.log(n_classes)  # the log-odds are at most log(n - 1) less
    for row in range(len(confidence)):
        lead = best[row] - second[row]
        if margins:
            lead /= 2
        elif lead < clear_lead:
            rest = 0.0
            for label in range(n_classes):
                gap = scores[label, row] - second[row]
                if label != votes[row] and gap > -37.0:  # less would vanish in the sum
                    rest += np.exp(gap)
            lead -= np.log(rest)
        confidence[row] = np.rint(lead / RESOLUTION) * RESOLUTION


@entry
def judge(scores: Floats, margins: Bools, highest_bar: float) -> tuple[Votes, Floats]:
    """[iteration, member, row]: the predicted class, and its log-odds or margin.

    The combined classifier, which comes last, gets only a prediction. Log-odds above
    `highest_bar` may be overstated, which spares most rows their exponentials.
    """
    n_steps, n_voters, n_scores, n_rows = scores.shape
    votes = np.empty((n_steps, n_voters, n_rows), dtype=np.int32)
    confidence = np.empty((n_steps, n_voters - 1, n_rows))
    for step in range(n_steps):
        for member in range(n_voters):
            is_member = member < n_voters - 1
            vote = votes[step, member]
            sure = confidence[step, member] if is_member else confidence[step, 0, :0]
            if n_scores > 1:
                only_margins = is_member and margins[member]
                _judge_many(scores[step, member], only_margins, highest_bar, vote, sure)
                continue
            own = scores[step, member, 0]
            for row in range(n_rows):
                vote[row] = own[row] > RESOLUTION / 2
            for row in range(len(sure)):
                sure[row] = np.rint(abs(own[row]) / RESOLUTION) * RESOLUTION
    return votes, confidence


@entry
def count_certainty(confidence: Floats, first: int, last: int, bars: Floats, pairs: Ints) -> Ints:
    """[iteration, pair, count]: the counts of `ca.COUNTS` over the rows `first:last`.

    `bars` is [iteration, member, 2]: certain from the first, uncertain below the second.
    """
    counts = np.empty((len(confidence), len(pairs), 9), dtype=np.int64)
    for step in range(len(confidence)):
        for pair in range(len(pairs)):
            one, two = pairs[pair, 0], pairs[pair, 1]
            sure_1, sure_2 = confidence[step, one, first:last], confidence[step, two, first:last]
            high_1, low_1 = bars[step, one, 0], bars[step, one, 1]
            high_2, low_2 = bars[step, two, 0], bars[step, two, 1]
            cc = cu = uc = uu = n_c1 = n_u1 = n_c2 = n_u2 = 0
            for row in range(len(sure_1)):
                c1, u1 = sure_1[row] >= high_1, sure_1[row] < low_1
                c2, u2 = sure_2[row] >= high_2, sure_2[row] < low_2
                cc, cu, uc, uu = cc + (c1 & c2), cu + (c1 & u2), uc + (u1 & c2), uu + (u1 & u2)
                n_c1, n_u1, n_c2, n_u2 = n_c1 + c1, n_u1 + u1, n_c2 + c2, n_u2 + u2
            for place, count in enumerate((len(sure_1), cc, cu, uc, uu, n_c1, n_u1, n_c2, n_u2)):
                counts[step, pair, place] = count
    return counts


@entry
def disagreement(votes: Votes, first: int, last: int) -> Floats:
    """[iteration]: the share of the rows `first:last` on which the first two members differ."""
    shares = np.empty(len(votes))
    for step in range(len(votes)):
        one, two = votes[step, 0, first:last], votes[step, min(1, votes.shape[1] - 2), first:last]
        differ = 0
        for row in range(len(one)):
            differ += one[row] != two[row]
        shares[step] = differ / len(one)
    return shares


@entry
def accuracies(votes: Votes, first: int, truth: Ints, n_classes: int) -> Floats:
    """[iteration, measure]: `measuring.ACCURACIES` from the row `first`, whose labels are `truth`."""
    n_rows, second = len(truth), min(1, votes.shape[1] - 2)
    actual = np.zeros(n_classes)
    for label in truth:
        actual[label] += 1
    table = np.empty((len(votes), 6))
    for step in range(len(votes)):
        one = votes[step, 0, first:]
        two = votes[step, second, first:]
        both = votes[step, -1, first:]
        right_1 = right_2 = both_wrong = 0
        for row in range(n_rows):
            right_1 += one[row] == truth[row]
            right_2 += two[row] == truth[row]
            both_wrong += (one[row] != truth[row]) & (two[row] != truth[row])
        right = n_present = n_named = 0
        recalls = f1s = 0.0
        by_class = np.zeros((2, n_classes), dtype=np.int64)
        for row in range(n_rows if n_classes > 4 else 0):
            by_class[0, both[row]] += 1
            by_class[1, both[row]] += both[row] == truth[row]
        for label in range(n_classes):
            said, hit = by_class[0, label], by_class[1, label]
            for row in range(0 if n_classes > 4 else n_rows):  # which vectorises
                said += both[row] == label
                hit += (both[row] == label) & (truth[row] == label)
            right += hit
            if actual[label]:
                n_present, recalls = n_present + 1, recalls + hit / actual[label]
            if actual[label] + said:
                n_named, f1s = n_named + 1, f1s + 2 * hit / (actual[label] + said)
        out = table[step]
        out[0], out[1], out[2] = right / n_rows, recalls / n_present, f1s / n_named
        out[3], out[4], out[5] = right_1 / n_rows, right_2 / n_rows, both_wrong / n_rows
    return table
