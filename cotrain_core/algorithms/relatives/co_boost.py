"""CoBoost (Collins and Singer 1999): each view boosts toward the labels, and toward the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.arrays import Floats, Matrix
from cotrain_core.component import DataFacts, check_count, check_range
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner, LinearModel
from cotrain_core.learners.naive_bayes import Bernoulli, NaiveBayes
from cotrain_core.ranking import rounded

PRESENCE = Bernoulli()  # only for how it prepares rows: a weak rule asks if a feature is there


@dataclass(frozen=True)
class CoBoost(Algorithm):
    axes: ClassVar[frozenset[str]] = frozenset({"split", "k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    steps: int = 10  # rules that each view gains in a round
    smoothing: float = 0.01  # keeps a rule that has made no mistake from getting endless weight
    weight: float = 1.0  # of all of U, against 1 for all of L

    def __post_init__(self) -> None:
        check_range("weight", self.weight, 0, 1e6)
        check_count("steps", self.steps, 1, 10_000)
        check_range("smoothing", self.smoothing, 1e-9, 1)

    def refusal(self, facts: DataFacts) -> str | None:
        if facts.n_classes > 2:
            return f'it takes two classes, and there are {facts.n_classes}; "co-em" takes more'
        if facts.has_negatives:
            return "its rules ask if a word is there, which suits no negative values"
        return None

    def learner_refusal(self, learner: Learner) -> str | None:
        if isinstance(learner, NaiveBayes):
            return None
        return "it boosts word rules of its own, and takes no learner but a Naive Bayes baseline"

    def iterate(self, task: Task) -> Iterator[Iteration]:
        present = [task.matrix(view, PRESENCE) for view in task.views]
        weights = [np.zeros(X.shape[1]) for X in present]
        votes = np.zeros((len(present), task.n_training))
        targets = np.zeros(task.n_training)  # +1, -1, or 0 where the others abstain
        targets[task.labelled] = 2.0 * task.labels - 1
        uses_pool = False  # iteration 0 is plain boosting on L
        while True:
            for _ in range(self.steps):
                for own, X in enumerate(present):
                    if uses_pool:
                        others = rounded(votes.sum(axis=0) - votes[own])
                        targets[task.unlabelled] = np.sign(others[task.unlabelled])
                    feature, weight = self.best_rule(
                        X, targets, votes[own], self._importance(task, targets)
                    )
                    weights[own][feature] += weight
                    votes[own] = X @ weights[own]
            members = []
            for view, X, own_weights in zip(task.views, present, weights, strict=True):
                # The log-odds are twice the vote.
                model = LinearModel(np.outer(own_weights, [-1, 1]), np.zeros(2))
                members.append(Member(PRESENCE, view, model, model.scores(X)))
            taught = task.unlabelled[targets[task.unlabelled] != 0]
            yield Iteration(members, taught, (targets[taught] > 0).astype(np.int64))
            uses_pool = True

    def _importance(self, task: Task, targets: Floats) -> Floats:
        """A row of L counts 1. Each pseudo-class together counts `weight` times its class in L.

        Long documents nearly all hold some rule's word, and without this one class takes them all.
        """
        importance = np.ones(len(targets))
        pseudo = targets[task.unlabelled]
        importance[task.unlabelled] = sum(
            (pseudo == sign) * self.weight * size / max((pseudo == sign).sum(), 1)
            for sign, size in zip((-1, 1), np.bincount(task.labels), strict=True)
        )
        return importance

    def best_rule(
        self, X: Matrix, targets: Floats, votes: Floats, importance: Floats
    ) -> tuple[int, float]:
        """The feature that lowers the exponential loss most, and the weight to give it."""
        with np.errstate(divide="ignore"):
            share = softmax(np.log(importance) - targets * votes)
        positive, negative = (X.T @ (share * (targets == sign)) for sign in (1, -1))
        feature = int(np.argmax(rounded(np.abs(np.sqrt(positive) - np.sqrt(negative)))))
        odds = (positive[feature] + self.smoothing) / (negative[feature] + self.smoothing)
        return feature, float(np.log(odds) / 2)
