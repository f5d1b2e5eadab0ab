"""Democratic co-learning (Zhou and Goldman 2004): a confident majority teaches the minority."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.committee import Vote, ballots
from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_core.features.task import Task
from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import Bernoulli
from cotrain_core.learners.svm import LinearSvm
from cotrain_core.scores import predicted

Z = 1.959964  # for 95% intervals


def accuracy_interval(right: Bools) -> tuple[float, float]:
    """Wilson's, which unlike the normal one is not a point when every row is right."""
    n, share = len(right), float(right.mean())
    middle, reach = share + Z**2 / (2 * n), Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    return (middle - reach) / (1 + Z**2 / n), (middle + reach) / (1 + Z**2 / n)


def quality(n_rows: float, n_wrong: float) -> float:
    """Of a training set with noisy labels: the larger, the lower a learner's error on it."""
    return n_rows * max(1 - 2 * n_wrong / n_rows, 0) ** 2


def confident_majority(votes: Ints, weights: Floats, n_classes: int) -> tuple[Ints, Bools]:
    """Each row's majority class, and whether its voters outweigh those of any other class."""
    counts, support = (ballots(votes, own, n_classes) for own in (np.ones(len(votes)), weights))
    majority = counts.argmax(axis=1)
    is_majority = np.arange(n_classes) == majority[:, None]
    outweighs = support[is_majority] > np.where(is_majority, 0, support).max(axis=1)
    return majority, outweighs & (counts[is_majority] > len(votes) / 2)


@dataclass(frozen=True, eq=False)
class GroupVote(Vote):
    def support(self, votes: Ints, n_classes: int) -> Floats:
        """A class's voters count by their mean weight, shrunk if they are few. Poor ones have no vote."""
        may_vote = (self.weights > 0.5).astype(float)
        size, weight = (
            ballots(votes, own, n_classes) for own in (may_vote, may_vote * self.weights)
        )
        return (size + 0.5) / (size + 1) * weight / np.maximum(size, 1)


@dataclass(frozen=True)
class Democratic(Algorithm):
    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    second: Learner = field(default=LinearSvm())
    # With add-one smoothing and few labels, it would give nearly all rows to one class.
    third: Learner = field(default=Bernoulli(smoothing=0.01))

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, self.second, self.third

    def learner_refusal(self, learner: Learner) -> str | None:
        if learner in (self.second, self.third) or self.second == self.third:
            return "two of its three learners are the same, and would always win the vote; set second or third"
        return None

    def iterate(self, task: Task) -> Iterator[Iteration]:
        learners = self.learners(task.learner)
        members = [
            task.train(task.whole, task.labelled, task.labels, learner) for learner in learners
        ]
        taught, n_wrong = [(task.labelled[:0], task.labels[:0])] * 3, [0.0] * 3
        while True:
            votes = np.array([predicted(member.scores) for member in members])
            weights = np.mean(
                [accuracy_interval(own[task.labelled] == task.labels) for own in votes], axis=1
            )
            yield Iteration.each_taught(task, members, taught, GroupVote(weights))
            majority, is_confident = confident_majority(votes, weights, task.n_classes)
            doubt = 1 - np.mean(
                [_lower_bound(task, *own) for own in zip(votes, taught, strict=True)]
            )
            before, members = members, list(members)
            for own, (rows, labels) in enumerate(taught):
                outvoted = (is_confident & (votes[own] != majority))[task.unlabelled]
                new = np.setdiff1d(task.unlabelled[outvoted], rows)
                size = task.n_labelled + len(rows)
                wrong = n_wrong[own] + float(doubt) * len(new)
                if quality(size + len(new), wrong) > quality(size, n_wrong[own]):
                    n_wrong[own] = wrong
                    taught[own] = (np.append(rows, new), np.append(labels, majority[new]))
                    members[own] = task.train_with(task.whole, *taught[own], learners[own])
            if members == before:
                return


def _lower_bound(task: Task, votes: Ints, taught: Sequence[Ints]) -> float:
    """Of a member's accuracy on its own training set."""
    rows, labels = taught
    right = np.append(votes[task.labelled] == task.labels, votes[rows] == labels)
    return accuracy_interval(right)[0]
