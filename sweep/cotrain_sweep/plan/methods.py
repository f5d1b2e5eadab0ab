"""Expands a grid block into methods and their readings, for one corpus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.component import DataFacts
from cotrain_core.splits.base import Split
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.errors import located
from cotrain_sweep.plan import by_view, defaults
from cotrain_sweep.plan.fits import Method, first_learners, learners_of
from cotrain_sweep.spec import axes
from cotrain_sweep.spec.axes import Reading
from cotrain_sweep.spec.components import Named, resolve
from cotrain_sweep.spec.reading import Grid

Methods: TypeAlias = dict[Method, dict[Reading, None]]  # the inner one is an ordered set
Views: TypeAlias = tuple[int, ...] | None
built_in = cache(resolve)
MOST_REMEMBERED = 20_000


def resolve_components(grid: Grid, folder: str) -> Grid:
    """The grid, with a `Named` in place of each name or table."""
    named = {}
    for axis, kind in (("algorithm", Algorithm), ("split", Split)):
        with located(f"grid.{axis}"):
            named[axis] = [entry and resolve(kind, entry, folder) for entry in grid[axis]]
    with located("grid.learner"):
        learners = [entry and by_view.resolve_learner(entry, folder) for entry in grid["learner"]]
    return {**grid, **named, "learner": learners}


@dataclass(frozen=True)
class Context:
    """A corpus, and what its partitions hold: all that decides which methods can exist."""

    corpus: Corpus
    has_hidden_labels: bool
    has_validation: bool = False
    # A large grid asks the same of it many times.
    _facts: dict[Views, DataFacts] = field(default_factory=dict, compare=False)
    _refusals: dict[object, tuple[str, str] | None] = field(default_factory=dict, compare=False)
    _allowed: dict[object, list[Method]] = field(default_factory=dict, compare=False)

    def facts(self, views: Views) -> DataFacts:
        if views not in self._facts:
            self._facts[views] = self._facts_of(views)
        return self._facts[views]

    def _facts_of(self, views: Views) -> DataFacts:
        used, features = list(self.corpus.views_in(views)), self.corpus.features
        return DataFacts(
            n_classes=len(self.corpus.classes),
            n_views=len(used),
            n_features=int(np.diff(features.bounds)[used].sum()),
            has_negatives=any(features.negatives[view] for view in used),
            has_hidden_labels=self.has_hidden_labels,
            has_validation=self.has_validation,
            n_embeddings=len({*used} & {*features.embeddings}),
        )

    def methods(self, point: Mapping[str, Any]) -> list[Method]:
        """The method at a point of the grid; for one learner's algorithm, one on each view if
        the views have learners of their own."""
        corpus, algorithm = self.corpus, point["algorithm"].component
        views = corpus.views_in(point["views"])
        learner = by_view.learner_for(point["learner"], corpus, views)
        if by_view.is_by_view(learner) and not (
            "split" in algorithm.axes or algorithm.combines_views
        ):
            return [
                self._method({**point, "views": (view,)}, own)
                for view, own in zip(views, learner.learners.values(), strict=True)
            ]
        return [self._method(point, learner)]

    def _method(self, point: Mapping[str, Any], learner: Named[Any]) -> Method:
        corpus, algorithm, split = self.corpus, point["algorithm"].component, None
        learners, views = learners_of(point["algorithm"], learner), corpus.views_in(point["views"])
        kinds = set(map(corpus.features.kind_of, views))
        case, settings = axes.Case(learners, kinds, corpus.is_text, point), []
        for axis in axes.SETTINGS:
            value = axis.default if point.get(axis.name) is None else point[axis.name]
            if axis.settle:
                value = axis.settle(value, case)
            elif (axis.name if axis.check else "m") not in algorithm.axes:
                value = None
            if value is not None:
                settings.append((axis.name, value))
        if "split" in algorithm.axes:
            split = point["split"] or built_in(Split, defaults.split_for(len(views)))
        is_dense = (
            hands_arrays(corpus, point["views"], learner)
            and kinds != {"sparse"}
            and any(getattr(own, "takes_either_form", False) for own in learners)
        )
        form = "dense" if is_dense else None
        return Method(point["algorithm"], learner, split, point["views"], form, tuple(settings))

    def refusal(self, method: Method) -> tuple[str, str] | None:
        """The axis whose component cannot take such data, and why."""
        if (
            key := (method.algorithm, method.learner, method.split, method.views)
        ) not in self._refusals:
            self._refusals[key] = next(
                ((axis, why) for axis, why in self._objections(method) if why), None
            )
        return self._refusals[key]

    def allowed_methods(self, point: Mapping[str, Any]) -> list[Method]:
        """Return `methods(point)`, without those that are refused."""
        if (key := tuple(point.items())) not in self._allowed:
            if len(self._allowed) > MOST_REMEMBERED:
                self._allowed.clear()
            self._allowed[key] = [
                method for method in self.methods(point) if not self.refusal(method)
            ]
        return self._allowed[key]

    def _objections(self, method: Method) -> Iterator[tuple[str, str | None]]:
        algorithm, facts = method.algorithm.component, self.facts(method.views)
        firsts, seen = first_learners(method.learner), [facts]
        yield "algorithm", algorithm.refusal(facts)
        if len(firsts) > 1:
            seen = [self.facts((view,)) for view in self.corpus.views_in(method.views)]
            if method.split and method.split.name != "natural":
                yield (
                    "split",
                    "its views have different learners, so their features cannot be mixed",
                )
        for first, own in zip(firsts, seen, strict=True):
            yield "learner", first.refusal(own)
            yield "split", method.split.component.refusal(facts) if method.split else None
            yield "algorithm", algorithm.learner_refusal(first)
            yield from (("algorithm", other.refusal(own)) for other in algorithm.learners(first))


def hands_arrays(corpus: Corpus, views: Views, learner: Named[Any]) -> bool:
    """One learner for counts and measurements together gets them in one form: sparse."""
    features = corpus.features
    is_alone = len(corpus.views_in(views)) == 1
    return (
        features.all_dense or bool(features.embeddings) or is_alone or by_view.is_by_view(learner)
    )


def reading_of(method: Method, reading: Reading) -> Reading:
    """Without the axes that this method has no use for."""
    if "k" not in method.algorithm.component.axes:
        return Reading()
    margins = {learner.margins for learner in method.learners}
    return reading._replace(
        alpha=reading.alpha if False in margins else None,
        margin_alpha=reading.margin_alpha if True in margins else None,
    )


@dataclass
class Expansion:
    grid: Grid
    context: Context
    methods: Methods = field(default_factory=dict)
    left_out: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        corpus = self.context.corpus
        order = ("learner", "doc_length", "split", "algorithm")
        choices = {"views": _view_choices(self.grid["views"], corpus)} | {
            name: self.grid[name]
            for name in (*order, *(axis.name for axis in axes.SETTINGS if axis.check))
        }
        readings = list(map(Reading._make, product(*(self.grid[name] for name in Reading._fields))))
        for values in product(*choices.values()):
            for method in self.context.methods(dict(zip(choices, values, strict=True))):
                if refused := self.context.refusal(method):
                    axis, reason = refused
                    which = f" ({corpus.views_label(method.views)})" if method.views else ""
                    what = f'grid.{axis} = "{method.point[axis].name}"'
                    self.left_out[f'{what} on "{corpus.name}"{which}: {reason}'] = None
                elif method not in self.methods:
                    self.methods[method] = {reading_of(method, own): None for own in readings}


def _view_choices(asked: Sequence[Any], corpus: Corpus) -> list[Views]:
    """Of more than two views, every pair unless the grid says otherwise."""
    everything = corpus.views_in(None)
    choices: list[tuple[int, ...]] = []
    for names in asked:
        is_ignored = (
            len(everything) <= 2 and not corpus.features.embeddings
        )  # meant for another corpus
        if names == "all" or (
            len(everything) <= 2 if names is None else is_ignored and len(names) > 1
        ):
            choices.append(everything)
        elif names is None:
            choices += combinations(everything, 2)
        else:
            choices.append(tuple(by_view.view_number(name, corpus, "views") for name in names))
    return [None if views == everything else views for views in dict.fromkeys(choices)]
