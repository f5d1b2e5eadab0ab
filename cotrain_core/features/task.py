"""What an algorithm is given: rows, the labels of L alone, and its settings."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from cotrain_core.arrays import Floats, Ints, Matrix
from cotrain_core.features.oracle import Oracle
from cotrain_core.features.views import DocLength, Features, Form
from cotrain_core.learners.base import Learner, Model, Trainer
from cotrain_core.learners.linear import Linear
from cotrain_core.quotas import Picks, Quota

Select: TypeAlias = Literal["confident", "random"]


@dataclass(frozen=True, eq=False)
class View:
    """The columns that a classifier sees."""

    columns: Ints
    order: Ints | None = None  # if set, row r shows the features of row order[r]
    learner: Learner | None = None  # if set, it is trained in place of the task's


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
    weighting: Literal["counts", "tfidf"] | None = None  # by default, as each learner prefers
    centre: bool = False
    m: int = 1
    k: int = 0
    quota: Quota = "equal"
    pool: int | None = None
    select: Select = "confident"
    pickers: int = 1  # see `Picks`
    turns: int = 1
    n_asked: int = 0  # the last of L were labelled because a classifier asked for them
    groups: Ints | None = None  # by row of L: copies of one text share a number, and so a fold
    arrays: bool = True  # see `Form`
    oracle: Oracle | None = None  # only for an algorithm that declares `asks_oracle`
    shared: dict[object, Matrix] | None = None  # matrices, among tasks with the same rows in order
    _matrices: dict[tuple[View, int, bool], Matrix] = field(default_factory=dict, init=False)
    _trainers: dict[tuple[View, int, int, int], Trainer] = field(default_factory=dict, init=False)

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
    def _class_sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=self.n_classes)

    @property
    def _picks(self) -> Picks:
        return Picks(self.m, self.quota, self.pool, self.pickers, self.turns)

    def picks_in_round(self, round_number: int) -> Ints:
        """Return how many rows of each class one classifier takes in this round, counted from 0."""
        return self._picks.per_turn(self._class_sizes, self.n_unlabelled, round_number)

    @property
    def quota_period(self) -> int:
        """The number of rounds after which `picks_in_round` repeats."""
        return self._picks.period(self._class_sizes, self.n_unlabelled)

    @cached_property
    def picks_per_class(self) -> Ints:
        """Quotas for an algorithm that takes the same numbers in every round: at least one each."""
        return self._picks.fixed_per_turn(self._class_sizes, self.n_unlabelled)

    def learner_of(self, view: View) -> Learner:
        return view.learner or self.learner

    def rows_of(self, view: View) -> Ints:
        return self.source_rows if view.order is None else self.source_rows[view.order]

    def form_of(self, learner: Learner) -> Form:
        tfidf = self.weighting == "tfidf" if self.weighting else learner.uses_directions
        return Form(
            doc_length=self.doc_length if learner.uses_doc_length else "raw",
            tfidf=tfidf,
            centre=("dense" if learner.uses_directions else "embeddings") if self.centre else None,
        )

    def matrix(self, view: View, learner: Learner, *, held_aside: bool = False) -> Matrix:
        """L and U, or else the rows held aside, as this learner sees them in this view."""
        key = (view, id(learner), held_aside)
        if key not in self._matrices:
            rows = np.split(self.rows_of(view), [self.n_training])[held_aside]
            form = self.form_of(learner)
            shared = (
                self.shared
                if self.shared is not None and type(learner).prepare is Linear.prepare
                else {}
            )
            if (same := (view, form, self.n_training, held_aside)) not in shared:
                shared[same] = learner.prepare(self.features.select(rows, view.columns, form))
            self._matrices[key] = shared[same]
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
        role: int = 0,
    ) -> Member:
        """Train the view's learner, or another, on some rows of L and U.

        A random learner gets another seed for each `member` of an ensemble. One that updates goes
        on from where it was for the same view, `member` and `role`.
        """
        learner = learner or self.learner_of(view)
        if (key := (view, id(learner), member, role)) not in self._trainers:
            X, seed = self.matrix(view, learner), (self.seed + 7919 * member) % 2**31
            self._trainers[key] = learner.trainer(learner, X, self.n_classes, seed)
        return Member(learner, view, *self._trainers[key].train(rows, labels, weights))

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
