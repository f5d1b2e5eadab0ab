"""Expands a grid block into methods and readings for one corpus, with their paired baselines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.component import DataFacts
from cotrain_core.learners.base import Learner
from cotrain_core.splits.base import Split
from cotrain_sweep import recipe
from cotrain_sweep.components import Named, resolve
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.data.labels import identity
from cotrain_sweep.errors import InputError, located, suggestion
from cotrain_sweep.settings import Method
from cotrain_sweep.spec import Grid
from cotrain_sweep.store.schema import Reading

Methods: TypeAlias = dict[Method, dict[Reading, None]]  # the inner one is an ordered set
KINDS: dict[str, type] = {"algorithm": Algorithm, "learner": Learner, "split": Split}
# An axis that an algorithm ignores has this value in its baselines.
UNUSED_AS = {"quota": "equal", "pool": None, "select": "confident"}
OPTIONAL_AXES = ("split", "m", "quota", "pool", "select")


def resolve_components(grid: Grid, folder: str) -> Grid:
    """The grid, with a `Named` in place of each name or table."""
    named = {}
    for axis, kind in KINDS.items():
        with located(f"grid.{axis}"):
            named[axis] = [entry and resolve(kind, entry, folder) for entry in getattr(grid, axis)]
    return grid.model_copy(update=named)


def data_facts(corpus: Corpus, views: tuple[int, ...] | None, has_hidden_labels: bool) -> DataFacts:
    used = list(views or range(len(corpus.view_names)))
    return DataFacts(
        n_classes=len(corpus.classes),
        n_views=len(used),
        n_features=int(np.diff(corpus.features.bounds)[used].sum()),
        has_negatives=any(map(corpus.features.view_has_negatives, used)),
        has_hidden_labels=has_hidden_labels,
    )


def refusal(method: Method, facts: DataFacts) -> tuple[str, str] | None:
    """The axis whose component cannot take such data, and why."""
    for axis in KINDS:
        named: Named[Any] | None = getattr(method, axis)
        if named and (reason := named.component.refusal(facts)):
            return axis, reason
    algorithm, first = method.algorithm.component, method.learner.component
    reasons = [
        algorithm.learner_refusal(first),
        *(own.refusal(facts) for own in algorithm.learners(first)),
    ]
    return next((("algorithm", reason) for reason in reasons if reason), None)


@dataclass
class Expansion:
    grid: Grid
    corpus: Corpus
    has_hidden_labels: bool
    baselines: bool
    methods: Methods = field(default_factory=dict)
    left_out: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        named = cache(partial(resolve, Algorithm))
        self._facts = {
            views: data_facts(self.corpus, views, self.has_hidden_labels)
            for views in self._view_choices()
        }
        for point in self._points():
            algorithm = point["algorithm"].component
            if not self._add(point, asked_for=True) or not self.baselines:
                continue
            usual = {axis: value for axis, value in UNUSED_AS.items() if axis not in algorithm.axes}
            for name in ("supervised", "all-labels", *algorithm.baselines):
                needed = named(name).component.axes & {"split", "m"}
                if "k" in algorithm.axes and needed <= algorithm.axes:
                    changed = {"algorithm": named(name), "m": self._n_pickers(point) * point["m"]}
                    self._add(point | usual | changed, asked_for=False)

    def _n_pickers(self, point: dict[str, Any]) -> int:
        """A baseline's classifier picks alone, so it needs so many times the m for as many rows."""
        algorithm = point["algorithm"].component
        if algorithm.asks_oracle:
            return 1
        is_natural = "split" in algorithm.axes and point["split"].name == "natural"
        return self._facts[point["views"]].n_views if is_natural else 2

    def _view_choices(self) -> Iterator[tuple[int, ...] | None]:
        """Of more than two views, every pair unless the grid says otherwise."""
        names = list(map(identity, self.corpus.view_names))
        for chosen in self.grid.views:
            if len(names) <= 2 or chosen == "all":
                yield None
            elif chosen is None:
                yield from combinations(range(len(names)), 2)
            else:
                for name in set(map(identity, chosen)) - set(names):
                    raise InputError(
                        f'grid.views: "{self.corpus.name}" has no view "{name}". {suggestion(name, names)}'
                    )
                views = tuple(names.index(identity(name)) for name in chosen)
                yield None if views == tuple(range(len(names))) else views

    def _points(self) -> Iterator[dict[str, Any]]:
        defaults = {
            "split": resolve(Split, recipe.default_split(self.corpus)),
            "doc_length": recipe.default_doc_length(self.corpus),
        }
        axes = ("learner", "doc_length", "split", "algorithm", "m", "quota", "pool", "select")
        choices = {"views": list(self._facts)} | {
            axis: [value or defaults.get(axis) for value in getattr(self.grid, axis)]
            for axis in axes
        }
        return (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))

    def _add(self, point: dict[str, Any], *, asked_for: bool) -> bool:
        algorithm = point["algorithm"].component
        learners = algorithm.learners(point["learner"].component)
        ignored = {axis for axis in OPTIONAL_AXES if axis not in algorithm.axes}
        if not any(learner.uses_doc_length for learner in learners):
            ignored.add("doc_length")
        axes: dict[str, Any] = point | dict.fromkeys(ignored)
        method = Method(**axes)
        if refused := refusal(method, self._facts[method.views]):
            axis, reason = refused
            which = f" ({self.corpus.views_label(method.views)})" if method.views else ""
            if asked_for:
                what = f'grid.{axis} = "{getattr(method, axis).name}"'
                self.left_out[f'{what} on "{self.corpus.name}"{which}: {reason}'] = None
            return False
        readings = self._readings(algorithm, {learner.margins for learner in learners})
        self.methods.setdefault(method, {}).update(dict.fromkeys(readings))
        return True

    def _readings(self, algorithm: Algorithm, margins: set[bool]) -> Iterator[Reading]:
        if "k" not in algorithm.axes:
            return iter([Reading()])
        alpha = self.grid.alpha if False in margins else [None]
        margin_alpha = self.grid.margin_alpha if True in margins else [None]
        return map(
            Reading._make, product(self.grid.k, alpha, margin_alpha, self.grid.quantile_alpha)
        )
