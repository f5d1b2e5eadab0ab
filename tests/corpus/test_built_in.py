import functools
import http.server
import io
import tarfile
import threading
from pathlib import Path

import pytest

from cotrain import InputError
from cotrain_core.features.corpus import TEST
from cotrain_corpus.built_in import webkb
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation import word_counts
from cotrain_corpus.sources import load_corpus


def load(source, **keys):
    return load_corpus(Dataset(source=source, **keys), Path())


@pytest.mark.parametrize(
    ("source", "keys", "sizes", "n_views"),
    [
        ("news-2x2", {}, [910, 775], 2),
        ("20newsgroups", {"classes": ["comp.graphics", "ALT.atheism"]}, [799, 973], 1),
        ("webkb-course", {}, [230, 821], 2),
    ],
)
def test_public_corpora_have_their_published_sizes(corpora, source, keys, sizes, n_views):
    corpus = load(source, **keys)
    assert (corpus.class_sizes.tolist(), len(corpus.view_names)) == (sizes, n_views)


def test_the_dials_of_synthetic():
    corpus = load("synthetic", rows=400, imbalance=3, dependence=1)
    X = corpus.features.csr().toarray()
    assert corpus.class_sizes.tolist() == [300, 100]
    assert (X[:, :1000] == X[:, 1000:]).all()


def test_terms_are_lower_case_words_without_stop_words():
    sentence = "The 2 Runners' x-ray was RUNNING, mp3 foo_bar"
    assert word_counts.make_analyser(Dataset(source="x"))(sentence) == ["runners", "ray", "running"]
    terms = word_counts.make_analyser(Dataset(source="x", stem=True, ngrams=[2, 2]))(sentence)
    assert terms == ["runner ray", "ray run"]


def test_rare_words_go_and_max_features_keeps_the_commonest():
    texts = ["apple pear pear plum", "apple pear fig", "apple pear pear plum"]
    counts, terms = word_counts.count_terms(texts, Dataset(source="x", min_df=2, max_features=2))
    assert counts.toarray().tolist() == [[1, 2], [1, 1], [1, 2]]
    assert terms == ["apple", "pear"]


def test_counts_come_from_the_cache_unless_texts_or_settings_change(monkeypatch):
    texts, dataset = ["cached words", "cached twice"], Dataset(source="x", min_df=1)
    counts, terms = word_counts.count_terms_cached(texts, dataset)
    assert word_counts.count_terms_cached(texts, Dataset(source="x", min_df=2))[1] == ["cached"]
    assert (
        word_counts.count_terms_cached(["cached", "words cached twice"], dataset)[0][0].sum() == 1
    )
    monkeypatch.setattr(word_counts, "count_terms", pytest.fail)
    again = word_counts.count_terms_cached(texts, dataset)
    assert ((again[0] != counts).nnz, again[1]) == (0, terms)


def test_newsgroups_from_scikit_learn_are_in_the_order_of_the_archive(tmp_path, monkeypatch):
    """scikit-learn's fetcher is handed a small archive in place of its download."""
    from sklearn.datasets import _twenty_newsgroups as fetcher

    from cotrain_corpus.built_in import newsgroups

    archive = tmp_path / newsgroups.FILE
    with tarfile.open(archive, "w:gz") as tar:
        for number in range(24):
            name = f"20news-bydate-{('train', 'test')[number % 2]}/group{number % 3}/{number}"
            post = f"Newsgroups: secret\n\npost {number} caf\xe9".encode("latin-1")
            member = tarfile.TarInfo(name)
            member.size = len(post)
            tar.addfile(member, io.BytesIO(post))
    from_archive = newsgroups._posts_by_group.__wrapped__(archive)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("COTRAIN_DOWNLOAD", "1")
    monkeypatch.setattr(fetcher, "_fetch_remote", lambda *_, **__: archive)
    assert list(newsgroups._posts_by_group.__wrapped__(None).items()) == list(from_archive.items())
    assert from_archive["group0"][0] == ("post 15 café", TEST)


def test_a_download_is_checked_and_made_once(corpora, tmp_path, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=corpora)
    expected = load("webkb-course").id
    monkeypatch.delenv("COTRAIN_DATA")
    monkeypatch.setenv("COTRAIN_CACHE", str(tmp_path))
    monkeypatch.setenv("COTRAIN_DOWNLOAD", "1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(webkb, "URL", f"http://127.0.0.1:{server.server_port}/sms.tsv")
        with pytest.raises(InputError, match="download failed"):
            load("webkb-course")
        monkeypatch.setattr(webkb, "URL", webkb.URL.replace("sms.tsv", webkb.FILE))
        assert load("webkb-course").id == expected
        server.shutdown()
    assert load("webkb-course").id == expected
