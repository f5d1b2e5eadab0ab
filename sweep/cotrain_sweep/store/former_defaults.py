"""Finds the keys under which a store's corpus was prepared, where a default has changed since."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

from cotrain_core.common.errors import InputError, Question
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation.corpus_builder import prepare
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.sources import load_raw

FORMER_DEFAULTS = {"stop_words": True, "scale": False}
MOST_QUESTIONS = 3


def prepared_as(
    corpus_id: str, dataset: Dataset, folder: Path
) -> Iterator[tuple[RawData, Corpus, dict[str, Any]]]:
    """Yield each way to get the corpus with this id, with the keys that `dataset` must gain for it."""
    for raw, answers in _readings(dataset, folder):
        for keys in _choices(dataset):
            try:
                corpus = prepare(raw, dataset.model_copy(update=answers | keys), folder)
            except InputError:
                if not (answers or keys):
                    raise
                continue  # a wrong guess may leave no word, or no classes
            if corpus.id == corpus_id:
                yield raw, corpus, answers | keys


def _readings(
    dataset: Dataset, folder: Path, depth: int = 0
) -> Iterator[tuple[RawData, dict[str, Any]]]:
    """Yield the data under each answer to the questions that it raises, which may be newer than the store."""
    try:
        raw = load_raw(dataset, folder)
        if not raw.is_built_in:
            check_classes(raw.labels, dataset)
    except Question as question:
        for keys in question.choices.values() if depth < MOST_QUESTIONS else ():
            with suppress(InputError):
                for raw, more in _readings(dataset.model_copy(update=keys), folder, depth + 1):
                    yield raw, {**keys, **more}
    else:
        yield raw, {}


def _choices(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """Yield the fewest keys first."""
    unset = [pair for pair in FORMER_DEFAULTS.items() if pair[0] not in dataset.model_fields_set]
    for n_keys in range(len(unset) + 1):
        yield from map(dict, combinations(unset, n_keys))
