"""Any number of distinct, realistic documents, for benchmarks of size."""

import csv
from pathlib import Path

import numpy as np

import cotrain

GROUPS = ["comp.graphics", "rec.autos", "sci.med", "talk.politics.guns"]
WORDS_PER_DOCUMENT = 150


def write_documents(path, n_documents, n_words=WORDS_PER_DOCUMENT, n_labelled=None):
    """Write a CSV file of random passages from four newsgroups, each labelled with its group.

    If `n_labelled` is given, only that many of the first rows have their label.
    """
    newsgroups = cotrain.read_dataset({"source": "20newsgroups"})
    words = {group: [] for group in GROUPS}
    for group, post in zip(newsgroups.labels, newsgroups.views["text"], strict=True):
        if group in words:
            words[group] += post.split()
    random = np.random.default_rng(0)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", "text"])
        for number in range(n_documents):
            group = GROUPS[number % len(GROUPS)]
            start = random.integers(len(words[group]) - n_words)
            label = group if n_labelled is None or number < n_labelled else ""
            writer.writerow([label, " ".join(words[group][start : start + n_words])])
