"""Learns from all the labels that there are, and labels every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from cotrain_core import streams
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.committee import committee_scores, product
from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.estimators.history import follow
from cotrain_core.learners.base import Learner
from cotrain_core.ranking import predicted
from cotrain_core.splits.base import Split
from cotrain_sweep.data.corpus import Corpus, kept_rows
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.errors import InputError, located
from cotrain_sweep.execution.fitting import Fitter
from cotrain_sweep.plan import defaults
from cotrain_sweep.plan.fits import Method
from cotrain_sweep.plan.methods import Context
from cotrain_sweep.plan.partitions import Partition
from cotrain_sweep.spec.components import resolve


@dataclass(frozen=True, eq=False)
class Labelling:
    """By row of the corpus."""

    predicted: Ints
    confidence: Floats
    votes: dict[str, Ints]  # by member
    iteration: Ints  # at which it was taken: 0 for a given label, -1 for never
    n_rounds: int


def default_learner(corpus: Corpus) -> str:
    if corpus.features.embeddings:
        return "ridge"
    return "linear-svm" if corpus.features.has_negatives else "multinomial-nb"


def method_for(
    corpus: Corpus,
    algorithm: str,
    split: str | None,
    learner: Any,
    m: int | None = None,
    views: tuple[int, ...] | None = None,
) -> Method:
    """With the default settings for all of this corpus's unlabelled rows."""
    point: dict[str, Any] = {"views": views, "quota": "proportional"}
    with located("--algorithm"):
        point["algorithm"] = named = resolve(Algorithm, algorithm, ".")
    with located("--learner"):
        point["learner"] = resolve(Learner, learner or default_learner(corpus), ".")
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


def own_partition(corpus: Corpus, seed: int) -> Partition:
    """Every label in L, every other row in U, and no test set."""
    pool = np.flatnonzero(corpus.labels == UNLABELLED)
    pool = pool[streams.permutation(seed, "order", len(pool))]
    return Partition(np.flatnonzero(corpus.labels != UNLABELLED), pool, pool[:0], pool[:0])


def label_rows(corpus: Corpus, method: Method, k: int, seed: int) -> Labelling:
    algorithm, rows = method.algorithm.component, own_partition(corpus, seed)
    task = Fitter(corpus, rows, seed).task(method, k if "k" in algorithm.axes else 0)
    history = follow(algorithm, task, defaults.THRESHOLDS)
    members = history.final.members
    by_member = committee_scores(
        members, [task.form_of(own.learner) for own in members], corpus.features
    )
    scores = (history.final.combine or product(members, task.unlabelled))(by_member)
    is_given = corpus.labels != UNLABELLED
    is_natural = method.split is not None and method.split.name == "natural"
    names = corpus.view_names if is_natural else [str(n) for n in range(1, len(members) + 1)]
    iteration = np.empty_like(corpus.labels)
    iteration[np.concatenate(rows)] = history.first_taught
    return Labelling(
        predicted=np.where(is_given, corpus.labels, predicted(scores)),
        confidence=np.where(is_given, 1.0, softmax(scores, axis=1).max(axis=1)),
        votes={name: predicted(own) for name, own in zip(names, by_member, strict=False)},
        iteration=iteration,
        n_rounds=len(history.table) - 1,
    )


def labelled_table(raw: RawData, corpus: Corpus, labelling: Labelling) -> Table:
    """The input's rows, in order, with the new columns. Rows of other classes keep their label."""
    numbers = list(range(1, len(raw.labels) + 1))
    table = raw.table or Table(["row", "label"], [numbers, raw.labels], numbers)
    rows = kept_rows(raw, corpus.classes)

    def spread(values: list[Any], otherwise: Any = None) -> list[Any]:
        column = list(otherwise or [None] * len(raw.labels))
        for row, value in zip(rows, values, strict=True):
            column[row] = value
        return column

    # A class is written as the file mostly writes it, and keeps its type: 3 stays a number.
    cells = table.columns[table.find(raw.settled.get("label", "label"), "label")]
    written = {
        label: cell
        for label, cell in zip(raw.labels, cells, strict=True)
        if isinstance(cell, int | float)
    }
    classes = np.array([written.get(name, name) for name in corpus.classes], dtype=object)
    added = {
        "predicted": spread(
            classes[labelling.predicted].tolist(), [written.get(n, n) for n in raw.labels]
        ),
        "confidence": spread(labelling.confidence.round(6).tolist()),
        **{f"vote_{name}": spread(classes[own].tolist()) for name, own in labelling.votes.items()},
        "iteration": spread([None if at < 0 else at for at in labelling.iteration.tolist()]),
    }
    names = list(table.names)
    for name in added:
        while table.matches(name):  # the input's own column of that name stays as it is
            name = f"cotrain_{name}"
        names.append(name)
    return Table(names, [*table.columns, *added.values()], table.places, settled=table.settled)
