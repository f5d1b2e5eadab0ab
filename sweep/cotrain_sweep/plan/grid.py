"""The expansion of a [grid] block into methods and their readings, for one corpus."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, cycle, islice, product
from typing import Any, NamedTuple, TypeAlias

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.common.errors import InputError, located
from cotrain_core.common.values import WITHOUT_EMBEDDINGS
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods import axes, view_learners, view_rules
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.class_weights import with_class_numbers
from cotrain_core.methods.components import resolve
from cotrain_core.methods.method import Context, Method, Refusal, Views
from cotrain_core.splits.base import Split
from cotrain_sweep.spec import Grid

# The inner dict is an ordered set. The order of methods and readings is the order of the results.
ReadingsByMethod: TypeAlias = dict[Method, dict[Reading, None]]


class Expansion(NamedTuple):
    """The methods of a grid with their readings, and a sentence on each that cannot exist."""

    methods: ReadingsByMethod
    left_out: list[str]


def resolve_components(grid: Grid, folder: str) -> Grid:
    """Return the grid with each algorithm, split and learner as a `NamedComponent`.

    An entry of None, which asks for the default, stays. A user's modules are sought in `folder`.
    """
    resolved = dict(grid)
    for axis, kind in (("algorithm", Algorithm), ("split", Split)):
        with located(f"grid.{axis}"):
            resolved[axis] = [
                resolve(kind, entry, folder) if entry else entry for entry in grid[axis]
            ]
    with located("grid.learner"):
        resolved["learner"] = [
            view_learners.resolve_learner(entry, folder) if entry else entry
            for entry in grid["learner"]
        ]
    return resolved


def number_class_weights(grid: Grid, corpus: Corpus) -> Grid:
    """Return the grid with the class names in each `class_weight` replaced by their numbers."""
    numbered = dict(grid)
    for axis in ("algorithm", "learner"):
        numbered[axis] = [with_class_numbers(entry, corpus) for entry in grid[axis]]
    return numbered


def expand_grid(grid: Grid, context: Context, *, is_transductive: bool = False) -> Expansion:
    """Return the distinct methods of a grid whose components are resolved, with their readings."""
    choices: Grid = {"views": _choose_views(grid["views"], context.corpus)}
    # The order of the axes sets that of the fits: those that can share matrices come together.
    settings = [axis.name for axis in axes.SETTINGS if axis.check]
    for axis in ("learner", "doc_length", "split", "algorithm", *settings):
        choices[axis] = grid[axis]
    readings = [Reading(k, *pairs) for k, pairs in product(grid["k"], _combine_thresholds(grid))]

    methods: ReadingsByMethod = {}
    left_out: dict[str, None] = {}  # an ordered set
    for values in product(*choices.values()):
        for method in context.methods(dict(zip(choices, values, strict=True))):
            refusal = context.refusal(method)
            if is_transductive and _sees_labels_of_u(method.algorithm.component):
                refusal = Refusal("algorithm", "it learns true labels of U, which is the test set")
            if refusal:
                left_out[_explain_refusal(method, context.corpus, *refusal)] = None
            elif method not in methods:
                methods[method] = {restrict_reading(reading, method): None for reading in readings}
    return Expansion(methods, list(left_out))


def count_thresholds(grid: Grid) -> int:
    """Return the number of readings that a grid has for each k."""
    lengths = [len(grid[axis]) for axis in axes.THRESHOLD_AXES]
    return max(lengths) if grid["thresholds"] == "zip" else math.prod(lengths)


def _combine_thresholds(grid: Grid) -> Iterator[tuple[Any, ...]]:
    """Return the grid's combinations of thresholds, each with a pair or None for every scale."""
    lists = [grid[axis] for axis in axes.THRESHOLD_AXES]
    if grid["thresholds"] == "zip":
        return islice(zip(*map(cycle, lists), strict=True), count_thresholds(grid))
    return product(*lists)


def has_rounds(method: Method) -> bool:
    """Return True if the method's algorithm has the axis k, which the supervised ones lack."""
    return "k" in method.algorithm.component.axes


def restrict_reading(reading: Reading, method: Method) -> Reading:
    """Return the reading with None on each axis that makes no difference to the method."""
    if not has_rounds(method):
        return Reading()
    gives_margins = [learner.margins for learner in method.learners]
    return reading._replace(
        alpha=None if all(gives_margins) else reading.alpha,
        margin_alpha=reading.margin_alpha if any(gives_margins) else None,
    )


def _sees_labels_of_u(algorithm: Algorithm) -> bool:
    return algorithm.is_ceiling or algorithm.asks_oracle


def _choose_views(entries: Sequence[Any], corpus: Corpus) -> list[Views]:
    """Return the sets of views that the axis `views` asks for. None stands for all views."""
    all_views = corpus.views_in(None)
    # One grid serves all data sets. On a corpus with no choice to make, a list of several names is
    # taken to be meant for another corpus.
    has_choice = len(all_views) > 2 or bool(corpus.features.embeddings)
    choices: list[tuple[int, ...]] = []
    for names in entries:
        if names is None:  # the default: every pair
            choices += combinations(all_views, 2) if len(all_views) > 2 else [all_views]
        elif names == WITHOUT_EMBEDDINGS:
            _check_is_no_view(names, corpus)
            choices.append(view_rules.views_without_embeddings(corpus))
        elif names == "all" or (len(names) > 1 and not has_choice):
            choices.append(all_views)
        else:
            numbers = [view_learners.view_number(name, corpus, "views") for name in names]
            choices.append(tuple(numbers))
    return [None if views == all_views else views for views in dict.fromkeys(choices)]


def _check_is_no_view(word: str, corpus: Corpus) -> None:
    if word in (name.strip().casefold() for name in corpus.view_names):
        raise InputError(
            f'grid.views = "{word}" is ambiguous, since "{corpus.name}" has a view of that name. '
            f'For that view write [["{word}"]], and otherwise list the views that you want.'
        )


def _explain_refusal(method: Method, corpus: Corpus, axis: str, reason: str) -> str:
    views = f" ({corpus.views_label(method.views)})" if method.views else ""
    return f'grid.{axis} = "{method.point[axis].name}" on "{corpus.name}"{views}: {reason}'
