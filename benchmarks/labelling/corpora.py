"""The study's corpora of raw text, each cut to a sample, as a user's spreadsheet would hold them."""

from collections import Counter
from pathlib import Path

import numpy as np
from design import SOURCES, blocks

from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation.embeddings import looks_english
from cotrain_corpus.preparation.markup import visible_text
from cotrain_corpus.sources import load_raw

ROWS, FEWEST_OF_A_CLASS = 1500, 10


def corpora(third):
    """Each one's name, source, texts, labels from 0, and whether it is English."""
    for block in blocks():
        if block["origin"] not in SOURCES[third] or block["name"] == "news-2x2":  # it is made up
            continue
        dataset = Dataset(**block)
        raw = load_raw(dataset, Path())
        views = [view for view in raw.views.values() if isinstance(view, list)]
        if not views:
            continue
        views = views[:1] if block["name"] == "nusax" else views  # the other is a translation
        rows = [n for n, own in enumerate(raw.labels) if own in (dataset.classes or [own]) and own]
        rows = np.random.default_rng(0).permutation(rows)[:ROWS]
        sizes = Counter(raw.labels[row] for row in rows)
        rows = [row for row in rows if sizes[raw.labels[row]] >= FEWEST_OF_A_CLASS]
        texts = ["\n".join(view[row] for view in views) for row in rows]
        texts = list(map(visible_text, texts)) if dataset.html else texts
        labels = np.unique([raw.labels[row] for row in rows], return_inverse=True)[1]
        yield block["name"], block["origin"], texts, labels, looks_english(texts)
