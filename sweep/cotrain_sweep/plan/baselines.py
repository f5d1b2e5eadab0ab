"""Which baselines belong to a run. The store keeps these pairings, so no analysis has to guess."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.method import Context, Method, built_in
from cotrain_core.methods.view_learners import is_by_view
from cotrain_core.quotas import Picks
from cotrain_sweep.plan.fits import Pairing, has_varying_quotas
from cotrain_sweep.plan.grid import reading_of
from cotrain_sweep.plan.partitions import Sizes

WITHOUT_ROUNDS = ("supervised", "all-labels", "supervised-with-validation")


def pairings(method: Method, reading: Reading, context: Context, sizes: Sizes) -> Iterator[Pairing]:
    """A role is the baseline's algorithm; after a colon, the view or the learner that it has alone."""
    algorithm = method.algorithm.component
    names = (*WITHOUT_ROUNDS, *algorithm.baselines) if "k" in algorithm.axes else ("supervised",)
    for name in names:
        baseline = built_in(Algorithm, name)
        if not baseline.component.axes & {"split", "m"} <= algorithm.axes:
            continue
        point, n_views = method.point | {"algorithm": baseline}, None
        if "m" in baseline.component.axes:
            facts = context.facts(method.views)
            n_views = method.split.component.n_views(facts) if method.split else None
            point |= _picking(method, algorithm.pickers(n_views or 2), reading.k or 0, sizes)
        for role, own in _roles(name, point, method, context):
            for found in context.allowed_methods(own):
                if found != method:
                    yield Pairing(reading, role, found, reading_of(found, reading), n_views)


def _roles(
    name: str, point: dict[str, Any], method: Method, context: Context
) -> Iterator[tuple[str, dict[str, Any]]]:
    if not is_by_view(method.learner):
        yield name, point
        for key in method.algorithm.component.paired_learners:
            yield f"{name}:{key}-learner", point | {"learner": method.algorithm.learners[key]}
        views = context.corpus.views_in(method.views)
        if name == "supervised" and "k" in method.algorithm.component.axes and len(views) > 1:
            for view in sorted({*views} & {*context.corpus.features.embeddings}):
                yield f"{name}:{context.corpus.view_names[view]}", point | {"views": (view,)}
        return
    if name != "self-training":  # which takes one learner
        yield name, point
    # A gain over a weak mixture of views means little.
    if name in ("supervised", "self-training") and "k" in method.algorithm.component.axes:
        views = context.corpus.views_in(method.views)
        for view, (label, learner) in zip(views, method.learner.learners.items(), strict=True):
            yield f"{name}:{label}", point | {"views": (view,), "learner": learner}


def _picking(method: Method, pickers: tuple[int, int], k: int, sizes: Sizes) -> dict[str, Any]:
    """The axes at which one classifier takes as many rows of each class as all the run's do."""
    run = Picks(method.point["m"], method.point["quota"] or "equal", method.point["pool"])
    simple, exact = run.standing_in(*pickers)
    in_l = np.array(sizes.by_class[0])
    if not has_varying_quotas(method, sizes) and simple.taken(
        in_l, sizes.unlabelled, k
    ) == exact.taken(in_l, sizes.unlabelled, k):
        return {"m": simple.m}
    return exact._asdict() if exact.pickers > 1 else {}
