"""Whatever goes wrong with the cache, the results are those that no cache would give."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from cotrain_corpus.cache import read_entries, write_entries
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation import embedding_models
from cotrain_corpus.preparation.embeddings import embed_texts
from cotrain_corpus.preparation.word_counts import count_terms_cached

TEXTS = ["red apples and pears", "blue skies and seas", "red skies", "blue pears"] * 3
ENTRIES = {"first": b"one", "second": b"two"}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COTRAIN_CACHE", str(tmp_path))


def flip_bit(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


def test_word_counts_with_any_byte_changed(tmp_path):
    dataset = Dataset(source="texts.csv")
    counts, terms = count_terms_cached(TEXTS, dataset)
    path = tmp_path / "counts.sqlite"
    intact = path.read_bytes()
    # Most of so small a database is unused, and filled with zeros.
    for place in np.flatnonzero(np.frombuffer(intact, np.uint8))[::13]:
        path.write_bytes(flip_bit(intact, place))
        new_counts, new_terms = count_terms_cached(TEXTS, dataset)
        assert new_terms == terms and counts.nnz and not (new_counts != counts).nnz


def test_a_vector_with_a_byte_changed(model, tmp_path):
    embedder = embedding_models.make_embedder(True, Path())
    vectors = embed_texts(TEXTS, embedder).vectors
    (path,) = (tmp_path / "embeddings").iterdir()
    with closing(sqlite3.connect(path)) as connection:
        (value,) = connection.execute("select value from entries").fetchone()
    intact = path.read_bytes()
    path.write_bytes(flip_bit(intact, intact.index(value[:60]) + 4))  # a float's exponent
    np.testing.assert_allclose(embed_texts(TEXTS, embedder).vectors, vectors, atol=1e-5)


def test_a_damaged_database_is_replaced(tmp_path):
    (tmp_path / "things.sqlite").write_bytes(b"no database" * 999)
    assert read_entries("things", ENTRIES) == {}
    write_entries("things", ENTRIES)
    assert read_entries("things", [*ENTRIES, "third"]) == ENTRIES


def test_a_cache_folder_that_cannot_be_made_holds_nothing(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COTRAIN_CACHE", str(tmp_path / "file" / "cache"))
    write_entries("things", ENTRIES)
    assert read_entries("things", ENTRIES) == {}


def test_simultaneous_writers_lose_no_entry():
    entries = {str(number): bytes([number]) * 1000 for number in range(8)}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: write_entries("things", {key: entries[key]}), entries))
    assert read_entries("things", entries) == entries
