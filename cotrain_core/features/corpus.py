"""A corpus, which is a data set prepared for fits, and a partition of its rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.common.notes import Note
from cotrain_core.features.copies import exact_copies, near_copies
from cotrain_core.features.features import Features

# The official parts into which a data set's publisher may have divided it
PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)


@dataclass(frozen=True, eq=False)
class Corpus:
    """The features and labels of a data set, with the names that go with them.

    Attributes:
        id: A hash of the prepared data, which is part of the id of every fit on it.
        name: The data set's name in results and messages.
        origin: Where the data came from.
        features: The values of all its views.
        labels: Each row's position in `classes`, or `UNLABELLED`.
        classes: The names of the classes.
        view_names: The names of the views.
        is_text: Whether the data is text.
        feature_names: The name of each column, as lines of UTF-8. Workers can share an array of
            bytes, where each would need a copy of a list of strings.
        notes: What the user should know of how it was read.
        source_rows: Each row's position in the source, from 0. Rows that were left out leave gaps.
        parts: Each row's position in `PARTS`, if the data has official parts.
        scaled: The names of the views whose numbers were scaled.
        models: The model, revision and prompt of each embedded view.
        draws: The published labelled sets, as rows of the corpus. Those of one size are in the
            order of their draws, so that the first of each size is draw 1.
        pair: The shares `same` and `noise`, if the key `pair` made the views.
        partners: In that case, the row whose text is each row's second view.
    """

    id: str
    name: str
    origin: str
    features: Features
    labels: Ints
    classes: tuple[str, ...]
    view_names: tuple[str, ...]
    is_text: bool
    feature_names: NDArray[np.uint8]
    notes: tuple[Note, ...]
    source_rows: Ints
    parts: Ints | None = None
    scaled: tuple[str, ...] = ()
    models: tuple[dict[str, str], ...] = ()
    draws: tuple[Ints, ...] = ()
    pair: dict[str, float] | None = None
    partners: Ints | None = None

    # Rows

    @cached_property
    def class_sizes(self) -> Ints:
        """Return the number of labelled rows of each class."""
        return np.bincount(self.labels[self.labels != UNLABELLED], minlength=len(self.classes))

    @cached_property
    def sizes_by_part(self) -> Ints:
        """Return the counts of labelled rows [part, class]. Without parts, all are in `TRAIN`."""
        has_label = self.labels != UNLABELLED
        parts = TRAIN if self.parts is None else self.parts[has_label]
        sizes = np.zeros((len(PARTS), len(self.classes)), dtype=np.int64)
        np.add.at(sizes, (parts, self.labels[has_label]), 1)
        return sizes

    @property
    def n_unlabelled(self) -> int:
        """Return the number of rows that came without a label."""
        return len(self.labels) - int(self.class_sizes.sum())

    def copy_groups(self, rows: Ints) -> Ints:
        """Return a number for each of `rows`, the same for copies. For text, near copies count."""
        if self.is_text:
            return near_copies(self.features, rows)
        return exact_copies(self.features, rows)

    # Views

    def views_in(self, views: tuple[int, ...] | None) -> tuple[int, ...]:
        """Return `views`, or the positions of all the views if that is None."""
        return views or tuple(range(len(self.view_names)))

    def views_label(self, views: tuple[int, ...] | None) -> str | None:
        """Return the names of `views` as they are stored, such as "title+body", or None for all."""
        return "+".join(self.view_names[view] for view in views) if views else None

    def without_embeddings(self) -> "Corpus":
        """Return the corpus without its embeddings, or unchanged if it has nothing else but votes."""
        features = self.features
        kept = [view for view in self.views_in(None) if view not in features.embeddings]
        if set(kept) <= set(features.votes) or not features.embeddings:
            return self
        return self.with_only(kept)

    def without_votes(self) -> "Corpus":
        """Return the corpus without its votes and class names, or unchanged if it has no other view."""
        kept = [view for view in self.views_in(None) if view not in self.features.votes]
        return self.with_only(kept) if kept and self.features.votes else self

    def with_only(self, kept: list[int]) -> "Corpus":
        """Return the corpus with only the views at these positions."""
        features = self.features

        def positions(views: tuple[int, ...]) -> list[int]:
            return [kept.index(view) for view in views if view in kept]

        names = [name for view in kept for name in self.view_feature_names(view)]
        return replace(
            self,
            features=Features.of(
                [features.block(view) for view in kept],
                positions(features.embeddings),
                None if self.parts is None else np.flatnonzero(self.parts == TRAIN),
                votes=positions(features.votes),
                class_names=positions(features.class_names),
            ),
            view_names=tuple(self.view_names[view] for view in kept),
            feature_names=np.frombuffer("\n".join(names).encode(), dtype=np.uint8),
        )

    # Features

    def view_feature_names(self, view: int) -> list[str]:
        """Return the names of one view's features. A feature without a name has an empty one."""
        names = self.feature_names.tobytes().decode().split("\n")
        start, stop = self.features.bounds[view : view + 2]
        return names[start:stop]

    def describe_feature(self, column: int) -> str:
        """Return words for a column in a message, such as '"price" of the view "numbers"'."""
        view = int(np.searchsorted(self.features.bounds, column, side="right")) - 1
        position = column - self.features.bounds[view]
        name = self.view_feature_names(view)[position] or position + 1
        return f'"{name}" of the view "{self.view_names[view]}"'


class Partition(NamedTuple):
    """The rows of a corpus that form L, U, the validation set and the test set.

    No two overlap, except that under `test = "unlabelled"` the test rows are rows of U.
    """

    labelled: Ints
    unlabelled: Ints
    validation: Ints
    test: Ints
