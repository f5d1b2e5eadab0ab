"""CoBoost (Collins and Singer 1999): each view boosts toward the labels, and toward the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.arrays import Floats
from cotrain_core.component import DataFacts, check_count, check_range
from cotrain_core.features.layout import Compressed
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner, LinearModel
from cotrain_core.learners.naive_bayes import Bernoulli, NaiveBayes
from cotrain_core.scores import rounded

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
        from cotrain_core.algorithms.relatives.boosting import best_rule  # numba is slow to load

        by_row = [Compressed.of(sparse.csr_array(X)) for X in present]
        by_column = [sparse.csc_array(X) for X in present]
        weights = [np.zeros(X.shape[1]) for X in present]
        votes = np.zeros((len(present), task.n_training))
        targets = np.zeros(task.n_training)  # +1, -1, or 0 where the others abstain
        targets[task.labelled] = 2.0 * task.labels - 1
        uses_pool = False  # iteration 0 is plain boosting on L
        while True:
            for _ in range(self.steps):
                for own, X in enumerate(by_column):
                    if uses_pool:
                        others = rounded(votes.sum(axis=0) - votes[own])
                        targets[task.n_labelled :] = np.sign(others[task.n_labelled :])
                    exponents = -targets * votes[own]
                    losses = self._importance(task, targets) * np.exp(exponents - exponents.max())
                    feature, weight = best_rule(
                        by_row[own], X.shape[1], targets, losses / losses.sum(), self.smoothing
                    )
                    weights[own][feature] += weight
                    votes[own, X.indices[X.indptr[feature] : X.indptr[feature + 1]]] += weight
            members = []
            for view, vote, own_weights in zip(task.views, votes, weights, strict=True):
                # The log-odds are twice the vote.
                model = LinearModel(np.column_stack([-own_weights, own_weights]), np.zeros(2))
                members.append(Member(PRESENCE, view, model, np.outer(vote, [-1, 1])))
            taught = task.unlabelled[targets[task.unlabelled] != 0]
            yield Iteration(members, taught, (targets[taught] > 0).astype(np.int64))
            uses_pool = True

    def _importance(self, task: Task, targets: Floats) -> Floats:
        """A row of L counts 1. Each pseudo-class together counts `weight` times its class in L.

        Long documents nearly all hold some rule's word, and without this one class takes them all.
        """
        kinds = (targets[task.n_labelled :] + 1).astype(np.int64)  # negative, abstained, positive
        negative, positive = self.weight * np.bincount(task.labels)
        each = np.array([negative, 0, positive]) / np.maximum(np.bincount(kinds, minlength=3), 1)
        return np.concatenate([np.ones(task.n_labelled), each[kinds]])
