"""What an algorithm is given: rows, the labels of L alone, and its settings."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.features import DocLength, Features
from cotrain_core.learners.base import Learner, Model
from cotrain_core.oracle import Oracle
from cotrain_core.shares import sainte_lague

Quota: TypeAlias = Literal["equal", "proportional"]
Select: TypeAlias = Literal["confident", "random"]


@dataclass(frozen=True, eq=False)
class View:
    """The columns that a classifier sees."""

    columns: Ints
    order: Ints | None = None  # if set, row r shows the features of row order[r]


@dataclass(frozen=True, eq=False)
class Member:
    """A trained classifier."""

    learner: Learner
    view: View
    model: Model
    scores: Floats  # [row, class], for L and the whole of the first U


@dataclass(frozen=True, eq=False)
class Task:
    """Rows are numbered from 0: first L, then U, then rows that are only scored, never learned."""

    features: Features
    source_rows: Ints  # the row of `features` behind each row
    labels: Ints  # of L
    n_unlabelled: int
    n_classes: int
    natural: tuple[View, ...]  # the data's own views
    whole: View  # all of them together
    learner: Learner
    seed: int
    views: tuple[View, ...] = ()  # as split
    doc_length: DocLength = "raw"
    m: int = 1
    k: int = 0
    quota: Quota = "equal"
    pool: int | None = None
    select: Select = "confident"
    oracle: Oracle | None = None  # only for an algorithm that declares `asks_oracle`
    _matrices: dict[tuple[View, int, bool], Matrix] = field(default_factory=dict, init=False)

    @property
    def n_labelled(self) -> int:
        return len(self.labels)

    @property
    def n_training(self) -> int:
        return self.n_labelled + self.n_unlabelled

    @property
    def labelled(self) -> Ints:
        return np.arange(self.n_labelled)

    @property
    def unlabelled(self) -> Ints:
        return np.arange(self.n_labelled, self.n_training)

    @cached_property
    def picks_per_class(self) -> Ints:
        """How many rows of each class one classifier takes in a round."""
        m = min(self.m, max(self.n_unlabelled, 1))
        if self.quota == "equal":
            return np.full(self.n_classes, m)
        sizes = np.bincount(self.labels, minlength=self.n_classes)
        return sainte_lague(m * self.n_classes, sizes, at_least=1)

    def rows_of(self, view: View) -> Ints:
        return self.source_rows if view.order is None else self.source_rows[view.order]

    def doc_length_of(self, learner: Learner) -> DocLength:
        return self.doc_length if learner.uses_doc_length else "raw"

    def matrix(self, view: View, learner: Learner, *, held_aside: bool = False) -> Matrix:
        """L and U, or else the rows held aside, as this learner sees them in this view."""
        key = (view, id(learner), held_aside)
        if key not in self._matrices:
            rows = np.split(self.rows_of(view), [self.n_training])[held_aside]
            selected = self.features.select(rows, view.columns, self.doc_length_of(learner))
            self._matrices[key] = learner.prepare(selected)
        return self._matrices[key]

    def train(
        self,
        view: View,
        rows: Ints,
        labels: Ints,
        learner: Learner | None = None,
        *,
        weights: Floats | None = None,
        member: int = 0,
    ) -> Member:
        """Train the task's learner, or another, on some rows of L and U.

        A random learner gets another seed for each `member` of an ensemble.
        """
        learner = learner or self.learner
        X, seed = self.matrix(view, learner), (self.seed + 7919 * member) % 2**31
        model = learner.train(X[rows], labels, self.n_classes, seed, weights)
        return Member(learner, view, model, model.scores(X))

    def train_with(
        self,
        view: View,
        rows: Ints,
        labels: Ints,
        learner: Learner | None = None,
        *,
        member: int = 0,
    ) -> Member:
        """Train on all of L, and on these rows of U too."""
        rows, labels = np.append(self.labelled, rows), np.append(self.labels, labels)
        return self.train(
            view, rows.astype(np.int64), labels.astype(np.int64), learner, member=member
        )
