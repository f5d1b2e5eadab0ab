"""Ridge on all views, with its scores smoothed over a neighbour graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from cotrain_core.algorithms.base import Algorithm, Iteration
from cotrain_core.algorithms.calibration import share_matching
from cotrain_core.algorithms.committee import spread
from cotrain_core.algorithms.neighbours import Graph
from cotrain_core.arrays import Floats, Matrix
from cotrain_core.component import check_count, check_range
from cotrain_core.features.task import Member, Task
from cotrain_core.learners.base import Learner, LinearModel, Model
from cotrain_core.learners.ridge import Ridge

RIDGE = Ridge()


@dataclass(frozen=True, eq=False)
class Smoothed(Model):
    """A row's own scores, and those that its neighbours had before the last step."""

    own: LinearModel
    graph: Graph
    passed_on: Floats

    def scores(self, X: Matrix) -> Floats:
        scores: Floats = self.own.scores(X) + self.graph.normalised_edges_of(X) @ self.passed_on
        return scores


@dataclass(frozen=True)
class SmoothedRidge(Algorithm):
    """Iteration 0 is the ridge, and iteration 1 the smoothed one. The learner is its baseline's."""

    axes: ClassVar[frozenset[str]] = frozenset({"k"})
    baselines: ClassVar[tuple[str, ...]] = ()
    combines_views: ClassVar[bool] = True
    neighbours: int = 10
    flow: float = 0.8  # the weight of the neighbours' scores, against 1 for a row's own
    steps: int = 4
    match_shares: bool = True  # which takes L for a random sample

    def __post_init__(self) -> None:
        check_count("neighbours", self.neighbours, 1, 200)
        check_range("flow", self.flow, 0, 1)
        check_count("steps", self.steps, 1, 1000)

    def learners(self, first: Learner) -> tuple[Learner, ...]:
        return first, RIDGE

    def iterate(self, task: Task) -> Iterator[Iteration]:
        start = task.train(task.whole, task.labelled, task.labels, RIDGE)
        yield Iteration([start])
        if task.n_unlabelled < 2:
            return
        assert isinstance(start.model, LinearModel)
        # Centred first: a class's mean score would be smoothed into a bonus for well-joined rows.
        middle, scale = (
            start.scores[task.unlabelled].mean(axis=0),
            spread(start.scores, task.unlabelled) or 1.0,
        )
        graph = Graph(task.matrix(task.whole, RIDGE), self.neighbours)
        smoothed = own = (start.scores - middle) / scale
        for _ in range(self.steps):
            passed_on = self.flow * smoothed
            smoothed = own + graph.normalised @ passed_on
        shift = share_matching(smoothed, task) if self.match_shares else 0.0
        linear = LinearModel(
            start.model.weights / scale, (start.model.bias - middle) / scale + shift
        )
        yield Iteration(
            [Member(RIDGE, task.whole, Smoothed(linear, graph, passed_on), smoothed + shift)]
        )
