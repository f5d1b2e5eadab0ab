"""Democratic co-learning (Zhou and Goldman 2004)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import NO_PSEUDO_LABELS, Algorithm, Iteration, PseudoLabels
from cotrain_core.algorithms.committee import Vote, count_votes
from cotrain_core.arrays import Bools, Floats, Ints
from cotrain_core.features.task import Task
from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import Bernoulli
from cotrain_core.learners.svm import LinearSvm
from cotrain_core.scores import predicted

Z = 1.959964  # the quantile of the normal distribution for a 95% interval


@dataclass(frozen=True)
class Democratic(Algorithm):
    """Democratic co-learning (Zhou and Goldman 2004): a confident majority teaches the minority.

    Three different learners see all features, and each is weighted by its accuracy on L. A member
    is offered the rows of U on which a confident majority outvotes it. It accepts them if the
    quality of its training set rises, allowing for the wrong labels expected among them.

    It fails if the learners make the same mistakes, or if L is too small to tell their accuracies
    apart. Two equal learners are refused.

    Attributes:
        second: The second learner. The default is a linear SVM.
        third: The third learner. The default is Bernoulli Naive Bayes with a smoothing of 0.01,
            since with 1 and few labels it would give nearly all rows to one class.
    """

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    brings_learner: ClassVar[bool] = True
    second: Learner = field(default=LinearSvm())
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
        taught = [NO_PSEUDO_LABELS] * len(members)
        n_wrong = [0.0] * len(members)  # the expected number of wrong labels in each of `taught`
        while True:
            votes = np.array([predicted(member.scores) for member in members])
            is_right = votes[:, task.labelled] == task.labels
            weights = np.mean(list(map(accuracy_interval, is_right)), axis=1)
            yield Iteration.taught_separately(task, members, taught, GroupVote(weights))
            majority, is_confident = confident_majority(votes, weights, task.n_classes)
            error_rate = _pessimistic_error(task, votes, taught)
            previous, members = members, list(members)
            for i, (rows, labels) in enumerate(taught):
                is_outvoted = is_confident & (votes[i] != majority)
                offered = np.setdiff1d(task.unlabelled[is_outvoted[task.unlabelled]], rows)
                size = task.n_labelled + len(rows)
                n_wrong_after = n_wrong[i] + error_rate * len(offered)
                if quality(size + len(offered), n_wrong_after) > quality(size, n_wrong[i]):
                    rows, labels = np.append(rows, offered), np.append(labels, majority[offered])
                    n_wrong[i], taught[i] = n_wrong_after, PseudoLabels(rows, labels)
                    members[i] = task.train_with(task.whole, rows, labels, learners[i])
            if members == previous:
                return


@dataclass(frozen=True, eq=False)
class GroupVote(Vote):
    """The paper's final vote, in which a member with a weight of 0.5 or less takes no part.

    The support for a class is the mean weight of its n voters, times (n + 0.5) / (n + 1).
    """

    def support(self, votes: Ints, n_classes: int) -> Floats:
        may_vote = (self.weights > 0.5).astype(float)
        n_voters = count_votes(votes, may_vote, n_classes)
        total_weight = count_votes(votes, may_vote * self.weights, n_classes)
        return (n_voters + 0.5) / (n_voters + 1) * total_weight / np.maximum(n_voters, 1)


def accuracy_interval(is_right: Bools) -> tuple[float, float]:
    """Return Wilson's 95% interval for the share of True in `is_right`.

    Unlike the normal interval, it does not shrink to a point when every row is right.
    """
    n, share = len(is_right), float(is_right.mean())
    middle = share + Z**2 / (2 * n)
    half_width = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    return (middle - half_width) / (1 + Z**2 / n), (middle + half_width) / (1 + Z**2 / n)


def quality(n_rows: float, n_wrong: float) -> float:
    """Return n (1 - 2η)² for n rows with the noise rate η. Higher quality means a lower error."""
    return n_rows * max(1 - 2 * n_wrong / n_rows, 0) ** 2


def confident_majority(votes: Ints, weights: Floats, n_classes: int) -> tuple[Ints, Bools]:
    """Return each row's commonest vote, and whether that vote is a confident majority.

    It is one if more than half of the members cast it, and their weights add up to more than those
    of the voters for any other class. `votes` has the shape [member, row].
    """
    counts = count_votes(votes, np.ones(len(votes)), n_classes)
    support = count_votes(votes, weights, n_classes)
    majority = counts.argmax(axis=1)
    is_majority = np.arange(n_classes) == majority[:, None]
    outweighs = support[is_majority] > np.where(is_majority, 0, support).max(axis=1)
    return majority, outweighs & (counts[is_majority] > len(votes) / 2)


def _pessimistic_error(task: Task, votes: Ints, taught: Sequence[PseudoLabels]) -> float:
    """Return 1 less the mean lower bound of the members' accuracies on their training sets."""
    lower_bounds = []
    for member_votes, (rows, labels) in zip(votes, taught, strict=True):
        is_right = member_votes[np.append(task.labelled, rows)] == np.append(task.labels, labels)
        lower_bounds.append(accuracy_interval(is_right)[0])
    return float(1 - np.mean(lower_bounds))
