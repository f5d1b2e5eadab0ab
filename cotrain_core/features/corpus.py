"""A corpus, which is a data set prepared for fits, and a partition of its rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.common.notes import Note
from cotrain_core.features.copies import copies_of_texts, exact_copies
from cotrain_core.features.views import Features

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)


@dataclass(frozen=True, eq=False)
class Corpus:
    id: str
    name: str
    origin: str
    features: Features
    labels: Ints  # places in `classes`, or UNLABELLED
    classes: tuple[str, ...]
    view_names: tuple[str, ...]
    is_text: bool
    feature_names: NDArray[np.uint8]  # UTF-8, a line each: as an array, workers need no copy
    notes: tuple[Note, ...]  # what the user should know of how it was read
    parts: Ints | None = None  # each row's place in `parts.PARTS`
    scaled: tuple[str, ...] = ()  # the names of the views whose numbers were scaled
    models: tuple[dict[str, str], ...] = ()  # each embedded view's model, revision and prompt

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.labels[self.labels != UNLABELLED], minlength=len(self.classes))

    @cached_property
    def sizes_by_part(self) -> Ints:
        """[part, class]. Without parts, all rows are for training."""
        groups = self.labels + len(self.classes) * (TRAIN if self.parts is None else self.parts)
        counts = np.bincount(
            groups[self.labels != UNLABELLED], minlength=len(PARTS) * len(self.classes)
        )
        return counts.reshape(len(PARTS), -1)

    @property
    def n_unlabelled(self) -> int:
        return len(self.labels) - int(self.class_sizes.sum())

    def copies(self, rows: Ints) -> Ints:
        """Return a number for each of `rows`, the same for those that are copies of each other."""
        return (copies_of_texts if self.is_text else exact_copies)(self.features, rows)

    def views_in(self, views: tuple[int, ...] | None) -> tuple[int, ...]:
        return views or tuple(range(len(self.view_names)))

    def views_label(self, views: tuple[int, ...] | None) -> str | None:
        return "+".join(self.view_names[view] for view in views) if views else None

    def without_embeddings(self) -> "Corpus":
        """Itself, if it has no other view."""
        features = self.features
        kept = [view for view in self.views_in(None) if view not in features.embeddings]
        if not kept or not features.embeddings:
            return self
        names = np.array(self.feature_names.tobytes().split(b"\n"), dtype=object)
        columns = np.concatenate([features.columns_of(view) for view in kept])
        return replace(
            self,
            features=Features.of([features.block(view) for view in kept]),
            view_names=tuple(self.view_names[view] for view in kept),
            feature_names=np.frombuffer(b"\n".join(names[columns]), dtype=np.uint8),
        )

    def feature_names_of(self, view: int) -> list[str]:
        names = self.feature_names.tobytes().decode().split("\n")
        return names[slice(*self.features.bounds[view : view + 2])]

    def feature_name(self, column: int) -> str:
        view = int(np.searchsorted(self.features.bounds, column, side="right")) - 1
        place = column - self.features.bounds[view]
        name = self.feature_names_of(view)[place]
        return f'"{name or place + 1}" of the view "{self.view_names[view]}"'


class Partition(NamedTuple):
    labelled: Ints
    unlabelled: Ints
    validation: Ints
    test: Ints
