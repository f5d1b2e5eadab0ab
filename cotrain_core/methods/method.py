"""A method: an algorithm with its learner, split and settings. And the methods that a corpus allows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.component import DataFacts
from cotrain_core.features.corpus import Corpus
from cotrain_core.learners.base import Learner
from cotrain_core.methods import axes, defaults, view_learners
from cotrain_core.methods.components import Named, resolve
from cotrain_core.methods.view_learners import is_by_view
from cotrain_core.splits.base import Split


@dataclass(frozen=True)
class Method:
    """What is done with a partition."""

    algorithm: Named[Algorithm]
    learner: Named[Learner]  # or one for each view, as its `learners`
    split: Named[Split] | None
    views: tuple[int, ...] | None  # those of the corpus that it uses, if not all
    input_form: str | None
    settings: tuple[tuple[str, Any], ...]  # those of `axes.SETTINGS` that it uses

    @cached_property
    def point(self) -> dict[str, Any]:
        """Every axis of a method. One that it ignores is None."""
        settings = dict(self.settings)
        return {a.name: getattr(self, a.name, settings.get(a.name)) for a in axes.METHOD}

    @cached_property
    def identity(self) -> str:
        return axes.identity(self.point)

    @property
    def learners(self) -> list[Learner]:
        """Every one that it trains."""
        return learners_of(self.algorithm, self.learner)


def first_learners(learner: Named[Learner]) -> list[Learner]:
    """The one on the `learner` axis, or that of each view."""
    return [
        own.component for own in (learner.learners.values() if is_by_view(learner) else [learner])
    ]


def learners_of(algorithm: Named[Algorithm], learner: Named[Learner]) -> list[Learner]:
    return [own for first in first_learners(learner) for own in algorithm.component.learners(first)]


Views: TypeAlias = tuple[int, ...] | None
built_in = cache(resolve)
MOST_REMEMBERED = 20_000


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
        learner = view_learners.learner_for(point["learner"], corpus, views)
        if view_learners.is_by_view(learner) and not (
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
        features.all_dense
        or bool(features.embeddings)
        or is_alone
        or view_learners.is_by_view(learner)
    )
