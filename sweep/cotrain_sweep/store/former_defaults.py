"""Prepares a stored corpus again, although a default or a question has changed since it was stored."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from cotrain_core.common.errors import InputError, Question
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation.corpus_builder import prepare_corpus
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.sources import load_raw

FORMER_DEFAULTS = {"stop_words": True, "scale": False}
MAX_QUESTIONS = 3


class RecoveredCorpus(NamedTuple):
    """A stored corpus, its raw data, and the keys that its [[dataset]] block must gain to give it."""

    raw: RawData
    corpus: Corpus
    added_keys: dict[str, Any]


def recover_corpus(corpus_id: str, dataset: Dataset, folder: Path) -> Iterator[RecoveredCorpus]:
    """Yield each way in which `dataset`, with a few more keys, gives the corpus with this id.

    The keys tried are the former defaults, and the answers to questions that the data raises.
    Relative paths start from `folder`.
    """
    for raw, answers in _read_with_each_answer(dataset, folder):
        for defaults in _combinations_of_former_defaults(dataset):
            added_keys = answers | defaults
            try:
                corpus = prepare_corpus(raw, dataset.model_copy(update=added_keys), folder)
            except InputError:
                if not added_keys:
                    raise
                continue  # A wrong guess may leave no word, or no classes.
            if corpus.id == corpus_id:
                yield RecoveredCorpus(raw, corpus, added_keys)


def _read_with_each_answer(
    dataset: Dataset, folder: Path, n_answered: int = 0
) -> Iterator[tuple[RawData, dict[str, Any]]]:
    """Yield the data, and the answers given, for each way to answer the questions that it raises.

    A question may be newer than the store, so the stored spec need not answer it.
    """
    try:
        raw = load_raw(dataset, folder)
        if not raw.is_built_in:
            check_classes(raw.labels, dataset)
    except Question as question:
        if n_answered == MAX_QUESTIONS:
            return
        for answer in question.choices.values():
            answered = dataset.model_copy(update=answer)
            with suppress(InputError):
                for raw, later_answers in _read_with_each_answer(answered, folder, n_answered + 1):
                    yield raw, {**answer, **later_answers}
    else:
        yield raw, {}


def _combinations_of_former_defaults(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """Yield each subset of the former defaults that `dataset` does not set, the smallest first."""
    unset = [key for key in FORMER_DEFAULTS if key not in dataset.model_fields_set]
    for n_keys in range(len(unset) + 1):
        for keys in combinations(unset, n_keys):
            yield {key: FORMER_DEFAULTS[key] for key in keys}
