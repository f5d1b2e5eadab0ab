"""From the raw data of a source to a corpus: choose the classes and rows, and prepare each view."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cotrain_core.arrays import UNLABELLED, Ints, Matrix
from cotrain_core.common.errors import InputError, located, suggestion
from cotrain_core.common.labels import class_key, normalised, tidy
from cotrain_core.common.notes import Note
from cotrain_core.common.values import format_value
from cotrain_core.features.corpus import TRAIN, Corpus
from cotrain_core.features.features import Features
from cotrain_corpus import limits
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import CHARACTER_VIEW, EMBEDDING_VIEW, Dataset, Embed
from cotrain_corpus.official_splits import are_official
from cotrain_corpus.preparation.corpus_id import compute_corpus_id
from cotrain_corpus.preparation.embedding_models import describe_model, make_embedder
from cotrain_corpus.preparation.embeddings import Progress, embed_texts
from cotrain_corpus.preparation.markup import visible_text
from cotrain_corpus.preparation.scales import look_like_counts, scale_columns
from cotrain_corpus.preparation.word_counts import count_terms_cached
from cotrain_corpus.raw_data import RawData


@dataclass(frozen=True)
class _Selection:
    """The rows of the source that the corpus has, and the official part of each, if it is used."""

    rows: list[int]
    parts: Ints | None = None
    notes: Sequence[Note] = ()

    @property
    def training(self) -> Ints | None:
        """Return the corpus's rows that set the vocabulary and the scales, or None for all."""
        return None if self.parts is None else np.flatnonzero(self.parts == TRAIN)


@dataclass(frozen=True)
class _PreparedView:
    """The matrix of one view, of shape (n_rows, n_features), and how it was made."""

    name: str
    matrix: Matrix
    feature_names: Sequence[str] = ()  # empty if the features have no names
    is_scaled: bool = False
    embedding_hash: bytes | None = None  # stands for an embedding in the corpus's id
    model: dict[str, str] | None = None  # describes the model that embedded the texts
    notes: Sequence[Note] = ()


def prepare_corpus(
    raw: RawData, dataset: Dataset, folder: Path, progress: Progress | None = None
) -> Corpus:
    """Return the corpus that the keys of `dataset` make of the raw data.

    Args:
        raw: The texts, numbers and labels, as the source gave them.
        dataset: The [[dataset]] block.
        folder: Where a relative path to an embedding model starts.
        progress: It is told how many texts have been embedded.
    """
    dataset = dataset.with_stop_words(is_built_in=raw.is_built_in)
    raw = _add_requested_views(raw, dataset)
    classes = _choose_classes(raw, dataset)
    if not raw.is_built_in:
        check_classes(raw.labels, dataset)
    selection = _select_rows(raw, dataset, classes)
    views = [_prepare_view(name, raw, dataset, selection, folder, progress) for name in raw.views]
    corpus = _assemble_corpus(raw, dataset, classes, selection, views)
    _check_train_part(corpus)
    return corpus


def kept_rows(raw: RawData, classes: tuple[str, ...]) -> list[int]:
    """Return the rows that have one of `classes` or no label, and are not skipped or repeats."""
    wanted = {None, *classes}
    left_out = {*raw.skipped, *raw.repeats}
    return [row for row, label in enumerate(raw.labels) if label in wanted and row not in left_out]


def _add_requested_views(raw: RawData, dataset: Dataset) -> RawData:
    """Add the views that `character_view` and `embed` ask for. Each has all the text of a row."""
    text_views = [
        view
        for name, view in raw.views.items()
        if isinstance(view, list) and name not in raw.embeddings
    ]

    def join_texts(new_view: str, key: str) -> list[str]:
        if not text_views or new_view in raw.views:
            raise InputError(f'dataset.{key} needs a view of text, and none called "{new_view}".')
        return ["\n".join(texts) for texts in zip(*text_views, strict=True)]

    views, embeddings = dict(raw.views), dict(raw.embeddings)
    if dataset.character_view:
        views[CHARACTER_VIEW] = join_texts(CHARACTER_VIEW, "character_view")
    if dataset.embed:
        views[EMBEDDING_VIEW] = join_texts(EMBEDDING_VIEW, "embed, or --embed,")
        embeddings[EMBEDDING_VIEW] = dataset.embed
    return replace(raw, views=views, embeddings=embeddings)


def _choose_classes(raw: RawData, dataset: Dataset) -> tuple[str, ...]:
    """Return the classes that the key `classes` names, or else all, as the data spells them.

    They are sorted by a key: the class's number as text if the file numbers its classes, and else
    its normalised name. The key `classes` may give a class by name or by that number.
    """
    numbers = {normalised(name): number for name, number in raw.class_numbers.items()}
    labels = {label for row, label in enumerate(raw.labels) if label and row not in raw.skipped}
    label_by_key = {numbers.get(normalised(label), normalised(label)): label for label in labels}

    chosen_keys = set(label_by_key)
    if dataset.classes:
        key_by_name = {class_key(label): key for key, label in label_by_key.items()}
        chosen_keys = {
            key_by_name.get(class_key(name), normalised(name)) for name in dataset.classes
        }
    for key in sorted(chosen_keys):
        if key not in label_by_key:
            advice = suggestion(key, sorted(label_by_key.values()))
            raise InputError(f'dataset.classes: there is no "{key}". {advice}')
    if not 2 <= len(chosen_keys) <= limits.MAX_CLASSES:
        raise InputError(
            f"dataset.label: there must be from 2 to {limits.MAX_CLASSES:,} classes, and there are "
            f"{len(chosen_keys):,}. Check that it names the column of labels."
        )
    return tuple(label_by_key[key] for key in sorted(chosen_keys))


def _select_rows(raw: RawData, dataset: Dataset, classes: tuple[str, ...]) -> _Selection:
    """Return the rows of these classes: pooled, or with their official parts if `part` is set."""
    rows = kept_rows(raw, classes)
    has_parts = bool(raw.parts) and are_official(raw.parts, raw.labels)
    notes = []
    if not dataset.part:
        if has_parts and "part" not in dataset.model_fields_set:
            text = (
                "Its train and test parts are pooled. To keep them apart, set "
                f"part = {format_value(raw.part_key)}."
            )
            notes.append(Note("pooled-parts", text))
        return _Selection(rows, notes=notes)

    if not has_parts:
        raise InputError(
            f"dataset.part: {_explain_missing_parts(raw)}. A column, or with `true` the names of "
            "files or folders, must say train, validation (dev, val) or test."
        )
    usable_rows = _drop_unlabelled_outside_train(raw, rows)
    n_dropped = len(rows) - len(usable_rows)
    if n_dropped:
        text = f"{n_dropped:,} rows outside the train part have no label, and are not used."
        notes.append(Note("unlabelled-outside-train", text))
    parts = [TRAIN if raw.parts[row] is None else raw.parts[row] for row in usable_rows]
    return _Selection(usable_rows, np.array(parts, dtype=np.int64), notes)


def _explain_missing_parts(raw: RawData) -> str:
    for row, part in enumerate(raw.parts):
        if part is None and raw.labels[row]:
            place = raw.table.place(row) if raw.table else f"row {row + 1}"
            return f"{place} is in no part"
    return "labelled rows of both a train and a test part are needed"


def _drop_unlabelled_outside_train(raw: RawData, rows: list[int]) -> list[int]:
    """An unlabelled row that is in no part counts as one of the train part, and stays."""
    return [row for row in rows if raw.labels[row] is not None or raw.parts[row] in (TRAIN, None)]


def _prepare_view(
    name: str,
    raw: RawData,
    dataset: Dataset,
    selection: _Selection,
    folder: Path,
    progress: Progress | None,
) -> _PreparedView:
    """Prepare a view of any of the four kinds: texts to embed or to count, vectors, or numbers."""
    view = raw.views[name]
    column_names = raw.column_names.get(name, ())
    embed = raw.embeddings.get(name)
    if embed:
        texts = [visible_text(view[row]) if dataset.html else view[row] for row in selection.rows]
        return _embed_view(name, texts, embed, folder, progress)
    if isinstance(view, list):
        texts = [view[row] for row in selection.rows]
        return _count_view(name, texts, dataset, selection.training, column_names)

    matrix = view if len(selection.rows) == view.shape[0] else view[selection.rows]
    if name in raw.embeddings:  # vectors that the user brought
        vectors_hash = hashlib.sha256(np.ascontiguousarray(matrix, "<f4").data).digest()
        return _PreparedView(name, matrix, embedding_hash=vectors_hash)
    feature_names = [tidy(column) for column in column_names]
    if _needs_scaling(matrix, raw, dataset):
        scaled = scale_columns(matrix, selection.training)
        return _PreparedView(name, scaled, feature_names, is_scaled=True)
    return _PreparedView(name, matrix, feature_names)


def _embed_view(
    name: str, texts: list[str], embed: Embed, folder: Path, progress: Progress | None
) -> _PreparedView:
    with located(f'the view "{name}"'):
        model = make_embedder(embed, folder)
        embedding = embed_texts(texts, model, progress)
    return _PreparedView(
        name,
        embedding.vectors,
        embedding_hash=embedding.identity,
        model={"view": name, **describe_model(model)},
        notes=[note.about(f'The view "{name}"') for note in embedding.notes],
    )


def _count_view(
    name: str,
    texts: list[str],
    dataset: Dataset,
    training: Ints | None,
    column_names: Sequence[str],
) -> _PreparedView:
    counts, terms = count_terms_cached(texts, dataset.for_view(name), training)
    if terms:
        return _PreparedView(name, counts, terms)
    if not any(text.strip() for text in texts):
        columns = ", ".join(column_names) or name
        raise InputError(
            f'every text in "{columns}" is empty. Name the column of texts in dataset.text.'
        )
    raise InputError(
        f'dataset.min_df = {dataset.min_df} leaves no words in the view "{name}". Lower it, '
        "or for a script without spaces set dataset.characters = 2."
    )


def _needs_scaling(matrix: Matrix, raw: RawData, dataset: Dataset) -> bool:
    if dataset.scale is None:
        return not raw.is_built_in and not look_like_counts(matrix)
    if not dataset.scale:
        return False
    # Even `scale = true` spares sparse counts, which scaling would make dense.
    return isinstance(matrix, np.ndarray) or not look_like_counts(matrix)


def _assemble_corpus(
    raw: RawData,
    dataset: Dataset,
    classes: tuple[str, ...],
    selection: _Selection,
    views: list[_PreparedView],
) -> Corpus:
    codes = {None: UNLABELLED} | {name: code for code, name in enumerate(classes)}
    labels = np.array([codes[raw.labels[row]] for row in selection.rows], dtype=np.int64)
    embedding_hashes = {
        number: view.embedding_hash for number, view in enumerate(views) if view.embedding_hash
    }
    features = Features.of([view.matrix for view in views], embedding_hashes, selection.training)
    feature_names = "\n".join(
        name for view in views for name in view.feature_names or [""] * view.matrix.shape[1]
    )
    has_only_text = all(
        isinstance(view, list) or name in raw.embeddings for name, view in raw.views.items()
    )

    notes = [*raw.notes, *selection.notes, *(note for view in views for note in view.notes)]
    scaled_views = tuple(view.name for view in views if view.is_scaled)
    if scaled_views and dataset.scale is None:
        text = (
            f"The numbers of {', '.join(scaled_views)} are scaled column by column. To leave them "
            "as they are, set scale = false."
        )
        notes.append(Note("scaled", text))

    return Corpus(
        id=compute_corpus_id(features, labels, selection.parts, list(embedding_hashes.values())),
        name=dataset.name,
        origin=dataset.origin or raw.origin or dataset.name,
        features=features,
        labels=labels,
        classes=classes,
        view_names=tuple(raw.views),
        is_text=raw.word_counts or has_only_text,
        feature_names=np.frombuffer(feature_names.encode(errors="replace"), dtype=np.uint8),
        notes=tuple(notes),
        source_rows=np.array(selection.rows, dtype=np.int64),
        parts=selection.parts,
        scaled=scaled_views,
        models=tuple(view.model for view in views if view.model),
    )


def _check_train_part(corpus: Corpus) -> None:
    for name, n_rows in zip(corpus.classes, corpus.sizes_by_part[TRAIN], strict=True):
        if n_rows == 0:
            raise InputError(
                f'dataset.part: the train part has no row of the class "{name}". Choose the '
                "other classes with `classes`."
            )
