"""The public corpora of raw text, each cut to a sample, as a user's spreadsheet would hold them."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation.embeddings import looks_english
from cotrain_corpus.preparation.markup import visible_text
from cotrain_corpus.sources import load_raw
from public_corpora import dataset_blocks

N_ROWS = 1500
MIN_CLASS_SIZE = 10


class TextSample(NamedTuple):
    """Rows drawn from one corpus."""

    name: str
    origin: str  # the source, which several corpora may share
    texts: list[str]
    labels: np.ndarray  # numbered from 0
    is_english: bool


def text_samples(group):
    """Yield a sample of each text corpus in a group of sources, "explore" or "confirm"."""
    for block in dataset_blocks(group):
        if block["name"] == "news-2x2":  # artificial
            continue
        dataset = Dataset(**block)
        raw = load_raw(dataset, Path())
        views = [view for view in raw.views.values() if isinstance(view, list)]
        if not views:
            continue
        if block["name"] == "nusax":  # its second view is a translation
            views = views[:1]
        rows = draw_rows(raw.labels, dataset.classes)
        texts = ["\n".join(view[row] for view in views) for row in rows]
        if dataset.html:
            texts = list(map(visible_text, texts))
        labels = np.unique([raw.labels[row] for row in rows], return_inverse=True)[1]
        yield TextSample(block["name"], block["origin"], texts, labels, looks_english(texts))


def draw_rows(labels, classes):
    """Return up to N_ROWS random labelled rows, of `classes` if given, without the tiny classes."""
    rows = [row for row, label in enumerate(labels) if label and (not classes or label in classes)]
    rows = np.random.default_rng(0).permutation(rows)[:N_ROWS]
    sizes = Counter(labels[row] for row in rows)
    return [row for row in rows if sizes[labels[row]] >= MIN_CLASS_SIZE]
