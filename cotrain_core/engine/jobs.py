"""Runs many fits and measures them: in blocks where the kernel can, and otherwise one by one."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.baselines import Supervised
from cotrain_core.algorithms.calibration import cross_validated_factor, fit_factor, standard_scale
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY, TeachingPlan
from cotrain_core.engine.block import Block
from cotrain_core.engine.compiled_fit import CompiledFit
from cotrain_core.engine.compiled_plans import COMPILED_LEARNERS, compiled_plan
from cotrain_core.engine.measuring import Measured, Recorder, Wanted
from cotrain_core.engine.trajectory import general_trajectory
from cotrain_core.features.cross_validation import Fold, held_out_rows, stratified_folds
from cotrain_core.features.task import Task, View
from cotrain_core.kernel import loop
from cotrain_core.learners.base import Learner
from cotrain_core.learners.svm import LinearSvm

MAX_BLOCK_BYTES = 400 * 2**20  # a block takes no further fit once it needs this much
SECONDS_PER_CALL = 0.05  # compiled code cannot be interrupted, so it returns about this often


class Job(NamedTuple):
    """A fit to run, and what is to be measured of it."""

    algorithm: Algorithm
    task: Task
    wanted: Wanted


def run_jobs(jobs: Sequence[Job]) -> list[Measured]:
    """Run each job to its end. No result depends on which other jobs there are."""
    plans = {number: compiled_plan(job.algorithm, job.task) for number, job in enumerate(jobs)}
    results = {number: _run_in_python(jobs[number]) for number, plan in plans.items() if not plan}
    compiled = {number: plan for number, plan in plans.items() if plan}
    # The factors take blocks of their own, which should end before these take up memory.
    factors = {
        number: [
            calibration_factor(jobs[number].task, role.view, role.learner) for role in plan.roles
        ]
        for number, plan in compiled.items()
        if jobs[number].wanted.is_calibrated
    }
    for fits in _cut_into_blocks(jobs, compiled):
        recorders = [
            Recorder(fit.task, jobs[number].wanted, fit.arrays.margins, factors.get(number, ()))
            for number, fit in fits.items()
        ]
        results.update(zip(fits, _run_block(list(fits.values()), recorders), strict=True))
        fits.clear()  # so that its memory is free for the next
    return [results[number] for number in range(len(jobs))]


def _cut_into_blocks(
    jobs: Sequence[Job], plans: dict[int, TeachingPlan]
) -> Iterator[dict[int, CompiledFit]]:
    """Yield the fits of each block, by the numbers of their jobs."""
    fits, matrices, n_bytes = {}, set(), 0
    for number, plan in plans.items():
        fit = fits[number] = CompiledFit(plan, jobs[number].task)
        n_bytes += fit.n_bytes
        for seat in fit.seats:
            if seat.rows not in matrices:
                matrices.add(seat.rows)
                n_bytes += seat.rows.n_bytes(with_gram=seat.uses_gram)
        if n_bytes > MAX_BLOCK_BYTES:
            yield fits
            fits, matrices, n_bytes = {}, set(), 0
    if fits:
        yield fits


def _run_block(fits: Sequence[CompiledFit], recorders: Sequence[Recorder]) -> list[Measured]:
    block = Block(fits, [recorder.sheet for recorder in recorders])
    # Further measures are Python code, and need the scores of every iteration.
    measured_in_python = [
        number for number, recorder in enumerate(recorders) if recorder.wanted.measures
    ]
    n_iterations = 1
    while block.is_running:
        end = block.n_iterations + n_iterations
        running = compress(recorders, block.states == loop.RUNNING)
        if sum(recorder.make_room(end) for recorder in running):
            block.use_sheets([recorder.sheet for recorder in recorders])
        started = time.perf_counter()
        block.advance(n_iterations)
        if not measured_in_python and time.perf_counter() - started < SECONDS_PER_CALL:
            n_iterations *= 2
        for number in measured_in_python:
            if block.last_iterations[number] == end - 1:
                recorders[number].take_measures(fits[number].arrays.scores)
    return [
        recorder.result(last, fit.arrays.scores, POOL_EMPTY if state == loop.POOL_EMPTY else None)
        for fit, recorder, last, state in zip(
            fits, recorders, block.last_iterations.tolist(), block.states.tolist(), strict=True
        )
    ]


def _run_in_python(job: Job) -> Measured:
    blocks = general_trajectory(job.algorithm, job.task)  # each has one iteration
    if (last := next(blocks, None)) is None:
        raise ValueError("the algorithm yielded no iteration")
    members = last.iteration(0).members
    calibrated = members if job.wanted.is_calibrated else ()
    factors = [calibration_factor(job.task, member.view, member.learner) for member in calibrated]
    are_voters = [job.task.holds_votes(member.view) for member in members]
    recorder = Recorder(job.task, job.wanted, last.margins, factors, are_voters)
    recorder.add(last)
    for last in blocks:
        recorder.add(last)
    return recorder.result(recorder.n_added - 1, last.scores[-1], last.stop_reason)


def calibration_factor(task: Task, view: View, learner: Learner) -> float:
    """Return `cross_validated_factor`. Where it can, it runs the folds as lanes, once for all fits."""
    # The SVM's folds are scikit-learn's, which stops at another point than the compiled one.
    if type(learner) not in COMPILED_LEARNERS - {LinearSvm} or task.n_unlabelled < 2:
        return cross_validated_factor(task, view, learner)
    rows = task.rows_of(view)[: task.n_training]
    groups = None if task.groups is None else task.groups.tobytes()
    data = (task.features, rows.tobytes(), view.columns.tobytes(), task.labels.tobytes(), groups)
    key = (*data, "factor", learner, task.form_of(learner), task.seed)
    n_bytes = rows.nbytes + view.columns.nbytes
    return task.cache.get(key, lambda: _factor_from_lanes(task, view, learner), lambda _: n_bytes)


def _factor_from_lanes(task: Task, view: View, learner: Learner) -> float:
    folds = stratified_folds(task.labels, task.seed, groups=task.groups)
    if not folds:
        return 1.0
    jobs = [supervised_job(task, view, learner, fold) for fold in folds]
    held_out = []
    for result in run_jobs(jobs):
        of_unlabelled, of_fold = np.split(result.last_scores, [task.n_unlabelled])
        held_out.append(of_fold / standard_scale(of_unlabelled))
    return fit_factor(np.concatenate(held_out), task.labels[held_out_rows(folds)])


def supervised_job(task: Task, view: View, learner: Learner, fold: Fold) -> Job:
    """Return the job that trains on a fold in one view. Its last scores are of U and the held-out rows."""
    alone = View(view.columns)
    rows = np.concatenate([fold.training, task.unlabelled, fold.held_out])
    fold_task = replace(
        task,
        source_rows=task.rows_of(view)[rows],
        labels=task.labels[fold.training],
        natural=(alone,),
        whole=alone,
        learner=learner,
        k=0,
    )
    return Job(Supervised(), fold_task, Wanted(last_scores=True))
