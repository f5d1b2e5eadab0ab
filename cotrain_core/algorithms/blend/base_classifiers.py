"""The four base classifiers that the blend trains on each view."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.blend.kernel_ridge import KernelRidge
from cotrain_core.algorithms.blend.neighbourhood import FLOW, RIDGE, Neighbourhood
from cotrain_core.algorithms.calibration import DEFAULT_FACTOR, probabilities_with_shares
from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.features.cross_validation import Fold, HeldOut, cross_validate, stratified_folds
from cotrain_core.features.task import View
from cotrain_core.learners.base import LinearModel

SMOOTHING_STEPS = 5
KERNEL_SMOOTHING_STEPS = 2
KERNEL_ROUNDS = 2
LEAST_KERNEL_DEVIATION = 1e-4  # scores that vary less are rounding errors of single precision


@dataclass(frozen=True, eq=False)
class BaseClassifier:
    """Scores a row on one view by a linear model and a kernel, plus what its neighbours propagate.

    Attributes:
        weights: The linear model's weights, of shape [feature, class].
        bias: Its bias, of shape [class].
        coefficients: The kernel's coefficients, which are 0 without a kernel. These and all that
            follow have the shape [row of the neighbourhood, class].
        direct_scores: The scores of the linear model and the kernel together.
        propagated: What each row passes to its neighbours. It is 0 without smoothing.
        scores: The direct scores, plus the graph's matrix times `propagated`.
    """

    weights: Floats
    bias: Floats
    coefficients: Floats
    direct_scores: Floats
    propagated: Floats
    scores: Floats

    @classmethod
    def linear(cls, weights: Floats, bias: Floats, scores: Floats) -> Self:
        """Return a classifier that has no kernel, and takes nothing from a row's neighbours."""
        zeros = np.zeros_like(scores)
        return cls(weights, bias, zeros, scores, zeros, scores)

    @classmethod
    def weighted_sum(cls, terms: Sequence[Self], factors: Floats) -> Self:
        """Return the sum of classifiers on one view, each times its row of `factors` [term, class]."""

        def add_up(arrays: Iterable[Floats]) -> Floats:
            pairs = zip(factors, arrays, strict=True)
            return np.asarray(sum(factor * array for factor, array in pairs))

        return cls(
            weights=add_up(term.weights for term in terms),
            bias=add_up(term.bias for term in terms),
            coefficients=add_up(term.coefficients for term in terms),
            direct_scores=add_up(term.direct_scores for term in terms),
            propagated=add_up(term.propagated for term in terms),
            scores=add_up(term.scores for term in terms),
        )

    def standardised(self) -> "BaseClassifier":
        """Return the classifier with each class's scores at mean 0 and standard deviation 1.

        Otherwise the classes with many labels would drown the others.
        """
        return self.in_units_of(_deviations(self.scores))

    def in_units_of(self, deviations: Floats) -> "BaseClassifier":
        """Return the classifier with each class's scores at mean 0, and divided by `deviations`."""
        means = self.scores.mean(axis=0)
        return BaseClassifier(
            weights=self.weights / deviations,
            bias=(self.bias - means) / deviations,
            coefficients=self.coefficients / deviations,
            direct_scores=(self.direct_scores - means) / deviations,
            propagated=self.propagated / deviations,
            scores=(self.scores - means) / deviations,
        )


class BaseClassifiers(NamedTuple):
    """The four kinds of base classifier, each as a list with one for every view.

    Attributes:
        plain: A ridge trained on the labelled rows.
        smoothed: That ridge, with its scores smoothed over the graph of neighbours.
        co_trained: Class centroids of all rows, as the other views' smoothed ridges label them.
        kernel: The view's part of one kernel ridge on all views, which labels the rows for itself.
    """

    plain: list[BaseClassifier]
    smoothed: list[BaseClassifier]
    co_trained: list[BaseClassifier]
    kernel: list[BaseClassifier]

    def scores(self) -> Floats:
        """Return all their scores, of shape [kind, view, row of the neighbourhood, class]."""
        return np.array([[classifier.scores for classifier in kind] for kind in self])


def train_base_classifiers(
    neighbourhood: Neighbourhood,
    kernel_ridge: KernelRidge,
    training_rows: Ints,
    shares: Floats,
    *,
    exchange: bool,
) -> BaseClassifiers:
    """Return the standardised base classifiers.

    Args:
        neighbourhood: The rows to smooth over and to pseudo-label.
        kernel_ridge: The kernel ridge of that neighbourhood.
        training_rows: The rows of L whose labels may be used.
        shares: The share of each class, which the pseudo-labels of the centroids are made to follow.
        exchange: Whether a view's centroids learn from the other views. If not, or if it is the
            only view, they learn from its own pseudo-labels.
    """
    task = neighbourhood.task
    plain = [_ridge(neighbourhood, view, training_rows) for view in neighbourhood.views]
    smoothed = [_smoothed(neighbourhood, ridge) for ridge in plain]

    smoothed_scores = [classifier.scores for classifier in smoothed]
    known = np.flatnonzero(np.isin(neighbourhood.labelled, training_rows))
    one_hot = np.eye(task.n_classes)[task.labels[neighbourhood.labelled[known]]]
    views = np.arange(len(neighbourhood.views))
    co_trained = []
    for view, X in enumerate(neighbourhood.matrices):
        is_teacher = (views != view) if exchange and len(views) > 1 else (views == view)
        teacher_weights = is_teacher * neighbourhood.view_weights
        teacher_scores = np.average(smoothed_scores, axis=0, weights=teacher_weights)
        soft_labels = probabilities_with_shares(teacher_scores, shares)
        soft_labels[known] = one_hot
        co_trained.append(_centroids(X, soft_labels))
    kernel = _self_trained_kernel(neighbourhood, kernel_ridge, known, one_hot)
    return BaseClassifiers(plain, smoothed, co_trained, kernel)


def cross_validate_base_classifiers(
    neighbourhood: Neighbourhood, shares: Floats, n_folds: int, *, exchange: bool
) -> tuple[BaseClassifiers, HeldOut]:
    """Return the base classifiers, and their held-out scores as [kind, view, row, class]."""
    task, labelled = neighbourhood.task, neighbourhood.labelled
    kernel_ridge = KernelRidge(neighbourhood)

    def train(rows: Ints) -> BaseClassifiers:
        return train_base_classifiers(neighbourhood, kernel_ridge, rows, shares, exchange=exchange)

    def score_fold(fold: Fold) -> Floats:
        return train(fold.training).scores()[:, :, np.searchsorted(labelled, fold.held_out)]

    base = train(task.labelled)
    among = np.intersect1d(labelled, task.uncorrected)
    folds = stratified_folds(task.labels, task.seed, n_folds, task.groups, among=among)
    kinds_by_views = len(BaseClassifiers._fields), len(neighbourhood.views)
    return base, cross_validate(folds, score_fold, task.n_classes, model_shape=kinds_by_views)


def _ridge(neighbourhood: Neighbourhood, view: View, training_rows: Ints) -> BaseClassifier:
    task = neighbourhood.task
    member = task.train(view, training_rows, task.labels[training_rows], RIDGE)
    assert isinstance(member.model, LinearModel)
    scores = member.scores[neighbourhood.rows]
    return BaseClassifier.linear(member.model.weights, member.model.bias, scores).standardised()


def _smoothed(neighbourhood: Neighbourhood, ridge: BaseClassifier) -> BaseClassifier:
    # A new row is scored by the last step alone, so keep what that step starts from.
    before_last_step = neighbourhood.smooth(ridge.scores, SMOOTHING_STEPS - 1)
    return replace(
        ridge,
        propagated=FLOW * before_last_step,
        scores=neighbourhood.smooth(ridge.scores, 1, start=before_last_step),
    ).standardised()


def _centroids(X: Matrix, soft_labels: Floats) -> BaseClassifier:
    """Return class centroids for soft labels [row, class]. Each row is scored leaving itself out."""
    targets = soft_labels - soft_labels.mean(axis=0)
    centroids = np.asarray(X.T @ targets)
    # A row's contribution to the centroids would only hand its pseudo-label back.
    squared_lengths = np.asarray((X * X).sum(axis=1))
    scores = X @ centroids - squared_lengths[:, None] * targets
    return BaseClassifier.linear(centroids, np.zeros(targets.shape[1]), scores).standardised()


def _self_trained_kernel(
    neighbourhood: Neighbourhood, kernel_ridge: KernelRidge, known: Ints, one_hot: Floats
) -> list[BaseClassifier]:
    """Return each view's part of a kernel ridge that has taught itself, starting from L.

    The parts are scaled so that their mean, with the views' weights, is standardised.
    """
    scores = kernel_ridge.fit_labelled(known, one_hot - one_hot.mean(axis=0))
    scores = neighbourhood.smooth(_standardised(scores), KERNEL_SMOOTHING_STEPS)
    for _ in range(KERNEL_ROUNDS):
        # These labels follow no class shares, whose estimates are too far off with many classes.
        soft_labels = softmax(DEFAULT_FACTOR * _standardised(scores), axis=1)
        soft_labels[known] = one_hot
        coefficients, parts = kernel_ridge.fit_all(known, soft_labels - soft_labels.mean(axis=0))
        scores = parts.sum(axis=0)

    deviations = _deviations(scores, LEAST_KERNEL_DEVIATION)
    n_classes = one_hot.shape[1]
    classifiers = []
    for view, X in enumerate(neighbourhood.matrices):
        no_weights, no_bias = np.zeros((X.shape[1], n_classes)), np.zeros(n_classes)
        part = BaseClassifier.linear(no_weights, no_bias, parts[view])
        part = replace(part, coefficients=coefficients[view])
        classifiers.append(part.in_units_of(neighbourhood.view_weights[view] * deviations))
    return classifiers


def _standardised(kernel_scores: Floats) -> Floats:
    centred: Floats = kernel_scores - kernel_scores.mean(axis=0)
    return centred / _deviations(kernel_scores, LEAST_KERNEL_DEVIATION)


def _deviations(scores: Floats, least: float = 1e-9) -> Floats:
    """Return the standard deviation of each class's scores, or 1 where it is under `least`."""
    deviations = scores.std(axis=0)
    return np.where(deviations < least, 1, deviations)
