"""Splits that need not look at the rows."""

from dataclasses import dataclass

import numpy as np

from cotrain_core import streams
from cotrain_core.component import DataFacts
from cotrain_core.features.task import Task, View
from cotrain_core.splits.base import Split


@dataclass(frozen=True)
class Natural(Split):
    def refusal(self, facts: DataFacts) -> str | None:
        return 'it has only one view; "random" makes two' if facts.n_views < 2 else None

    def n_views(self, facts: DataFacts) -> int:
        return facts.n_views

    def views(self, task: Task) -> tuple[View, ...]:
        return task.natural


@dataclass(frozen=True)
class Embedding(Split):
    """All other views together, against the embeddings: words against meaning."""

    def refusal(self, facts: DataFacts) -> str | None:
        is_mixed = 0 < facts.n_embeddings < facts.n_views
        return None if is_mixed else "it needs an embedding, and a view that is none"

    def views(self, task: Task) -> tuple[View, ...]:
        features, columns = task.features, task.whole.columns
        embedded = np.concatenate([features.columns_of(view) for view in features.embeddings])
        return View(np.setdiff1d(columns, embedded)), View(np.intersect1d(columns, embedded))


@dataclass(frozen=True)
class Random(Split):
    def refusal(self, facts: DataFacts) -> str | None:
        return "one feature cannot be halved" if facts.n_features < 2 else None

    def views(self, task: Task) -> tuple[View, ...]:
        columns = task.whole.columns
        first = streams.lower_half(task.seed, "split", len(columns))
        return View(columns.compress(first)), View(columns.compress(~first))


@dataclass(frozen=True)
class Duplicate(Split):
    """A control: two classifiers that cannot differ, so CA is 0."""

    def views(self, task: Task) -> tuple[View, ...]:
        return task.whole, task.whole


@dataclass(frozen=True)
class Noise(Random):
    """A control: the second half's rows are shuffled, so it says nothing of the class."""

    def views(self, task: Task) -> tuple[View, ...]:
        useful, useless = super().views(task)
        n_held_aside = len(task.source_rows) - task.n_training
        order = [  # apart, so that no row held aside is ever trained on
            streams.permutation(task.seed, "noise", task.n_training),
            streams.permutation(task.seed, "noise held aside", n_held_aside) + task.n_training,
        ]
        return useful, View(useless.columns, np.concatenate(order))
