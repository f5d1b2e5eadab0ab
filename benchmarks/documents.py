"""Any number of distinct, realistic documents, for benchmarks of size."""

import csv
from pathlib import Path

import numpy as np

from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_raw

WORDS_PER_DOCUMENT = 150


def write_documents(path, n_documents, n_words=WORDS_PER_DOCUMENT, n_labelled=None):
    """Each is a random passage from one of four newsgroups, which is its label."""
    raw = load_raw(Dataset(source="20newsgroups"), Path())
    groups = ["comp.graphics", "rec.autos", "sci.med", "talk.politics.guns"]
    posts = list(zip(raw.labels, raw.views["text"], strict=True))
    words = {g: " ".join(post for label, post in posts if label == g).split() for g in groups}
    random = np.random.default_rng(0)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", "text"])
        for number in range(n_documents):
            group = groups[number % len(groups)]
            start = random.integers(len(words[group]) - n_words)
            label = group if number < (n_labelled or n_documents) else ""
            writer.writerow([label, " ".join(words[group][start : start + n_words])])
