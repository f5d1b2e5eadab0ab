"""The baselines of a run. The store keeps these pairings, so that no analysis has to guess them.

A baseline is the run's own method with another algorithm. Its role is the name of that algorithm.
If the baseline has only one of the run's views or learners, the role names that after a colon.
An algorithm that brings its own learner is also its own baseline, on an empty U.
A run with votes also has the `VOTE_BASELINES`.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods.axes import VOTE_BASELINES, WITHOUT_UNLABELLED, Reading
from cotrain_core.methods.components import resolve, without_unlabelled
from cotrain_core.methods.method import Context, Method, built_in
from cotrain_core.methods.view_learners import assign_learners, is_by_view
from cotrain_core.quotas import PickSettings
from cotrain_sweep.plan.fits import Pairing, has_varying_quotas
from cotrain_sweep.plan.grid import has_rounds, restrict_reading
from cotrain_sweep.plan.partitions import Sizes
from cotrain_sweep.plan.picks import USUAL_N_VIEWS, count_views

Point: TypeAlias = dict[str, Any]  # a value for each axis of a method

SUPERVISED_BASELINES = ("supervised", "all-labels", "supervised-with-validation")


def find_pairings(
    method: Method, reading: Reading, context: Context, sizes: Sizes
) -> Iterator[Pairing]:
    """Yield a pairing for each baseline of the run (`method`, `reading`) that `context` allows."""
    algorithm = method.algorithm.component
    names = (*SUPERVISED_BASELINES, *algorithm.baselines) if has_rounds(method) else ("supervised",)
    for name in names:
        baseline_algorithm = built_in(Algorithm, name)
        baseline_axes = baseline_algorithm.component.axes
        if any(axis in baseline_axes and axis not in algorithm.axes for axis in ("split", "m")):
            continue  # the run has no value to hand to the baseline

        point = method.point | {"algorithm": baseline_algorithm}
        n_views = None
        if "m" in baseline_axes:
            n_views = count_views(method, context)
            point |= _match_picks(method, n_views or USUAL_N_VIEWS, reading.k or 0, sizes)

        list_roles = _roles_by_view if is_by_view(method.learner) else _roles_with_one_learner
        for role, role_point in list_roles(name, point, method, context.corpus):
            for baseline in context.allowed_methods(role_point):
                if baseline != method:
                    baseline_reading = restrict_reading(reading, baseline)
                    yield Pairing(reading, role, baseline, baseline_reading, n_views)

    if _has_baseline_on_empty_u(method, context):
        yield Pairing(reading, WITHOUT_UNLABELLED, _on_empty_u(method), reading)
    if set(context.corpus.views_in(method.views)) & set(context.corpus.features.votes):
        yield from _vote_pairings(method, reading, context)


def _has_baseline_on_empty_u(method: Method, context: Context) -> bool:
    """Return False also with no labels: no row would be left, and the votes alone stand in for it."""
    return method.algorithm.component.brings_learner and has_rounds(method) and context.has_labels


def _on_empty_u(method: Method) -> Method:
    return replace(method, algorithm=without_unlabelled(method.algorithm))


def _vote_pairings(method: Method, reading: Reading, context: Context) -> Iterator[Pairing]:
    """Yield the further baselines of a run with votes."""
    for name in VOTE_BASELINES:
        point = method.point | {"algorithm": built_in(Algorithm, name)}
        if name == "votes-alone":
            point["learner"] = None  # It trains none, so one run serves all learners.
        for baseline in context.allowed_methods(point):
            if baseline != method:
                yield Pairing(reading, name, baseline, Reading())

    # An algorithm that has no quotas to match is its own control, with its exchange switched off.
    named, algorithm = method.algorithm, method.algorithm.component
    if getattr(algorithm, "exchange", None) is True and "no-exchange" not in algorithm.baselines:
        entry = {"name": named.name, **json.loads(named.given), "exchange": False}
        control = replace(method, algorithm=resolve(Algorithm, entry, named.folder))
        yield Pairing(reading, "no-exchange", control, reading)
        if _has_baseline_on_empty_u(control, context):  # The control's gain is measured from it.
            role = f"no-exchange:{WITHOUT_UNLABELLED}"
            yield Pairing(reading, role, _on_empty_u(control), reading)


def _roles_with_one_learner(
    name: str, point: Point, method: Method, corpus: Corpus
) -> Iterator[tuple[str, Point]]:
    """Yield the roles of the baseline `name`, for a method whose views share one learner."""
    yield name, point
    views = corpus.views_in(method.views)
    for parameter in method.algorithm.component.paired_learners:
        # It is named for each view, since a view of votes would otherwise keep its own learner.
        by_view = dict.fromkeys(corpus.view_names, method.algorithm.learners[parameter])
        learner = assign_learners(by_view, corpus, views)
        yield f"{name}:{parameter}-learner", point | {"learner": learner}
    if name == "supervised" and has_rounds(method) and len(views) > 1:
        for view in sorted(set(views) & set(corpus.features.embeddings)):
            yield f"{name}:{corpus.view_names[view]}", point | {"views": (view,)}


def _roles_by_view(
    name: str, point: Point, method: Method, corpus: Corpus
) -> Iterator[tuple[str, Point]]:
    """Yield the roles of the baseline `name`, for a method with a learner for each view."""
    if name != "self-training":  # it takes only one learner
        yield name, point
    # A gain over a weak mixture of views means little, so each view is also a baseline by itself.
    if name in ("supervised", "self-training") and has_rounds(method):
        for view in corpus.views_in(method.views):
            yield f"{name}:{corpus.view_names[view]}", point | {"views": (view,)}


def _match_picks(method: Method, n_views: int, k: int, sizes: Sizes) -> Point:
    """Return the settings at which one classifier picks as all of the run's do together.

    Both must take as many rows of each class in k rounds. A multiple of m usually achieves that.
    Where it does not, the baseline takes the run's own quotas once for each of the run's pickers.
    """
    run_picks = PickSettings(
        method.point["m"], method.point["quota"] or "equal", method.point["pool"]
    )
    multiplied, exact = run_picks.for_baseline(*method.algorithm.component.pickers(n_views))
    # With no labels, proportional quotas follow the votes, which the plan does not count.
    follows_votes = run_picks.quota == "proportional" and not sizes.labelled
    has_fixed_quotas = not (follows_votes or has_varying_quotas(method, sizes))
    class_sizes = tuple(sizes.by_class.labelled)
    if has_fixed_quotas and _pick_alike(multiplied, exact, class_sizes, sizes.unlabelled, k):
        return {"m": multiplied.m}
    return exact._asdict() if exact.pickers > 1 else {}


@lru_cache(maxsize=4096)  # Most corpora of a large plan ask the same.
def _pick_alike(
    first: PickSettings, second: PickSettings, labelled: tuple[int, ...], n_unlabelled: int, k: int
) -> bool:
    """Return True if both take as many rows of each class in k rounds, given L's class sizes."""
    arguments = np.array(labelled), n_unlabelled, k
    return first.rows_picked(*arguments) == second.rows_picked(*arguments)
