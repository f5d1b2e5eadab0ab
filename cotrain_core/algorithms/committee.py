"""How the members' scores are combined into one prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from cotrain_core.algorithms.base import Iteration
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.task import Member, Task
from cotrain_core.features.views import Features, Form
from cotrain_core.scores import predicted

ROWS_AT_A_TIME = 20_000  # bounds the copies that scoring makes


@dataclass(frozen=True, eq=False)
class WeightedSum:
    weights: Floats
    offset: Floats | float = 0.0

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        total: Floats = np.tensordot(self.weights, np.asarray(scores), axes=1)
        return total + self.offset


def mean_probability(scores: Sequence[Floats]) -> Floats:
    """Its logarithm, worked out so that it does not saturate."""
    total: Floats = np.logaddexp.reduce(log_softmax(np.asarray(scores), axis=2), axis=0)
    return total - float(np.log(len(scores)))


def ballots(votes: Ints, weights: Any, n_classes: int) -> Floats:
    """[row, class]: the weight of the members that vote so. `weights` is by member, or by member and row."""
    weights = np.asarray(weights, dtype=float).reshape(len(votes), -1)
    return np.column_stack([(weights * (votes == label)).sum(axis=0) for label in range(n_classes)])


@dataclass(frozen=True, eq=False)
class Vote:
    """The logarithm of each class's support. The members' mean probability only breaks ties."""

    weights: Floats

    def support(self, votes: Ints, n_classes: int) -> Floats:
        return ballots(votes, self.weights, n_classes)

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        support = self.support(np.array([predicted(own) for own in scores]), scores[0].shape[1])
        tie_break: Floats = 1e-6 * (1 + softmax(np.asarray(scores), axis=2).mean(axis=0))
        return np.log(support + tie_break)


@dataclass(frozen=True, eq=False)
class Committee:
    members: Sequence[Member]
    forms: Sequence[Form]
    combine: Callable[[Sequence[Floats]], Floats]

    @classmethod
    def of(cls, final: Iteration, task: Task) -> "Committee":
        forms = [task.form_of(member.learner) for member in final.members]
        return cls(final.members, forms, final.combine or product(final.members, task.unlabelled))

    def by_member(self, features: Features) -> list[Floats]:
        return committee_scores(self.members, self.forms, features)

    def scores(self, features: Features) -> Floats:
        return self.combine(self.by_member(features))

    def by_member_as_fitted(self, features: Features, used: Ints) -> list[Floats]:
        """The fit's own rows keep their scores: as new ones, each would be its own neighbour."""
        others = np.setdiff1d(np.arange(features.n_rows), used)
        parts = [[member.scores for member in self.members]]
        if len(others):
            parts.append(committee_scores(self.members, self.forms, features, others))
        order = np.argsort(np.append(used, others))
        return [np.vstack(own)[order] for own in zip(*parts, strict=True)]


def committee_scores(
    members: Sequence[Member], forms: Sequence[Form], features: Features, rows: Ints | None = None
) -> list[Floats]:
    """Each member's scores for these rows of `features`, or all, which it is handed in its own form."""
    rows = np.arange(features.n_rows) if rows is None else rows
    blocks = np.array_split(rows, len(rows) // ROWS_AT_A_TIME + 1)

    def scores(member: Member, form: Form, rows: Ints) -> Floats:
        X = features.select(rows, member.view.columns, form)
        return member.model.scores(member.learner.prepare(X))

    return [
        np.concatenate([scores(member, form, rows) for rows in blocks])
        for member, form in zip(members, forms, strict=True)
    ]


def product(members: Sequence[Member], unlabelled: Ints) -> WeightedSum:
    """Multiply probabilities or add margins; unlike learners are first brought to one scale."""
    if len({member.learner.kind for member in members}) > 1:
        spreads = np.array([spread(member.scores, unlabelled) for member in members])
        return WeightedSum(1 / np.where(spreads > 1e-9, spreads, 1.0))
    priors = [member.model.log_prior for member in members if member.model.log_prior is not None]
    # The prior counts once. Members with labelled sets of their own share it equally.
    surplus = (len(priors) - 1) * np.mean(priors, axis=0) if priors else 0.0
    return WeightedSum(np.ones(len(members)), -surplus)


def spread(scores: Floats, unlabelled: Ints) -> float:
    """The standard deviation over U (L, if there is none), free of each row's constant."""
    scores = scores[unlabelled] if len(unlabelled) > 1 else scores
    centred = scores - scores.mean(axis=1, keepdims=True)
    return float(np.sqrt(centred.var(axis=0).mean()))


def sums_by_class(votes: Ints, n_classes: int, weights: Floats | None = None) -> Floats:
    """[iteration, class], of votes [iteration, row]."""
    cells = votes + n_classes * np.arange(len(votes))[:, None]
    sums = np.bincount(
        cells.ravel(), None if weights is None else weights.ravel(), len(votes) * n_classes
    )
    return sums.reshape(-1, n_classes).astype(float)


def kappa(votes: Ints, others: Ints, n_classes: int) -> Floats:
    """Cohen's, for each iteration. Two that always name the same one class agree fully."""
    own, theirs = (
        sums_by_class(one, n_classes) / one.shape[1] for one in (votes, np.atleast_2d(others))
    )
    room = 1 - (own * theirs).sum(axis=1)
    found: Floats = 1 - (votes != others).mean(axis=1) / room.clip(1e-12)
    return found
