"""A cache that is damaged anywhere gives what none would."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation import embedding_models
from cotrain_corpus.preparation.embeddings import embedded
from cotrain_corpus.preparation.word_counts import term_counts

TEXTS = ["red apples and pears", "blue skies and seas", "red skies", "blue pears"] * 3


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


def test_word_counts_with_any_byte_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("COTRAIN_CACHE", str(tmp_path))
    dataset = Dataset(source="texts.csv")
    counts, terms = term_counts(TEXTS, dataset)
    (path,) = (tmp_path / "counts").iterdir()
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        path.write_bytes(flipped(whole, place))
        again, its_terms = term_counts(TEXTS, dataset)
        assert its_terms == terms and counts.nnz and not (again != counts).nnz


def test_a_vector_with_a_byte_changed(model, tmp_path, monkeypatch):
    monkeypatch.setenv("COTRAIN_CACHE", str(tmp_path))
    embedder = embedding_models.embedder_for(True, Path())
    vectors = embedded(TEXTS, embedder).vectors
    (path,) = (tmp_path / "embeddings").iterdir()
    with closing(sqlite3.connect(path)) as cache:
        (kept,) = cache.execute("select kept from vectors").fetchone()
    whole = path.read_bytes()
    path.write_bytes(flipped(whole, whole.index(kept[:60]) + 36))  # a float's exponent
    np.testing.assert_allclose(embedded(TEXTS, embedder).vectors, vectors, atol=1e-5)
