"""Label spreading (Zhou et al. 2004): labels flow along the edges of a neighbour graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.neighbours import Graph
from cotrain_core.arrays import UNLABELLED, Floats, Ints, Matrix
from cotrain_core.component import check_count, check_range
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner, Model
from cotrain_core.learners.rows import unit_length
from cotrain_core.scores import predicted

TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Spread(Model):
    graph: Graph
    shares: Floats  # [row of the graph, class]
    prior: Floats  # it decides where no label has arrived

    def scores(self, X: Matrix) -> Floats:
        return np.log(_as_shares(self.graph.edges_of(X) @ self.shares, self.prior))


def _as_shares(mass: Floats, prior: Floats) -> Floats:
    mass = mass + 1e-12 * prior
    shares: Floats = mass / mass.sum(axis=1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Spreading(Learner):
    """Unlike other learners, it also takes rows without a label."""

    uses_directions: ClassVar[bool] = True
    neighbours: int
    flow: float

    def prepare(self, X: Matrix) -> Matrix:
        return unit_length(X)

    def train(
        self, X: Matrix, y: Ints, n_classes: int, seed: int, weights: Floats | None
    ) -> Spread:
        graph, given = Graph(X, self.neighbours), np.equal.outer(y, range(n_classes)) * 1.0
        mass = arriving = given
        for _ in range(int(np.log(TOLERANCE) / np.log(self.flow)) + 1):
            arriving = self.flow * (graph.normalised @ arriving)
            mass = mass + arriving
        prior = given.sum(axis=0) / given.sum()
        return Spread(graph, _as_shares(mass, prior), prior)


@dataclass(frozen=True)
class LabelSpreading(Algorithm):
    """Iteration 0 has a graph of L, and iteration 1 one of L and U. The learner is its baseline's."""

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    neighbours: int = 10
    flow: float = 0.8  # how much of a row's label comes from its neighbours

    def __post_init__(self) -> None:
        check_count("neighbours", self.neighbours, 1, 200)
        check_range("flow", self.flow, 0.001, 0.999)

    @cached_property
    def _spreading(self) -> Spreading:
        return Spreading(self.neighbours, self.flow)

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, self._spreading

    def iterate(self, task: Task) -> Iterator[Iteration]:
        learner = self._spreading
        yield Iteration([task.train(task.whole, task.labelled, task.labels, learner)])
        if task.n_unlabelled:
            labels = np.append(task.labels, np.full(task.n_unlabelled, UNLABELLED))
            model = learner.train(task.matrix(task.whole, learner), labels, task.n_classes, 0, None)
            member = Member(learner, task.whole, model, np.log(model.shares))
            yield Iteration([member], task.unlabelled, predicted(member.scores[task.unlabelled]))
