"""Finds the keys under which a store's corpus was prepared, where a default has changed since."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

from cotrain_sweep.data.corpus import Corpus, prepare
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.spec.dataset import Dataset

FORMER_DEFAULTS = {"stop_words": True, "scale": False}


def prepared_as(
    corpus_id: str, raw: RawData, dataset: Dataset, folder: Path
) -> tuple[Corpus, dict[str, Any]] | None:
    """Return the corpus with this id, and the keys that `dataset` must gain to give it, if any do."""
    for keys in _choices(dataset):
        corpus = prepare(raw, dataset.model_copy(update=keys), folder)
        if corpus.id == corpus_id:
            return corpus, keys
    return None


def _choices(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """Yield the fewest keys first."""
    unset = [pair for pair in FORMER_DEFAULTS.items() if pair[0] not in dataset.model_fields_set]
    for n_keys in range(len(unset) + 1):
        yield from map(dict, combinations(unset, n_keys))
