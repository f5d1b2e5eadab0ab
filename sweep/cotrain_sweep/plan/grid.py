"""Expands a grid block into methods and their readings, for one corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any, TypeAlias

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.common.errors import located
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods import axes, view_learners
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.components import resolve
from cotrain_core.methods.method import Context, Method, Views
from cotrain_core.splits.base import Split
from cotrain_sweep.spec import Grid

Methods: TypeAlias = dict[Method, dict[Reading, None]]  # the inner one is an ordered set


def resolve_components(grid: Grid, folder: str) -> Grid:
    """The grid, with a `Named` in place of each name or table."""
    named = {}
    for axis, kind in (("algorithm", Algorithm), ("split", Split)):
        with located(f"grid.{axis}"):
            named[axis] = [entry and resolve(kind, entry, folder) for entry in grid[axis]]
    with located("grid.learner"):
        learners = [
            entry and view_learners.resolve_learner(entry, folder) for entry in grid["learner"]
        ]
    return {**grid, **named, "learner": learners}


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
            choices.append(
                tuple(view_learners.view_number(name, corpus, "views") for name in names)
            )
    return [None if views == everything else views for views in dict.fromkeys(choices)]
