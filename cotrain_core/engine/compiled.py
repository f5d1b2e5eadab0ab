"""Hands a teaching plan whose learners are all built in to the kernel."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY, Teaching, TeachingPlan, train_role
from cotrain_core.arrays import Ints
from cotrain_core.engine.kernel import bernoulli, loop, multinomial, svm
from cotrain_core.engine.kernel.state import (
    BERNOULLI,
    LABEL,
    MULTINOMIAL,
    ROW,
    SET,
    SVM,
    TEACHER,
    Members,
    Picking,
)
from cotrain_core.engine.score_block import ScoreBlock
from cotrain_core.features.task import Task
from cotrain_core.learners.naive_bayes import Bernoulli, Multinomial
from cotrain_core.learners.svm import LinearSvm

KINDS: dict[type, int] = {Multinomial: MULTINOMIAL, Bernoulli: BERNOULLI, LinearSvm: SVM}
BLOCK_BYTES = 2**20  # scores are measured while they are still in the processor's cache
MOST_LEVELS, LEVEL_BYTES = 48, 2**27  # of a Bernoulli member; fewer levels cost only time


def plan_of(algorithm: Algorithm, task: Task) -> TeachingPlan | None:
    """The algorithm's teaching plan, if the kernel can run it."""
    if not isinstance(algorithm, Teaching):
        return None
    if type(algorithm).iterate is not Teaching.iterate or type(algorithm).pick is not Teaching.pick:
        return None
    plan = algorithm.teaching_plan(task)
    kinds = {type(role.learner) for role in plan.roles}
    can_standardise = len(kinds) == 1 or task.n_unlabelled > 1
    if not (kinds <= KINDS.keys() and can_standardise):
        return None
    if plan.n_joint_quotas and LinearSvm in kinds:
        return None  # rasco's stored results are of an SVM that starts afresh
    features = task.features
    is_reweighted = (task.weighting == "tfidf" or task.centre) and any(
        features.reweighted(
            features.views_containing(role.view.columns), task.form_of(role.learner)
        )
        for role in plan.roles
    )
    return None if is_reweighted else plan


def run(plan: TeachingPlan, task: Task) -> Iterator[ScoreBlock]:
    features = task.features.for_kernel(role.view.columns for role in plan.roles)
    retrained = partial(_retrained, plan, task)
    if features is not task.features:
        task = replace(task, features=features)
    members, picking = _members(plan, task), _picking(plan, task)
    states = (
        _multinomial(plan, task, members),
        _bernoulli(task, members),
        _svm(task, members, picking),
    )
    shape = (
        len(plan.roles) + 1,
        members.weights.shape[1],
        len(task.source_rows) - task.n_labelled,
    )
    room_for = BLOCK_BYTES // (8 * max(shape[0] * shape[1] * shape[2], 1))
    scores = np.empty((max(1, min(task.k + 1, room_for)), *shape))
    picks = picking.ledger[picking.n_given :]
    rounds, exhausted = task.k, False
    while rounds >= 0 and not exhausted:
        progress = np.empty((2, len(scores)), dtype=np.int64)
        written, exhausted = loop.advance(
            features.by_row,
            features.by_column,
            features.compact,
            members,
            *states,
            picking,
            plan.n_joint_quotas or None,
            scores,
            progress,
            rounds,
        )
        rounds -= written
        n_taught, n_labelled = progress[:, :written]
        yield ScoreBlock(
            scores=scores[:written],
            margins=members.kind == SVM,
            n_labelled=n_labelled,
            n_taught=n_taught,
            rows=picks[: n_taught[-1], ROW],
            labels=picks[: n_taught[-1], LABEL],
            teachers=None if plan.n_joint_quotas else picks[: n_taught[-1], TEACHER],
            stop_reason=POOL_EMPTY if exhausted else None,
            iteration=partial(retrained, picks, n_taught),
        )


def _retrained(plan: TeachingPlan, task: Task, picks: Ints, n_taught: Ints, step: int) -> Iteration:
    picks = picks[: n_taught[step]]
    members = [train_role(task, plan, role, picks) for role in plan.roles]
    return Iteration(members, picks[:, ROW], picks[:, LABEL], combine=plan.combine)


def _members(plan: TeachingPlan, task: Task) -> Members:
    features, roles, n_classes = task.features, plan.roles, task.n_classes
    sees = np.zeros((len(roles), features.n_columns), dtype=bool)
    for own, role in zip(sees, roles, strict=True):
        own[role.view.columns] = True
    spans = list(pairwise(features.bounds.tolist()))
    return Members(
        kind=np.array([KINDS[type(role.learner)] for role in roles]),
        parameter=np.array(
            [next(iter(vars(role.learner).values())) for role in roles], dtype=float
        ),
        trains_on=np.array([role.trains_on for role in roles]),
        bounds=features.bounds,
        sees=sees,
        width=np.array(
            [[np.count_nonzero(own[first:last]) for first, last in spans] for own in sees]
        ),
        source=np.array([task.rows_of(role.view) for role in roles], dtype=np.uint32),
        class_rows=np.zeros((len(roles), n_classes)),
        learned=np.zeros(len(roles), dtype=np.int64),
        weights=np.zeros((len(roles), 1 if n_classes == 2 else n_classes, features.n_columns)),
        counts=np.zeros((len(roles), features.n_columns, n_classes)),
    )


def _of_kind(members: Members, kind: int) -> list[int]:
    return [member for member, own in enumerate(members.kind.tolist()) if own == kind]


def _multinomial(plan: TeachingPlan, task: Task, members: Members) -> multinomial.State | None:
    if not (own := _of_kind(members, MULTINOMIAL)):
        return None
    features, (n_members, n_views) = task.features, members.width.shape
    state = multinomial.State(
        scale=np.empty((n_members, n_views, len(task.source_rows))),
        length=np.zeros(members.source.shape),
        words=np.zeros(members.class_rows.shape),
        sums=np.zeros(
            (n_members, n_views, members.weights.shape[1], features.compact.block.shape[1])
        ),
        changed=np.empty(features.n_columns + 1, dtype=np.uint32),
        steps=np.empty(features.n_columns),
        sorting=np.empty((2, features.n_columns + 1), dtype=np.int64),
        is_changed=np.zeros(features.n_columns, dtype=bool),
    )
    for member in own:
        state.scale[member] = features.scales(
            task.rows_of(plan.roles[member].view), task.doc_length
        )
        multinomial.measure_length(
            features.by_column, features.compact, features.lengths, members, state, member
        )
    return state


def _bernoulli(task: Task, members: Members) -> bernoulli.State | None:
    if not (own := _of_kind(members, BERNOULLI)):
        return None
    features, by_class = task.features, members.class_rows.shape
    n_rows, longest = features.compact.block.shape[1], np.diff(features.by_row.start).max()
    affordable = min(MOST_LEVELS, LEVEL_BYTES // (4 * task.n_classes * n_rows))
    n_levels = max(4, affordable - affordable % 4)  # they are read four at a time
    state = bernoulli.State(
        logs=np.log(np.arange(task.n_training + 1) + members.parameter[:, None]),
        reached=np.zeros(
            (*by_class, n_levels, n_rows), dtype=np.uint16 if longest < 2**16 else np.uint32
        ),
        n_reached=np.zeros((*by_class, n_levels)),
        frequent=np.empty((*by_class, features.n_columns), dtype=np.uint32),
        n_frequent=np.zeros(by_class, dtype=np.int64),
    )
    for member in own:
        bernoulli.count_words(features.by_column, members, state, member)
    return state


def _rows_worth_a_gram(task: Task, n_scores: int) -> int:
    """Each new row costs a sum of its columns, so it pays where few come at a time, and those long."""
    if task.n_labelled > 256 or task.turns * task.picks_per_class.sum() > 8 * n_scores:
        return 0
    return min(2048, 16 * len(task.features.by_row.value) // task.features.n_rows)


def _svm(task: Task, members: Members, picking: Picking) -> svm.State | None:
    if not (own := _of_kind(members, SVM)):
        return None
    by_score, n_members = members.weights.shape[:2], len(members.kind)
    n_kept = min(_rows_worth_a_gram(task, by_score[1]), len(picking.ledger))
    state = svm.State(
        scale=np.empty(members.source.shape),
        duals=np.zeros((*by_score, len(picking.ledger))),
        intercept=np.zeros(by_score),
        dual_sum=np.zeros(by_score),
        gram=np.empty((n_members, n_kept, n_kept), dtype=np.float32),
        n_in_gram=np.zeros(n_members, dtype=np.int64),
    )
    for member in own:
        svm.measure_length(task.features.by_row, members, state, member)
    return state


def _picking(plan: TeachingPlan, task: Task) -> Picking:
    pool_size = np.array([len(pool) for pool in plan.pools])
    n_given = sum(map(len, plan.labelled_sets))
    ledger = np.empty((n_given + pool_size.sum(), 4), dtype=np.int64)
    start = 0
    for number, rows in enumerate(plan.labelled_sets):
        entries = ledger[start : start + len(rows)].T
        entries[ROW], entries[LABEL] = rows, task.labels[rows]
        entries[SET] = number
        start += len(rows)
    waiting = np.empty((len(pool_size), task.n_unlabelled), dtype=np.int64)
    for pool, size in enumerate(pool_size):
        waiting[pool, :size] = plan.entry_order(task, pool)
    quotas = [task.picks_in_round(n) for n in range(min(task.quota_period, task.k + 1))]
    return Picking(
        picks_from=np.array([role.picks_from for role in plan.roles]),
        teaches=np.array([role.teaches for role in plan.roles]),
        sequential=plan.sequential,
        quotas=np.array(quotas) * (plan.n_joint_quotas or 1),
        n_rounds=np.zeros(1, dtype=np.int64),
        turns=task.turns,
        draws=plan.draws(task),
        n_labelled=task.n_labelled,
        n_unlabelled=task.n_unlabelled,
        n_given=n_given,
        ledger=ledger,
        n_entries=np.array([n_given]),
        waiting=waiting,
        pool_size=pool_size,
        n_entered=np.zeros_like(pool_size),
        offered=np.empty_like(waiting),
        n_offered=np.zeros_like(pool_size),
        offer_size=task.pool or task.n_unlabelled,
    )
