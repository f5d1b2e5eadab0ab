"""Co-Forest (Li and Zhou 2007): each member of a bagged ensemble learns from all the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.committee import Vote, ballots
from cotrain_core.algorithms.relatives.sampling import bootstrap, sample, subspace
from cotrain_core.arrays import Bools, Ints
from cotrain_core.component import check_count, check_range
from cotrain_core.features.task import Task
from cotrain_core.scores import predicted


def out_of_bag_error(votes: Ints, unseen: Bools, labels: Ints, n_classes: int) -> float:
    """On L, with each row judged by the members whose bag lacks it."""
    support = ballots(votes, unseen, n_classes)
    judged = support.any(axis=1)
    return float(np.mean(support.argmax(axis=1)[judged] != labels[judged])) if judged.any() else 0.5


@dataclass(frozen=True)
class CoForest(Algorithm):
    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    members: int = 6
    threshold: float = 0.75  # the share of the other members that must agree
    features: float = 0.5  # the share that each member sees; a random tree needs 1

    def __post_init__(self) -> None:
        check_count("members", self.members, 3, 50)
        check_range("threshold", self.threshold, 0, 0.999)
        check_range("features", self.features, 1e-6, 1)

    def iterate(self, task: Task) -> Iterator[Iteration]:
        everyone = range(self.members)
        views = [subspace(task, own, self.features) for own in everyone]
        bags = [bootstrap(task, own) for own in everyone]
        unseen = np.array([~np.isin(task.labelled, bag) for bag in bags])
        members = [task.train(views[n], bags[n], task.labels[bags[n]], member=n) for n in everyone]
        taught = [(task.labelled[:0], task.labels[:0])] * self.members
        errors, masses = [0.5] * self.members, [float(task.n_labelled)] * self.members
        for number in count():
            yield Iteration.each_taught(task, members, taught, Vote(np.ones(self.members)))
            votes = np.array([predicted(m.scores) for m in members])
            before = members
            members = list(members)
            for own in everyone:
                others = np.arange(self.members) != own
                error = out_of_bag_error(
                    votes[others, : task.n_labelled], unseen[others], task.labels, task.n_classes
                )
                if error >= errors[own]:
                    continue
                noise_allowed = errors[own] * masses[own]
                rows = sample(
                    task,
                    f"round {number} member {own}",
                    task.unlabelled,
                    noise_allowed / error if error else np.inf,
                )
                shares = ballots(votes[:, rows], others, task.n_classes) / others.sum()
                agreed = shares.max(axis=1) > self.threshold
                rows = rows[agreed]
                labels = shares.argmax(axis=1)[agreed]
                weights = shares.max(axis=1)[agreed]
                if masses[own] < weights.sum() and error * weights.sum() < noise_allowed:
                    errors[own], masses[own], taught[own] = error, weights.sum(), (rows, labels)
                    bag = bags[own]  # kept, so that the rows outside it stay unseen
                    training = np.append(bag, rows), np.append(task.labels[bag], labels)
                    weights = np.append(np.ones(len(bag)), weights)
                    members[own] = task.train(views[own], *training, weights=weights, member=own)
            if members == before:
                return
