"""From the raw data of a source to a corpus: choose the classes and rows, and prepare each view."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cotrain_core.arrays import UNLABELLED, Ints, Matrix
from cotrain_core.common.errors import InputError, located
from cotrain_core.common.labels import tidy
from cotrain_core.common.notes import Note
from cotrain_core.common.values import format_value
from cotrain_core.features.corpus import TRAIN, Corpus
from cotrain_core.features.features import Features
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import CHARACTER_VIEW, EMBEDDING_VIEW, Dataset, Embed
from cotrain_corpus.official_splits import are_official
from cotrain_corpus.preparation.classes import choose_classes
from cotrain_corpus.preparation.corpus_id import compute_corpus_id
from cotrain_corpus.preparation.draws import select_draws
from cotrain_corpus.preparation.embedding_models import describe_model, make_embedder
from cotrain_corpus.preparation.embeddings import Progress, embed_texts
from cotrain_corpus.preparation.markup import visible_text
from cotrain_corpus.preparation.name_votes import plan_name_votes
from cotrain_corpus.preparation.paired_views import Unpaired, with_one_text
from cotrain_corpus.preparation.prepared_view import PreparedView
from cotrain_corpus.preparation.scales import look_like_counts, scale_columns
from cotrain_corpus.preparation.vote_views import prepare_votes
from cotrain_corpus.preparation.word_counts import count_terms_cached
from cotrain_corpus.raw_data import RawData


@dataclass(frozen=True)
class _Selection:
    """The rows of the source that the corpus has, and the official part of each, if it is used."""

    rows: list[int]
    parts: Ints | None = None
    notes: Sequence[Note] = ()
    draws: tuple[Ints, ...] = ()

    @property
    def training(self) -> Ints | None:
        """Return the corpus's rows that set the vocabulary and the scales, or None for all."""
        return None if self.parts is None else np.flatnonzero(self.parts == TRAIN)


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
    if dataset.pair:
        return prepare_unpaired(raw, dataset, folder, progress).paired(dataset)
    return _prepare_views(raw, dataset, folder, progress)


def prepare_unpaired(
    raw: RawData, dataset: Dataset, folder: Path, progress: Progress | None = None
) -> Unpaired:
    """Return the part of the preparation that is the same at every level of the key `pair`."""
    raw = with_one_text(raw, dataset)
    # Here `embed` adds no view: `with_one_text` has marked the only one to be embedded.
    one_view = dataset.model_copy(
        update={"name": dataset.plain_name, "embed": False, "views": None}
    )
    return Unpaired.of(_prepare_views(raw, one_view, folder, progress), raw)


def _prepare_views(
    raw: RawData, dataset: Dataset, folder: Path, progress: Progress | None
) -> Corpus:
    dataset = dataset.with_stop_words(is_built_in=raw.is_built_in)
    given, raw = raw, _add_requested_views(raw, dataset)
    classes, class_notes = choose_classes(raw, dataset)
    raw = replace(raw, notes=[*raw.notes, *class_notes])
    if not raw.is_built_in:
        check_classes(raw.labels, dataset)
    selection = _select_rows(raw, dataset, classes)
    rows = selection.rows

    # What can fail at once comes before the embeddings, which may take minutes.
    draws, draw_notes = select_draws(raw, dataset, rows, selection.parts)
    selection = replace(selection, draws=draws, notes=[*selection.notes, *draw_notes])
    views = [prepare_votes(name, raw, dataset, classes, rows) for name in raw.votes]
    name_voters = [
        plan_name_votes(name, given, dataset, classes)
        for name, view in dataset.voter_views.items()
        if view.class_names
    ]
    views += [_prepare_view(name, raw, dataset, selection, folder, progress) for name in raw.views]
    views += [plan.prepare(rows, selection.training, folder, progress) for plan in name_voters]

    corpus = _assemble_corpus(raw, dataset, classes, selection, _in_order(views, raw, dataset))
    _check_train_part(corpus)
    return corpus


def kept_rows(raw: RawData, classes: tuple[str, ...]) -> list[int]:
    """Return the rows that have one of `classes` or no label, and are not skipped or repeats."""
    wanted = {None, *classes}
    left_out = {*raw.skipped, *raw.repeats}
    return [row for row, label in enumerate(raw.labels) if label in wanted and row not in left_out]


def _add_requested_views(raw: RawData, dataset: Dataset) -> RawData:
    """Add the views that `character_view` and `embed` ask for. Each has all the text of a row."""

    def join_texts(new_view: str, key: str) -> list[str]:
        texts = raw.joined_texts()
        if texts is None or new_view in raw.views or new_view in dataset.voter_views:
            raise InputError(f'dataset.{key} needs a view of text, and none called "{new_view}".')
        return texts

    if shared := raw.views.keys() & dataset.voter_views.keys():
        name = min(shared)
        raise InputError(
            f'dataset.{dataset.key_of_voters(name)} adds a view "{name}", and the data has one. Give '
            "the views other names in dataset.views."
        )
    views, embeddings = dict(raw.views), dict(raw.embeddings)
    if dataset.character_view:
        views[CHARACTER_VIEW] = join_texts(CHARACTER_VIEW, "character_view")
    if dataset.embed:
        views[EMBEDDING_VIEW] = join_texts(EMBEDDING_VIEW, "embed, or --embed,")
        embeddings[EMBEDDING_VIEW] = dataset.embed
    return replace(raw, views=views, embeddings=embeddings)


def _in_order(views: list[PreparedView], raw: RawData, dataset: Dataset) -> list[PreparedView]:
    """Return the views as the key `views` lists them, between the text and those that keys add."""
    listed = list(dataset.views or ())
    if dataset.text or raw.table is None:
        listed = []
    order = list(dict.fromkeys([*listed, *raw.views, *dataset.voter_views]))
    return sorted(views, key=lambda view: order.index(view.name))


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
        cause = _explain_missing_parts(raw, has_file=dataset.part_file is not None)
        raise InputError(
            f"dataset.part: {cause}. A column, or with `true` the names of "
            "files or folders, must say train, validation (dev, val) or test."
        )
    usable_rows = _drop_unlabelled_outside_train(raw, rows)
    n_dropped = len(rows) - len(usable_rows)
    if n_dropped:
        text = f"{n_dropped:,} rows outside the train part have no label, and are not used."
        notes.append(Note("unlabelled-outside-train", text))
    parts = [TRAIN if raw.parts[row] is None else raw.parts[row] for row in usable_rows]
    return _Selection(usable_rows, np.array(parts, dtype=np.int64), notes)


def _explain_missing_parts(raw: RawData, *, has_file: bool) -> str:
    for row, part in enumerate(raw.parts):
        if part is None and raw.labels[row]:
            return f"{raw.place(row)}{' of the source' if has_file else ''} is in no part"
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
) -> PreparedView:
    """Prepare a view of texts to embed, to keep or to count, of vectors, or of numbers."""
    view = raw.views[name]
    column_names = raw.column_names.get(name, ())
    embed = raw.embeddings.get(name)
    if embed:
        texts = [visible_text(view[row]) if dataset.html else view[row] for row in selection.rows]
        return _embed_view(name, texts, embed, folder, progress)
    if isinstance(view, list):
        texts = [view[row] for row in selection.rows]
        if name in raw.unprepared:
            return _raw_view(name, texts, column_names)
        return _count_view(name, texts, dataset, selection.training, column_names)

    matrix = view if len(selection.rows) == view.shape[0] else view[selection.rows]
    if name in raw.embeddings:  # vectors that the user brought
        vectors_hash = hashlib.sha256(np.ascontiguousarray(matrix, "<f4").data).digest()
        return PreparedView(name, matrix, kind="embedding", hash=vectors_hash)
    feature_names = [tidy(column) for column in column_names]
    if _needs_scaling(matrix, raw, dataset):
        scaled = scale_columns(matrix, selection.training)
        return PreparedView(name, scaled, feature_names, is_scaled=True)
    return PreparedView(name, matrix, feature_names)


def _embed_view(
    name: str, texts: list[str], embed: Embed, folder: Path, progress: Progress | None
) -> PreparedView:
    with located(f'the view "{name}"'):
        model = make_embedder(embed, folder)
        embedding = embed_texts(texts, model, progress)
    return PreparedView(
        name,
        embedding.vectors,
        kind="embedding",
        hash=embedding.identity,
        model={"view": name, **describe_model(model)},
        notes=[note.about(f'The view "{name}"') for note in embedding.notes],
    )


def _raw_view(name: str, texts: list[str], column_names: Sequence[str]) -> PreparedView:
    _check_some_text(name, texts, column_names)
    texts_hash = hashlib.sha256(json.dumps(["raw", texts]).encode()).digest()
    return PreparedView(name, texts, ["text"], kind="raw", hash=texts_hash)


def _check_some_text(name: str, texts: list[str], column_names: Sequence[str]) -> None:
    if not any(text.strip() for text in texts):
        columns = ", ".join(column_names) or name
        raise InputError(
            f'every text in "{columns}" is empty. Name the column of texts in dataset.text.'
        )


def _count_view(
    name: str,
    texts: list[str],
    dataset: Dataset,
    training: Ints | None,
    column_names: Sequence[str],
) -> PreparedView:
    counts, terms = count_terms_cached(texts, dataset.for_view(name), training)
    if terms:
        return PreparedView(name, counts, terms)
    _check_some_text(name, texts, column_names)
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
    views: list[PreparedView],
) -> Corpus:
    codes = {None: UNLABELLED} | {name: code for code, name in enumerate(classes)}
    labels = np.array([codes[raw.labels[row]] for row in selection.rows], dtype=np.int64)
    view_hashes = {number: view.hash for number, view in enumerate(views) if view.hash}

    def views_of(*kinds: str) -> list[int]:
        return [number for number, view in enumerate(views) if view.kind in kinds]

    features = Features.of(
        [view.matrix for view in views],
        views_of("embedding"),
        selection.training,
        votes=views_of("votes", "class names"),
        class_names=views_of("class names"),
    )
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
        id=compute_corpus_id(features, labels, selection.parts, view_hashes, selection.draws),
        name=dataset.name,
        origin=dataset.origin or raw.origin or dataset.name,
        features=features,
        labels=labels,
        classes=classes,
        view_names=tuple(view.name for view in views),
        is_text=raw.word_counts or has_only_text,
        feature_names=np.frombuffer(feature_names.encode(errors="replace"), dtype=np.uint8),
        notes=tuple(notes),
        source_rows=np.array(selection.rows, dtype=np.int64),
        parts=selection.parts,
        scaled=scaled_views,
        models=tuple(view.model for view in views if view.model),
        draws=selection.draws,
    )


def _check_train_part(corpus: Corpus) -> None:
    """A class with no labelled row in any part was declared, or comes from the votes."""
    for name, sizes in zip(corpus.classes, corpus.sizes_by_part.T, strict=True):
        if sizes.any() and not sizes[TRAIN]:
            raise InputError(
                f'dataset.part: the train part has no row of the class "{name}". Choose the '
                "other classes with `classes`."
            )
