"""Splits that do not look at the values in the rows."""

from dataclasses import dataclass

import numpy as np

from cotrain_core import streams
from cotrain_core.component import DataFacts
from cotrain_core.features.task import Task, View
from cotrain_core.splits.base import Split


@dataclass(frozen=True)
class Natural(Split):
    """The views that the corpus has by nature, such as a page's text and the links to it."""

    def refusal(self, facts: DataFacts) -> str | None:
        return 'it has only one view; "random" makes two' if facts.n_views < 2 else None

    def n_views(self, facts: DataFacts) -> int:
        return facts.n_views

    def views(self, task: Task) -> tuple[View, ...]:
        return task.natural


@dataclass(frozen=True)
class Embedding(Split):
    """Two views: all the features that are not embeddings, and all the embeddings."""

    def refusal(self, facts: DataFacts) -> str | None:
        is_mixed = 0 < facts.n_embeddings < facts.n_views
        return None if is_mixed else "it needs an embedding, and a view that is none"

    def views(self, task: Task) -> tuple[View, ...]:
        features, columns = task.features, task.whole.columns
        embedded = np.concatenate([features.view_columns(view) for view in features.embeddings])
        return View(np.setdiff1d(columns, embedded)), View(np.intersect1d(columns, embedded))


@dataclass(frozen=True)
class Random(Split):
    """Two random halves of the features, chosen by the seed."""

    def refusal(self, facts: DataFacts) -> str | None:
        return "one feature cannot be halved" if facts.n_features < 2 else None

    def views(self, task: Task) -> tuple[View, ...]:
        columns = task.whole.columns
        in_first = streams.lower_half(task.seed, "split", len(columns))
        return View(columns.compress(in_first)), View(columns.compress(~in_first))


@dataclass(frozen=True)
class Duplicate(Split):
    """A control: both views have all features, so the classifiers are the same and CA is 0."""

    def views(self, task: Task) -> tuple[View, ...]:
        return task.whole, task.whole


@dataclass(frozen=True)
class Noise(Random):
    """A control: two random halves, with the rows of the second shuffled so that it is useless."""

    def views(self, task: Task) -> tuple[View, ...]:
        useful, useless = super().views(task)
        n_held_aside = len(task.source_rows) - task.n_training
        # The rows held aside are shuffled among themselves, so that none of them is trained on.
        training = streams.permutation(task.seed, "noise", task.n_training)
        held_aside = streams.permutation(task.seed, "noise held aside", n_held_aside)
        order = np.concatenate([training, task.n_training + held_aside])
        return useful, View(useless.columns, order)
