"""A corpus: a data set prepared for fits."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import UNLABELLED, Ints
from cotrain_core.features import Features
from cotrain_sweep.data import limits
from cotrain_sweep.data.cache import term_counts
from cotrain_sweep.data.labels import identity, tidy
from cotrain_sweep.data.options import Dataset
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.errors import InputError, suggestion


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
    notes: tuple[str, ...]  # what the user should know of how it was read

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.labels[self.labels != UNLABELLED], minlength=len(self.classes))

    @property
    def n_unlabelled(self) -> int:
        return len(self.labels) - int(self.class_sizes.sum())

    def views_label(self, views: tuple[int, ...] | None) -> str | None:
        return "+".join(self.view_names[view] for view in views) if views else None

    def feature_name(self, column: int) -> str:
        view = int(np.searchsorted(self.features.bounds, column, side="right")) - 1
        name = self.feature_names.tobytes().decode().split("\n")[column]
        return f'"{name or column - self.features.bounds[view] + 1}" of the view "{self.view_names[view]}"'


def kept_rows(raw: RawData, classes: tuple[str, ...]) -> list[int]:
    """The rows of these classes, and those without a label."""
    wanted = {None, *classes}
    return [row for row, label in enumerate(raw.labels) if label in wanted]


def prepare(raw: RawData, dataset: Dataset) -> Corpus:
    classes = _classes(raw, dataset)
    codes = {None: UNLABELLED} | {name: code for code, name in enumerate(classes)}
    rows = kept_rows(raw, classes)
    labels = np.array([codes[raw.labels[row]] for row in rows], dtype=np.int64)
    matrices, names = [], []
    for name, view in raw.views.items():
        if isinstance(view, list):
            matrix, terms = term_counts([view[row] for row in rows], dataset)
        else:
            matrix = view[rows]
            terms = list(map(tidy, raw.column_names.get(name, ()))) or [""] * view.shape[1]
        if not terms:
            raise InputError(
                f'dataset.min_df = {dataset.min_df} leaves no words in the view "{name}". Lower it, '
                "or for a script without spaces set dataset.characters = 2."
            )
        matrices.append(matrix)
        names += terms
    features = Features.of(matrices)
    return Corpus(
        id=_content_id(features, labels),
        name=dataset.name,
        origin=dataset.origin or raw.origin or dataset.name,
        features=features,
        labels=labels,
        classes=classes,
        view_names=tuple(raw.views),
        is_text=raw.word_counts or all(isinstance(view, list) for view in raw.views.values()),
        feature_names=np.frombuffer("\n".join(names).encode(errors="replace"), dtype=np.uint8),
        notes=tuple(raw.notes),
    )


def _classes(raw: RawData, dataset: Dataset) -> tuple[str, ...]:
    found = {identity(label): label for label in set(raw.labels) if label is not None}
    wanted = set(map(identity, dataset.classes or found))
    for name in wanted - found.keys():
        raise InputError(
            f'dataset.classes: there is no "{name}". {suggestion(name, sorted(found))}'
        )
    if not 2 <= len(wanted) <= limits.MAX_CLASSES:
        raise InputError(
            f"dataset.label: there must be from 2 to {limits.MAX_CLASSES:,} classes, and there are "
            f"{len(wanted):,}. Check that it names the column of labels."
        )
    return tuple(found[name] for name in sorted(wanted))


def _content_id(features: Features, labels: Ints) -> str:
    content = hashlib.sha256()
    for array in (features.bounds, labels, *features.by_row):
        content.update(len(array).to_bytes(8, "little"))
        content.update(array.astype(array.dtype.newbyteorder("<"), copy=False).data)
    return content.hexdigest()[:16]
