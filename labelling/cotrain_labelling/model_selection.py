"""The method that `label`'s flags name, with the settings that they leave open."""

from typing import Any

import numpy as np

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.common.errors import InputError, located
from cotrain_core.features.corpus import Corpus
from cotrain_core.learners.base import Learner
from cotrain_core.methods import defaults
from cotrain_core.methods.class_weights import by_place
from cotrain_core.methods.components import resolve
from cotrain_core.methods.defaults import default_learner
from cotrain_core.methods.method import Context, Method
from cotrain_core.splits.base import Split

BLEND = "blend"


def method_for(
    corpus: Corpus,
    algorithm: Any,
    split: str | None = None,
    learner: Any = None,
    m: int | None = None,
    views: tuple[int, ...] | None = None,
) -> Method:
    """With the default settings for all of this corpus's unlabelled rows."""
    point: dict[str, Any] = {"views": views, "quota": "proportional"}
    with located("--algorithm"):
        point["algorithm"] = named = resolve(Algorithm, algorithm, ".")
    with located("--learner"):
        point["learner"] = resolve(
            Learner, by_place(learner, corpus) or default_learner(corpus), "."
        )
        if not learner and named.component.learner_refusal(point["learner"].component):
            point["learner"] = resolve(
                Learner, defaults.learner_for(corpus, int(np.argmax(corpus.features.negatives)))
            )
    with located("--split"):
        point["split"] = split and resolve(Split, split, ".")
    n_pickers = 2 if named.name == "self-training" else 1  # alone, it must pick as many as two
    point["m"] = m or n_pickers * defaults.picks_per_class(corpus.n_unlabelled, len(corpus.classes))
    context = Context(corpus, has_hidden_labels=False)
    (method,) = context.methods(point)
    if refused := context.refusal(method):
        raise InputError(f"--{refused[0]} {method.point[refused[0]].name}: {refused[1]}.")
    return method
