"""A weighted sum of each view's ridge, that ridge smoothed, and a pupil of the other views."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.blend.members import ALONE, SMOOTHED, TAUGHT, Part, parts_of
from cotrain_core.algorithms.blend.neighbourhood import RIDGE, Neighbourhood
from cotrain_core.algorithms.blend.reliability import HeldOut, Reliability, Standard
from cotrain_core.algorithms.blend.shares import likely_shares
from cotrain_core.algorithms.calibration import folds_of, shift_to_shares, with_copies
from cotrain_core.algorithms.committee import kappa
from cotrain_core.algorithms.recent.smoothed_ridge import Smoothed
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner, LinearModel
from cotrain_core.scores import predicted

FOLDS = 10
LEEWAY = 0.1  # the standard deviation of a weight around its forecast; the forecasts add up to 1
EVEN_HANDED = 2.0  # under this factor, a weak classifier still names the rare classes


@dataclass(frozen=True, eq=False, kw_only=True)
class Blended(Iteration):
    reliability: Reliability
    weights: Floats  # [kind of part, view]


@dataclass(frozen=True)
class Blend(Algorithm):
    """Iteration 0 is a ridge on each view, and iteration 1 the blend. The learner is its baseline's."""

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    combines_views: ClassVar[bool] = True
    sample: Literal["random", "chosen"] = "random"  # whether L tells the class shares
    exchange: bool = True  # false is the control: each view teaches itself

    def __post_init__(self) -> None:
        if self.sample not in ("random", "chosen"):
            raise ValueError(f"sample must be random or chosen, got {self.sample!r}")

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, RIDGE

    def iterate(self, task: Task) -> Iterator[Iteration]:
        yield Iteration(
            [task.train(view, task.labelled, task.labels, RIDGE) for view in task.natural]
        )
        near, is_chosen = Neighbourhood(task), self.sample == "chosen"
        shares = likely_shares(task, is_chosen=is_chosen)
        parts = parts_of(near, task.labelled, shares, exchange=self.exchange)
        held, held_scores = self._held_out(near, shares)
        weights = _stacked(_forecast(near, parts), held_scores, task.labels[held], shares)

        total = np.tensordot(weights, _scores(parts), axes=2)
        by_class = weights[..., None] / total.std(axis=0).clip(1e-9)
        members = _members(near, parts, by_class)
        scores = np.sum([member.scores for member in members], axis=0)
        standard = Standard.of(scores[near.rows])
        held_out = HeldOut(held, standard((by_class[:, :, None] * held_scores).sum(axis=(0, 1))))
        agreement = _agreement(near, parts[SMOOTHED]) if near.is_mixed else None
        reliability = Reliability.of(
            task, scores, standard, held_out, shares, is_chosen=is_chosen, agreement=agreement
        )
        # Accuracy is best served by the calibrated factor, and macro-F1 by an even hand.
        factor = (EVEN_HANDED * reliability.factor) ** 0.5 / standard.scale
        shift = shift_to_shares(reliability.shares, factor * scores[near.rows]) / factor
        yield Blended(
            [_shifted(own, w * shift) for own, w in zip(members, near.view_weights, strict=True)],
            near.unlabelled,
            predicted(scores[near.unlabelled] + shift),
            reliability=reliability.shifted(shift),
            weights=weights,
        )

    def _held_out(self, near: Neighbourhood, shares: Floats) -> tuple[Ints, Floats]:
        """Rows of L, and their scores [kind, view, row, class] by parts that lacked their labels."""
        task = near.task
        groups = None if task.groups is None else task.groups[near.labelled]
        folds = folds_of(task.labels[near.labelled], task.seed, FOLDS, groups)
        scores = [np.zeros((3, len(task.natural), 0, task.n_classes))]
        for fold in folds:
            known = np.setdiff1d(task.labelled, with_copies(near.labelled[fold], task.groups))
            scores.append(
                _scores(parts_of(near, known, shares, exchange=self.exchange))[:, :, fold]
            )
        return near.labelled[np.concatenate([task.labelled[:0], *folds])], np.concatenate(scores, 2)


def _scores(parts: list[list[Part]]) -> Floats:
    return np.array([[part.scores for part in own] for own in parts])


def _agreement(near: Neighbourhood, by_view: list[Part]) -> float | None:
    """Kappa between the embeddings and the other views; without both, the first view and the rest."""
    if len(by_view) == 1:
        return None
    side = near.is_embedding if near.is_mixed else np.arange(len(by_view)) == 0
    scores = np.array([part.scores for part in by_view])
    votes, others = (predicted(scores[own].sum(axis=0)) for own in (side, ~side))
    return float(kappa(votes[None], others, near.task.n_classes)[0])


def _forecast(near: Neighbourhood, parts: list[list[Part]]) -> Floats:
    """The weights [kind, view] to expect. Co-training gains most where the views already agree."""
    by_kind = {ALONE: 0.1, SMOOTHED: 0.9, TAUGHT: 0.4 + max(_agreement(near, parts[ALONE]) or 0, 0)}
    return np.outer(list(by_kind.values()), near.view_weights) / sum(by_kind.values())


def _stacked(forecast: Floats, held_out: Floats, truth: Ints, shares: Floats) -> Floats:
    """The likeliest weights, given held-out scores. A few labels move them little."""
    is_true = np.eye(len(shares))[truth]

    def weights_at(point: Floats) -> Floats:
        return forecast + LEEWAY * point[1:].reshape(forecast.shape)

    def cost(point: Floats) -> tuple[float, Floats]:
        """Its first value is the logarithm of a factor for all weights."""
        factor, weights = np.exp(point[0]), weights_at(point)
        logs = log_softmax(factor * np.tensordot(weights, held_out, 2) + np.log(shares), axis=1)
        slopes = factor * np.tensordot(held_out, np.exp(logs) - is_true, 2)
        slopes = np.append((slopes * weights).sum(), LEEWAY * slopes)
        return float(point @ point / 2 - (logs * is_true).sum()), point + slopes

    size = forecast.size + 1
    return weights_at(minimize(cost, np.zeros(size), jac=True, bounds=[(-20, 20)] * size).x)


def _members(near: Neighbourhood, parts: list[list[Part]], weights: Floats) -> list[Member]:
    """One for each view, with its linear models and its graph. Their scores add up to the blend's."""
    task, members = near.task, []

    def summed(name: str, view: int) -> Floats:
        terms = (w[view] * getattr(own[view], name) for w, own in zip(weights, parts, strict=True))
        return np.asarray(sum(terms))

    all_passed_on = sum(summed("passed_on", view) for view in range(len(task.natural)))
    others = np.setdiff1d(np.arange(task.n_training), near.rows)
    for place, (view, graph) in enumerate(zip(task.natural, near.graphs, strict=True)):
        linear = LinearModel(summed("weights", place), summed("bias", place))
        model = Smoothed(linear, graph, near.view_weights[place] * all_passed_on)
        scores = np.empty((task.n_training, task.n_classes))
        scores[near.rows] = summed("own", place) + graph.normalised @ model.passed_on
        if len(others):
            scores[others] = model.scores(task.matrix(view, RIDGE)[others])
        members.append(Member(RIDGE, view, model, scores))
    return members


def _shifted(member: Member, shift: Floats) -> Member:
    old = member.model
    assert isinstance(old, Smoothed)
    model = Smoothed(LinearModel(old.own.weights, old.own.bias + shift), old.graph, old.passed_on)
    return Member(member.learner, member.view, model, member.scores + shift)
