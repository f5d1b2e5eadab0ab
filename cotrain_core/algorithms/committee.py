"""The committee of an algorithm's members: how their scores are combined, and how far they agree.

Here `scores` is a sequence with an array of shape [row, class] for each member, and `votes` is an
array of predicted classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from cotrain_core.algorithms.base import Combine, Iteration
from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.features import Features, Form
from cotrain_core.features.task import Member, Task
from cotrain_core.scores import predicted

ROWS_AT_A_TIME = 20_000  # bounds the memory that scoring takes
TIE_BREAK = 1e-6  # the weight of the members' mean probability in a vote


@dataclass(frozen=True, eq=False)
class Committee:
    """The members of a finished fit, which can score rows that the fit has not seen.

    Attributes:
        members: The trained classifiers.
        forms: The form in which each member takes its rows.
        combine: The function that combines the members' scores.
    """

    members: Sequence[Member]
    forms: Sequence[Form]
    combine: Combine

    @classmethod
    def of(cls, final: Iteration, task: Task) -> "Committee":
        """Return the committee of the last iteration of a fit on `task`."""
        forms = [task.form_of(member.learner) for member in final.members]
        return cls(
            final.members, forms, final.combine or product_rule(final.members, task.unlabelled)
        )

    def scores(self, features: Features) -> Floats:
        """Return the combined scores of all rows of `features`, as [row, class]."""
        return self.combine(self.by_member(features))

    def by_member(self, features: Features, rows: Ints | None = None) -> list[Floats]:
        """Return each member's scores for these rows of `features`, or for all of them."""
        rows = np.arange(features.n_rows) if rows is None else rows
        blocks = np.array_split(rows, len(rows) // ROWS_AT_A_TIME + 1)
        return [
            np.concatenate([_score_rows(member, form, features, block) for block in blocks])
            for member, form in zip(self.members, self.forms, strict=True)
        ]

    def by_member_as_fitted(self, features: Features, used: Ints) -> list[Floats]:
        """Return `by_member(features)`, but with the scores of the fit for its own rows, `used`.

        A member with a neighbour graph needs this. If it scored a row of the graph as a new row,
        that row would be its own neighbour.
        """
        scores = [member.scores for member in self.members]
        new_rows = np.setdiff1d(np.arange(features.n_rows), used)
        if len(new_rows):
            new_scores = self.by_member(features, new_rows)
            scores = [np.vstack(parts) for parts in zip(scores, new_scores, strict=True)]
        order = np.argsort(np.append(used, new_rows))
        return [member_scores[order] for member_scores in scores]


def _score_rows(member: Member, form: Form, features: Features, rows: Ints) -> Floats:
    X = features.select(rows, member.view.columns, form)
    return member.model.scores(member.learner.prepare(X))


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """Combines scores by adding them, with a weight for each member and an offset for each class."""

    weights: Floats
    offset: Floats | float = 0.0

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        total: Floats = np.tensordot(self.weights, np.asarray(scores), axes=1)
        return total + self.offset


def product_rule(members: Sequence[Member], unlabelled: Ints) -> WeightedSum:
    """Return the default way to combine members: multiply their probabilities, or add their margins.

    Naive Bayes members count the class prior once between them. If the learners are of different
    kinds, each member's scores are first divided by their `spread` over the rows `unlabelled`, or
    Naive Bayes would drown out the others.
    """
    if len({member.learner.kind for member in members}) > 1:
        spreads = np.array([spread(member.scores, unlabelled) for member in members])
        return WeightedSum(1 / np.where(spreads > 1e-9, spreads, 1.0))
    priors = [member.model.log_prior for member in members if member.model.log_prior is not None]
    # Members with labelled sets of their own have different priors, and the mean one remains.
    surplus = (len(priors) - 1) * np.mean(priors, axis=0) if priors else 0.0
    return WeightedSum(np.ones(len(members)), -surplus)


def spread(scores: Floats, unlabelled: Ints) -> float:
    """Return the standard deviation of one member's scores over the rows `unlabelled`.

    Each row is centred first, since a constant added to a row means nothing. If there are fewer
    than two such rows, all rows are used.
    """
    scores = scores[unlabelled] if len(unlabelled) > 1 else scores
    centred = scores - scores.mean(axis=1, keepdims=True)
    return float(np.sqrt(centred.var(axis=0).mean()))


def log_mean_probability(scores: Sequence[Floats]) -> Floats:
    """Return the logarithm of the members' mean probability, computed so that it cannot saturate."""
    total: Floats = np.logaddexp.reduce(log_softmax(np.asarray(scores), axis=2), axis=0)
    return total - float(np.log(len(scores)))


@dataclass(frozen=True, eq=False)
class Vote:
    """Combines scores by a vote, with a weight for each member.

    The combined score of a class is the logarithm of its support. The members' mean probability
    only breaks ties.
    """

    weights: Floats

    def support(self, votes: Ints, n_classes: int) -> Floats:
        """Return the support for each class as [row, class], from votes of shape [member, row]."""
        return count_votes(votes, self.weights, n_classes)

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        votes = np.array([predicted(member_scores) for member_scores in scores])
        support = self.support(votes, n_classes=scores[0].shape[1])
        tie_break: Floats = TIE_BREAK * (1 + softmax(np.asarray(scores), axis=2).mean(axis=0))
        return np.log(support + tie_break)


def count_votes(votes: Ints, weights: Any, n_classes: int) -> Floats:
    """Return the total weight of the members that vote for each class, as [row, class].

    `votes` has the shape [member, row], and `weights` the shape [member] or [member, row].
    """
    weights = np.asarray(weights, dtype=float).reshape(len(votes), -1)
    return np.column_stack([(weights * (votes == label)).sum(axis=0) for label in range(n_classes)])


def sums_by_class(votes: Ints, n_classes: int, weights: Floats | None = None) -> Floats:
    """Return how many rows get each class, or the sum of their `weights`, as [iteration, class].

    `votes` and `weights` have the shape [iteration, row].
    """
    cells = votes + n_classes * np.arange(len(votes))[:, None]
    flat_weights = None if weights is None else weights.ravel()
    sums = np.bincount(cells.ravel(), flat_weights, minlength=len(votes) * n_classes)
    return sums.reshape(-1, n_classes).astype(float)


def cohen_kappa(votes: Ints, others: Ints, n_classes: int) -> Floats:
    """Return Cohen's kappa between two classifiers' votes, for each iteration.

    `votes` has the shape [iteration, row], and `others` that shape or [row]. Two classifiers that
    give every row the same one class have a kappa of 1.
    """
    n_rows = votes.shape[1]
    shares = sums_by_class(votes, n_classes) / n_rows
    other_shares = sums_by_class(np.atleast_2d(others), n_classes) / n_rows
    chance_disagreement = 1 - (shares * other_shares).sum(axis=1)
    kappas: Floats = 1 - (votes != others).mean(axis=1) / chance_disagreement.clip(1e-12)
    return kappas
