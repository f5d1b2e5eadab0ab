"""The compiled twin of `Teaching.iterate`."""

from typing import Any

import numpy as np

from cotrain_core.arrays import Floats, Ints
from cotrain_core.engine.kernel import bernoulli, multinomial, svm
from cotrain_core.engine.kernel.picking import pick, top_up
from cotrain_core.engine.kernel.state import (
    BERNOULLI,
    LABEL,
    MULTINOMIAL,
    SET,
    SVM,
    Members,
    Picking,
)
from cotrain_core.features.layout import Compressed, Counts
from cotrain_core.jit import entry, inner


@inner
def _spread(scores: Floats, n_rows: int) -> float:
    """As in `committee.product_rule`: over the first U, and free of each row's constant."""
    middle, variance = np.zeros(n_rows), 0.0
    for score in range(len(scores)):
        for row in range(n_rows):
            middle[row] += scores[score, row] / max(len(scores), 2)
    for score in range(len(scores)):
        mean = 0.0
        for row in range(n_rows):
            mean += (scores[score, row] - middle[row]) / n_rows
        for row in range(n_rows):
            variance += (scores[score, row] - middle[row] - mean) ** 2 / (n_rows * len(scores))
    return float(np.sqrt(variance)) if variance > 1e-18 else 1.0


@inner
def _combine(kinds: Ints, class_rows: Floats, n_unlabelled: int, scores: Floats) -> None:
    n_members, alike = len(kinds), True
    for kind in kinds:
        alike &= kind == kinds[0]
    for member in range(n_members):
        weight = 1.0 if alike else 1 / _spread(scores[member], n_unlabelled)
        surplus = (n_members - 1) / n_members if alike and kinds[0] != SVM else 0.0  # of the prior
        for score in range(scores.shape[1]):
            out, own = scores[n_members, score], scores[member, score]
            prior = surplus * multinomial.log_per_score(class_rows[member], score, 0.0)
            for row in range(len(out)):
                out[row] = (out[row] if member else 0.0) + weight * own[row] - prior


@inner
def _mean_probability(scores: Floats) -> None:
    """As `committee.log_mean_probability`, but for a constant in each row."""
    n_members, n_scores = len(scores) - 1, scores.shape[1]
    logs, totals = np.zeros((n_members, max(n_scores, 2))), np.empty(n_members)
    n_classes, sums = logs.shape[1], np.empty(2 * logs.shape[1])
    for row in range(scores.shape[2]):
        for label in range(n_classes):
            sums[label] = 0.0
        for member in range(n_members):
            top, total = -np.inf if n_scores > 1 else 0.0, 0.0
            for score in range(n_scores):
                top = max(top, scores[member, score, row])
            for label in range(n_classes):
                score = label - n_classes + n_scores
                logs[member, label] = (scores[member, score, row] if score >= 0 else 0.0) - top
                sums[n_classes + label] = (
                    np.exp(logs[member, label]) if logs[member, label] else 1.0
                )
                total += sums[n_classes + label]
            totals[member] = total
            for label in range(n_classes):
                sums[label] += sums[n_classes + label] / total
        for label in range(n_classes):
            shift = 0.0
            if sums[label] < 1e-280:  # so small that it must be added up on another scale
                shift, sums[label] = -np.inf, 0.0
                for member in range(n_members):
                    shift = max(shift, logs[member, label])
                for member in range(n_members):
                    sums[label] += np.exp(logs[member, label] - shift) / totals[member]
            sums[label] = shift + np.log(sums[label])
        for score in range(n_scores):
            scores[n_members, score, row] = sums[score] if n_scores > 1 else sums[1] - sums[0]


@entry
def advance(
    by_row: Compressed,
    by_column: Compressed,
    compact: Counts,
    members: Members,
    of_multinomial: Any,
    of_bernoulli: Any,
    of_svm: Any,
    picking: Picking,
    together: Any,
    scores: Floats,
    progress: Ints,
    rounds: int,
) -> tuple[int, bool]:
    """Write the next iterations to `scores`, each followed by a round while `rounds` last.

    The state of a kind that no member has is None, and numba then compiles none of its code. So is
    `together`, unless the members pick as one.
    `progress` gets each iteration's number of picks and the first member's training rows.
    Returns the number of iterations written, and whether a pool was empty at the last.
    """
    n_members, first = len(members.kind), picking.n_labelled
    on_pool = np.empty((scores.shape[2], picking.n_unlabelled))
    for step in range(len(scores)):
        # Every member is scored; then each picks, and if sequential is scored again just before.
        for turn in range(2 * n_members):
            member, is_picking = turn % n_members, turn >= n_members
            if turn == n_members:
                if together is None:
                    _combine(members.kind, members.class_rows, picking.n_unlabelled, scores[step])
                else:
                    _mean_probability(scores[step])
                progress[0, step], progress[1, step] = picking.n_entries[0] - picking.n_given, 0
                for size in members.class_rows[0]:
                    progress[1, step] += int(size)
                for pool in range(len(picking.offered)):
                    if (
                        picking.n_offered[pool] == 0
                        and picking.n_entered[pool] == picking.pool_size[pool]
                    ):
                        return step + 1, True
                if step == rounds:
                    return step + 1, False
                top_up(picking)
                picking.n_rounds[0] += 1

            own, kind = scores[step, member], members.kind[member]
            if not is_picking or (picking.sequential and member):
                own = on_pool if is_picking else own
                ledger = picking.ledger[: picking.n_entries[0]]
                unread, members.learned[member] = ledger[members.learned[member] :], len(ledger)
                for place in range(len(unread)):
                    members.class_rows[member, unread[place, LABEL]] += (
                        unread[place, SET] == members.trains_on[member]
                    )
                if of_multinomial is not None and kind == MULTINOMIAL:
                    multinomial.learn(
                        by_row, by_column, compact, members, of_multinomial, member, unread
                    )
                    multinomial.read(members, of_multinomial, member, first, own)
                if of_bernoulli is not None and kind == BERNOULLI:
                    bernoulli.learn(by_row, by_column, members, of_bernoulli, member, unread)
                    bernoulli.read(by_column, members, of_bernoulli, member, first, own)
                if of_svm is not None and kind == SVM:
                    svm.learn(by_row, by_column, compact, members, of_svm, member, ledger)
                    svm.read(by_row, members, of_svm, member, first, own)
            if is_picking and (together is None or not member):
                own = own if together is None else scores[step, n_members]
                pick(picking, member, own, kind == SVM)
    return len(scores), False
