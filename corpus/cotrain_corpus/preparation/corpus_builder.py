"""A corpus: a data set prepared for fits."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import UNLABELLED, Ints, Matrix
from cotrain_core.common.errors import InputError, located, suggestion
from cotrain_core.common.labels import class_key, identity, tidy
from cotrain_core.common.notes import Note
from cotrain_core.common.values import shown
from cotrain_core.features.corpus import TRAIN, Corpus
from cotrain_core.features.views import Features
from cotrain_corpus import limits
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import CHARACTER_VIEW, EMBEDDING_VIEW, Dataset
from cotrain_corpus.official_splits import are_official
from cotrain_corpus.preparation.embedding_models import described, embedder_for
from cotrain_corpus.preparation.embeddings import Progress, embedded
from cotrain_corpus.preparation.markup import visible_text
from cotrain_corpus.preparation.scales import are_counts, scaled
from cotrain_corpus.preparation.word_counts import term_counts
from cotrain_corpus.raw_data import RawData


def kept_rows(raw: RawData, classes: tuple[str, ...]) -> list[int]:
    """The rows of these classes, and those without a label, unless skipped or repeated."""
    wanted, left_out = {None, *classes}, {*raw.skipped, *raw.repeats}
    return [row for row, label in enumerate(raw.labels) if label in wanted and row not in left_out]


def source_rows(raw: RawData, corpus: Corpus) -> list[int]:
    """The row of the source behind each of the corpus's."""
    rows = kept_rows(raw, corpus.classes)
    return rows if corpus.parts is None else _usable(raw, rows)


def _usable(raw: RawData, rows: list[int]) -> list[int]:
    return [row for row in rows if raw.labels[row] is not None or raw.parts[row] in (TRAIN, None)]


def prepare(
    raw: RawData, dataset: Dataset, folder: Path, progress: Progress | None = None
) -> Corpus:
    """A model's folder is looked for in `folder`."""
    dataset = dataset.with_stop_words(is_built_in=raw.is_built_in)
    raw = _with_added_views(raw, dataset)
    classes = _classes(raw, dataset)
    if not raw.is_built_in:
        check_classes(raw.labels, dataset)
    codes = {None: UNLABELLED} | {name: code for code, name in enumerate(classes)}
    rows, parts, notes = _with_parts(raw, dataset, kept_rows(raw, classes))
    training = None if parts is None else np.flatnonzero(parts == TRAIN)
    labels = np.array([codes[raw.labels[row]] for row in rows], dtype=np.int64)
    matrices, names = [], []
    identities, models, scaled_views = [], [], []  # the first two of the embeddings
    for name, view in raw.views.items():
        if model := raw.embeddings.get(name):
            texts = [visible_text(view[row]) if dataset.html else view[row] for row in rows]
            with located(f'the view "{name}"'):
                embedder = embedder_for(model, folder)
                matrix, own, more = embedded(texts, embedder, progress)
            models.append({"view": name, **described(embedder)})
            terms = [""] * matrix.shape[1]
            identities.append(own)
            notes += [note.about(f'The view "{name}"') for note in more]
        elif isinstance(view, list):
            texts = [view[row] for row in rows]
            matrix, terms = term_counts(texts, dataset.for_view(name), training)
        else:
            matrix = view if len(rows) == view.shape[0] else view[rows]
            terms = list(map(tidy, raw.column_names.get(name, ()))) or [""] * view.shape[1]
            if name in raw.embeddings:
                terms = [""] * view.shape[1]
                identities.append(hashlib.sha256(np.ascontiguousarray(matrix, "<f4").data).digest())
            elif _is_to_be_scaled(matrix, raw, dataset):
                matrix = scaled(matrix, training)
                scaled_views.append(name)
        if not terms and not any(view[row].strip() for row in rows):
            columns = ", ".join(raw.column_names.get(name, ())) or name
            raise InputError(
                f'every text in "{columns}" is empty. Name the column of texts in dataset.text.'
            )
        if not terms:
            raise InputError(
                f'dataset.min_df = {dataset.min_df} leaves no words in the view "{name}". Lower it, '
                "or for a script without spaces set dataset.characters = 2."
            )
        matrices.append(matrix)
        names += terms
    if scaled_views and dataset.scale is None:
        notes.append(
            Note(
                "scaled",
                f"The numbers of {', '.join(scaled_views)} are scaled column by column. To leave them as "
                "they are, set scale = false.",
            )
        )
    features = Features.of(
        matrices, [n for n, name in enumerate(raw.views) if name in raw.embeddings], training
    )
    corpus = Corpus(
        id=_content_id(features, labels, parts, identities),
        name=dataset.name,
        origin=dataset.origin or raw.origin or dataset.name,
        features=features,
        labels=labels,
        classes=classes,
        view_names=tuple(raw.views),
        is_text=raw.word_counts
        or all(
            isinstance(view, list) or name in raw.embeddings for name, view in raw.views.items()
        ),
        feature_names=np.frombuffer("\n".join(names).encode(errors="replace"), dtype=np.uint8),
        notes=(*raw.notes, *notes),
        parts=parts,
        scaled=tuple(scaled_views),
        models=tuple(models),
    )
    for label in np.flatnonzero(corpus.sizes_by_part[TRAIN] == 0):
        raise InputError(
            f'dataset.part: the train part has no row of the class "{classes[label]}". Choose the '
            "other classes with `classes`."
        )
    return corpus


def _is_to_be_scaled(matrix: Matrix, raw: RawData, dataset: Dataset) -> bool:
    if dataset.scale is None:
        return not raw.is_built_in and not are_counts(matrix)
    return dataset.scale and (isinstance(matrix, np.ndarray) or not are_counts(matrix))


def _with_added_views(raw: RawData, dataset: Dataset) -> RawData:
    """With those that `character_view` and `embed` ask for, each of all the texts of a row together."""
    texts = [
        v for name, v in raw.views.items() if isinstance(v, list) and name not in raw.embeddings
    ]
    for name, key, is_wanted in (
        (CHARACTER_VIEW, "character_view", dataset.character_view),
        (EMBEDDING_VIEW, "embed, or --embed,", dataset.embed),
    ):
        if is_wanted and (not texts or name in raw.views):
            raise InputError(f'dataset.{key} needs a view of text, and none called "{name}".')
        if is_wanted:
            joined = list(map("\n".join, zip(*texts, strict=True)))
            raw = replace(raw, views={**raw.views, name: joined})
    added = {EMBEDDING_VIEW: dataset.embed} if dataset.embed else {}
    return replace(raw, embeddings={**raw.embeddings, **added})


def _with_parts(
    raw: RawData, dataset: Dataset, rows: list[int]
) -> tuple[list[int], Ints | None, list[Note]]:
    """The rows that can be used, their parts, and notes."""
    is_offered = bool(raw.parts) and are_official(raw.parts, raw.labels)
    if not dataset.part:
        note = Note(
            "pooled-parts",
            f"Its train and test parts are pooled. To keep them apart, set part = {shown(raw.part_key)}.",
        )
        return rows, None, [note] * (is_offered and "part" not in dataset.model_fields_set)
    if not is_offered:
        strays = (row for row, part in enumerate(raw.parts) if part is None and raw.labels[row])
        row = next(strays, None)
        where = "" if row is None else raw.table.place(row) if raw.table else f"row {row + 1}"
        raise InputError(
            "dataset.part: "
            + (
                f"{where} is in no part. "
                if where
                else "labelled rows of both a train and a test part are needed. "
            )
            + "A column, or with `true` the names of files or folders, must say train, validation (dev, val) or test."
        )
    usable = _usable(raw, rows)
    note = Note(
        "unlabelled-outside-train",
        f"{len(rows) - len(usable):,} rows outside the train part have no label, and are not used.",
    )
    parts = np.array([raw.parts[row] or TRAIN for row in usable], dtype=np.int64)
    return usable, parts, [note] * (len(usable) < len(rows))


def _classes(raw: RawData, dataset: Dataset) -> tuple[str, ...]:
    """In the order of their names or, where a file numbers them, of their numbers as text."""
    numbers = {identity(name): number for name, number in raw.class_numbers.items()}
    given = {label for row, label in enumerate(raw.labels) if label and row not in raw.skipped}
    found = {numbers.get(identity(label), identity(label)): label for label in given}
    keys = {class_key(label): key for key, label in found.items()}
    wanted = {keys.get(class_key(name), identity(name)) for name in dataset.classes or ()} or set(
        found
    )
    for name in wanted - found.keys():
        raise InputError(
            f'dataset.classes: there is no "{name}". {suggestion(name, sorted(found.values()))}'
        )
    if not 2 <= len(wanted) <= limits.MAX_CLASSES:
        raise InputError(
            f"dataset.label: there must be from 2 to {limits.MAX_CLASSES:,} classes, and there are "
            f"{len(wanted):,}. Check that it names the column of labels."
        )
    return tuple(found[name] for name in sorted(wanted))


def _content_id(
    features: Features, labels: Ints, parts: Ints | None, embeddings: list[bytes]
) -> str:
    """Of the values, whether they are held sparse or dense."""
    content = hashlib.sha256()

    def add(length: int, pieces: Iterable[NDArray[Any]], dtype: str) -> None:
        content.update(length.to_bytes(8, "little"))
        for piece in pieces:
            content.update(piece.astype(dtype, copy=False).data)

    def blocks() -> Iterator[Matrix]:
        """In pieces, as a dense view takes several times the room in this form."""
        views, step = (
            [v for v in range(len(features.arrays)) if features.kind_of(v) == "dense"],
            1000,
        )
        if not views:
            yield features.csr()
            return
        for start in range(0, features.n_rows, step):
            yield features.sparse_rows(np.arange(start, min(start + step, features.n_rows)), views)

    start = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks())]).cumsum()
    add(len(features.bounds), [features.bounds], "<i8")
    add(len(labels), [labels], "<i8")
    add(len(start), [start], "<u4")
    add(int(start[-1]), (block.indices for block in blocks()), "<u4")
    add(int(start[-1]), (block.data for block in blocks()), "<f8")
    if parts is not None:
        add(len(parts), [parts], "<i8")
    for view, own in zip(features.embeddings, embeddings, strict=True):
        content.update(b"%d:%s" % (view, own))
    return content.hexdigest()[:16]
