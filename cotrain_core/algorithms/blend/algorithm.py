"""The blend: a stacked ensemble of four base classifiers on each view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.blend.base_classifiers import (
    BaseClassifier,
    BaseClassifiers,
    cross_validate_base_classifiers,
)
from cotrain_core.algorithms.blend.bayesian_calibration import BayesianCalibration, ScoreScaler
from cotrain_core.algorithms.blend.kernel_ridge import KernelModel
from cotrain_core.algorithms.blend.neighbourhood import RIDGE, Neighbourhood, blended_views
from cotrain_core.algorithms.blend.shares import cautious_shift, estimate_shares
from cotrain_core.algorithms.blend.weights import agreement, fit_weights, prior_weights
from cotrain_core.algorithms.recent.smoothed_ridge import SmoothedModel
from cotrain_core.arrays import Floats, Matrix
from cotrain_core.features.cross_validation import HeldOut
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner, LinearModel, Model
from cotrain_core.scores import predicted

N_FOLDS = 10
BALANCING_FACTOR = 2.0  # matching shares at this factor makes a weak model predict rare classes too


@dataclass(frozen=True, eq=False, kw_only=True)
class Blended(Iteration):
    """The blend's last iteration.

    Attributes:
        calibration: The calibration of the sum of the members' scores.
        weights: The weight of each base classifier, of shape [kind, view].
    """

    calibration: BayesianCalibration
    weights: Floats


@dataclass(frozen=True, eq=False)
class BlendedModel(Model):
    """The weighted sum of one view's base classifiers, which scores new rows."""

    takes_rows: ClassVar[bool] = True
    smoothed: SmoothedModel
    kernel: KernelModel
    shift: Floats | float = 0.0

    def scores(self, X: Matrix) -> Floats:
        return self.smoothed.scores(X) + self.kernel.scores(X) + self.shift


@dataclass(frozen=True)
class Blend(Algorithm):
    """A weighted sum of each view's ridge, that ridge smoothed, co-trained centroids, and a kernel.

    Iteration 0 is a ridge on each view, and iteration 1 is the blend. The `learner` axis only names
    the learner of the baselines. Views of votes and raw views are left out.

    Attributes:
        sample: "random" if L is a random sample, whose counts tell the class shares; "chosen" if
            its rows were picked by their class.
        exchange: False is the control, in which each view teaches its own centroids.
    """

    version: ClassVar[int] = 2
    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    brings_learner: ClassVar[bool] = True
    combines_views: ClassVar[bool] = True
    sample: Literal["random", "chosen"] = "random"
    exchange: bool = True

    def __post_init__(self) -> None:
        if self.sample not in ("random", "chosen"):
            raise ValueError(f"sample must be random or chosen, got {self.sample!r}")

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, RIDGE

    def iterate(self, task: Task) -> Iterator[Iteration]:
        views = blended_views(task)
        yield Iteration([task.train(view, task.labelled, task.labels, RIDGE) for view in views])
        yield self._blend(task)

    def _blend(self, task: Task) -> Blended:
        is_chosen = self.sample == "chosen"
        neighbourhood = Neighbourhood(task)
        shares = estimate_shares(task, is_chosen=is_chosen)

        # Train the base classifiers, and weigh them by their held-out scores.
        base, held_out = cross_validate_base_classifiers(
            neighbourhood, shares, N_FOLDS, exchange=self.exchange
        )
        prior = prior_weights(neighbourhood, agreement(neighbourhood, base.plain))
        weights = fit_weights(prior, held_out.scores, task.labels[held_out.rows], shares)

        # Add them up, so that each class's scores have a standard deviation of 1.
        deviations = np.tensordot(weights, base.scores(), axes=2).std(axis=0)
        class_weights = weights[..., None] / deviations.clip(1e-9)
        members = _as_members(neighbourhood, base, class_weights)
        scores = np.sum([member.scores for member in members], axis=0)
        scaler = ScoreScaler.fit(scores[neighbourhood.rows])
        held_out_scores = scaler((class_weights[:, :, None] * held_out.scores).sum(axis=(0, 1)))

        # Calibrate the sum, and shift it toward the class shares.
        calibration = BayesianCalibration.fit(
            task,
            scores,
            scaler,
            HeldOut(held_out.rows, held_out_scores),
            shares,
            is_chosen=is_chosen,
            agreement=agreement(neighbourhood, base.smoothed) if neighbourhood.is_mixed else None,
            soften=True,
        )
        # The calibrated factor is best for accuracy, and the balancing one for macro-F1.
        factor = (BALANCING_FACTOR * calibration.factor) ** 0.5
        unseen_scores = np.vstack([held_out_scores, scaler(scores[neighbourhood.unlabelled])])
        shift = cautious_shift(calibration.shares, factor * unseen_scores) * scaler.scale / factor
        return Blended(
            members=[
                _shifted(member, view_weight * shift)
                for member, view_weight in zip(members, neighbourhood.view_weights, strict=True)
            ],
            rows=neighbourhood.unlabelled,
            labels=predicted(scores[neighbourhood.unlabelled] + shift),
            calibration=calibration.shifted(shift),
            weights=weights,
        )


def _as_members(
    neighbourhood: Neighbourhood, base: BaseClassifiers, weights: Floats
) -> list[Member]:
    """Return a member for each view, such that their scores add up to the weighted sum of `base`.

    A member is one linear model, a kernel and a graph, so it can score new rows too. `weights` has
    the shape [kind, view, class].
    """
    task = neighbourhood.task
    sums = [
        BaseClassifier.weighted_sum([kind[view] for kind in base], weights[:, view])
        for view in range(len(neighbourhood.views))
    ]
    # Smoothing ran on the weighted mean of the graphs, so each graph carries its share of it all.
    propagated = sum(view_sum.propagated for view_sum in sums)
    outside = np.setdiff1d(np.arange(task.n_training), neighbourhood.rows)
    members = []
    for number, (view, view_sum) in enumerate(zip(neighbourhood.views, sums, strict=True)):
        graph = neighbourhood.graphs[number]
        carried = neighbourhood.view_weights[number] * propagated
        model = BlendedModel(
            SmoothedModel(LinearModel(view_sum.weights, view_sum.bias), graph, carried),
            KernelModel(neighbourhood.single_precision_rows[number], view_sum.coefficients),
        )
        scores = np.empty((task.n_training, task.n_classes))
        scores[neighbourhood.rows] = view_sum.direct_scores + graph.normalised @ carried
        if len(outside):
            scores[outside] = model.scores(task.matrix(view, RIDGE)[outside])
        members.append(Member(RIDGE, view, model, scores))
    return members


def _shifted(member: Member, shift: Floats) -> Member:
    """Return the member with `shift` added to each class's scores."""
    assert isinstance(member.model, BlendedModel)
    return replace(member, model=replace(member.model, shift=shift), scores=member.scores + shift)
