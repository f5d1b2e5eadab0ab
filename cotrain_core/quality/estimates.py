"""The measures of the views' quality that need only L and U. Nothing here sees a hidden label."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cotrain_core import streams
from cotrain_core.algorithms.committee import cohen_kappa
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.cross_validation import held_out_rows
from cotrain_core.features.task import Task
from cotrain_core.quality.kernels import ViewKernel, canonical_correlations
from cotrain_core.quality.members import Members, Scores
from cotrain_core.quality.statistics import LEAST_SPREAD, correlation, mean_over_pairs, skill
from cotrain_core.scores import predicted

MIN_ROWS, MAX_ROWS = 20, 800  # of U
SPARE_COMPONENTS = 30  # beyond one for each direction in which the classes can differ
MAX_COMPONENTS = 80
ROWS_PER_COMPONENT = 8
FURTHER_DIRECTIONS = 5  # the canonical directions after those of the classes that are looked at


class _View(NamedTuple):
    """All that is known of one view.

    Attributes:
        votes: The class that its classifier predicts for each row of U.
        held_out_skill: The skill of its folds' classifiers on their held-out rows.
        lesson: What its classifier would teach: soft labels for the kernel's rows of U.
        fold_lessons: The same for each fold's classifier.
        kernel: Its kernel, unless it holds strings or is constant.
    """

    votes: Ints
    held_out_skill: float
    lesson: Floats
    fold_lessons: list[Floats]
    kernel: ViewKernel | None


def estimated_quality(task: Task, members: Members) -> dict[str, float]:
    """Return the measures that are defined by their stored names, as means over the pairs of views."""
    if task.n_unlabelled < MIN_ROWS:
        return {}
    views = {position: _describe(task, members, position) for position in members.on_all_of_l}
    return mean_over_pairs(
        _compare(task, members, views[first], views[second]) for first, second in members.pairs
    )


def _describe(task: Task, members: Members, position: int) -> _View:
    view, scores = task.views[position], members.on_all_of_l[position]
    sample, held_out = streams.thinning(task.n_unlabelled, MAX_ROWS), held_out_rows(members.folds)
    by_fold = [_standardised(of_fold) for of_fold in members.by_fold[position]]
    kernel = None
    if not set(task.features.views_containing(view.columns)) & set(task.features.raw):
        n_components = min(
            task.n_classes - 1 + SPARE_COMPONENTS, MAX_COMPONENTS, len(sample) // ROWS_PER_COMPONENT
        )
        kernel = ViewKernel(task, view, task.unlabelled[sample], held_out, n_components)
    return _View(
        votes=predicted(scores.unlabelled),
        held_out_skill=_held_out_skill([of_fold.others for of_fold in by_fold], task, members),
        lesson=_soft_labels(_standardised(scores).unlabelled[sample]),
        fold_lessons=[_soft_labels(of_fold.unlabelled[sample]) for of_fold in by_fold],
        kernel=kernel if kernel and kernel.components.size else None,
    )


def _standardised(scores: Scores) -> Scores:
    """Return each class's scores in standard units of its scores on U.

    A fold's classifier is biased against the classes of the rows that were held out of it. Without
    this step, a useless view would have a skill far below 0 on a small L.
    """
    mean, spread = scores.unlabelled.mean(axis=0), scores.unlabelled.std(axis=0)
    spread = np.where(spread < LEAST_SPREAD, np.inf, spread)
    return Scores((scores.unlabelled - mean) / spread, (scores.others - mean) / spread)


def _soft_labels(standardised: Floats) -> Floats:
    probabilities: Floats = softmax(standardised, axis=1)
    centred: Floats = probabilities - probabilities.mean(axis=0)
    return centred


def _held_out_skill(by_fold: list[Floats], task: Task, members: Members) -> float:
    if not by_fold:
        return np.nan
    return skill(np.concatenate(by_fold), task.labels[held_out_rows(members.folds)])


def _compare(task: Task, members: Members, first: _View, second: _View) -> dict[str, float]:
    skills = first.held_out_skill, second.held_out_skill
    measures = {"held-out-skill": min(skills), "held-out-skill-stronger": max(skills)}
    if len(np.union1d(first.votes, second.votes)) > 1:  # Otherwise kappa is 0/0.
        (measures["view-agreement"],) = cohen_kappa(first.votes[None], second.votes, task.n_classes)
    if first.kernel and second.kernel:
        measures |= _canonical_measures(task, first.kernel, second.kernel)
        pupils = (first.kernel, first, second), (second.kernel, second, first)
        measures |= mean_over_pairs(_teaching_measures(task, members, *pupil) for pupil in pupils)
    return measures


def _canonical_measures(task: Task, first: ViewKernel, second: ViewKernel) -> dict[str, float]:
    """Return the measures that need no label at all.

    Views that are independent given the class can correlate in only (classes - 1) directions. Any
    correlation in further directions shows that they share something besides the class.
    """
    correlations = canonical_correlations(first.components, second.components, task.seed)
    leading, further = np.split(correlations, [task.n_classes - 1])
    measures = {"canonical-correlation": leading.mean()}
    if len(further):
        measures["canonical-dependence"] = further[:FURTHER_DIRECTIONS].mean()
        measures["canonical-gap"] = leading.mean() - measures["canonical-dependence"]
    return measures


def _teaching_measures(
    task: Task, members: Members, pupil: ViewKernel, own: _View, other: _View
) -> dict[str, float]:
    """Return how well a ridge on one view learns the lessons of the other view, and what it gains."""
    measures = {"teachability": correlation(pupil.predict_left_out(other.lesson), other.lesson)}
    if members.folds:
        ends = np.cumsum([len(fold.held_out) for fold in members.folds])
        positions = np.split(np.arange(ends[-1]), ends[:-1])
        by_other, by_itself = (
            _held_out_skill(pupil.predict_new(teacher.fold_lessons, positions), task, members)
            for teacher in (other, own)
        )
        measures |= {"taught-skill": by_other, "taught-lead": by_other - by_itself}
    return measures
