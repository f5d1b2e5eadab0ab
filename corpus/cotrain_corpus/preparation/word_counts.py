"""Texts to word counts."""

import hashlib
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count
from nltk.tokenize import RegexpTokenizer
from nltk.util import everygrams
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from cotrain_core.arrays import Ints, Matrix
from cotrain_core.common.ids import canonical
from cotrain_corpus.cache import keep, recall
from cotrain_corpus.dataset import TEXT_KEYS, Dataset
from cotrain_corpus.preparation import languages
from cotrain_corpus.preparation.markup import visible_text

TEXTS_AT_A_TIME = 10_000
WORDS = RegexpTokenizer(r"\b[^\W\d_]{2,}\b")


@cache
def _marks() -> str:
    """Vowel signs and accents that stand by themselves. To `re` they are not part of a word."""
    return "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")


def _tokeniser(shortest: int) -> Callable[[str], list[str]]:
    has_marks = re.compile(f"[{_marks()}]").search
    inside, letter = rf"[\w{_marks()}]", rf"(?:[^\W\d_]|[{_marks()}])"
    if shortest == 1:  # without spaces, a digit may stand in the middle of a sentence's letters
        return RegexpTokenizer(rf"[^\W\d_]{letter}*").tokenize  # type: ignore[no-any-return]
    marked = RegexpTokenizer(rf"(?<!{inside})[^\W\d_]{letter}+(?!{inside})")
    return lambda text: (WORDS if text.isascii() or not has_marks(text) else marked).tokenize(text)


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def analyser(dataset: Dataset) -> Callable[[str], list[str]]:
    def language(setting: object) -> str:
        return setting if isinstance(setting, str) else dataset.language

    listed = dataset.with_stop_words(is_built_in=False).stop_words or []
    dropped = listed if isinstance(listed, list | tuple) else languages.stop_words(language(listed))
    stop_words = frozenset(map(_normal, dropped))
    stem = languages.stemmer(language(dataset.stem)) if dataset.stem else None
    tokens = _tokeniser(1 if dataset.characters else 2)

    def terms(text: str) -> list[str]:
        text = _normal(visible_text(text) if dataset.html else text)
        words = [word for word in tokens(text) if word not in stop_words]
        if stem:
            words = [stem(word) for word in words]
        if dataset.characters:
            shortest, longest = dataset.characters
            sizes = range(shortest, longest + 1)
            return [
                word[i : i + n] for word in words for n in sizes for i in range(len(word) - n + 1)
            ]
        if dataset.ngrams == (1, 1):
            return words
        return [" ".join(gram) for gram in everygrams(words, *dataset.ngrams)]

    return terms


def _pieces(texts: Sequence[str]) -> tuple[Matrix, list[str]]:
    """How often each text holds each piece between spaces, and the pieces.

    Those are far fewer than the words, and only they need pass through Python.
    """

    def cut(start: int) -> tuple[Any, Any]:
        some = [text.encode(errors="replace") for text in texts[start : start + TEXTS_AT_A_TIME]]
        lists = pc.ascii_split_whitespace(pa.array(some, pa.large_string()))
        return np.diff(lists.offsets), lists.flatten().dictionary_encode()

    with ThreadPoolExecutor(cpu_count()) as pool:
        lengths, coded = zip(*pool.map(cut, range(0, len(texts), TEXTS_AT_A_TIME)), strict=True)
    pieces = pa.chunked_array(coded).unify_dictionaries().combine_chunks()
    start = np.concatenate([[0], *lengths]).cumsum(dtype=np.int32)
    arrays = np.ones(len(pieces), dtype=np.int32), pieces.indices.to_numpy(), start
    return sparse.csr_array(
        arrays, (len(texts), len(pieces.dictionary))
    ), pieces.dictionary.to_pylist()


def count_known_terms(texts: Sequence[str], dataset: Dataset, terms: Sequence[str]) -> Matrix:
    vectoriser = CountVectorizer(analyzer=analyser(dataset), vocabulary=terms, dtype=np.int32)
    return sparse.csr_array(vectoriser.transform(texts))


def count_terms(
    texts: Sequence[str], dataset: Dataset, training: Ints | None = None
) -> tuple[Matrix, list[str]]:
    """A row per text and a column per term, and the terms: in order, and perhaps none.

    The terms are chosen on the rows `training`, if given.
    """
    terms = analyser(dataset.model_copy(update={"html": False}))
    texts = list(map(visible_text, texts)) if dataset.html else texts
    holding = None
    if dataset.characters or dataset.ngrams == (1, 1):  # then no term reaches across a space
        holding, texts = _pieces(texts)
    if not any(map(terms, texts)):
        return sparse.csr_array(
            (len(texts) if holding is None else holding.shape[0], 0), dtype=np.int32
        ), []
    vectoriser = CountVectorizer(analyzer=terms, dtype=np.int32)
    counts = sparse.csr_array(vectoriser.fit_transform(texts))
    counts = counts if holding is None else holding @ counts
    seen = counts if training is None else counts[training]
    kept = np.flatnonzero(np.bincount(seen.indices) >= dataset.min_df)
    # A stable sort, unlike CountVectorizer's own, cuts a tie at the same word on every machine.
    commonest = np.argsort(-seen.sum(axis=0)[kept], kind="stable")[: dataset.max_features]
    kept = np.sort(kept[commonest])
    return counts[:, kept].sorted_indices(), vectoriser.get_feature_names_out()[kept].tolist()


PREPARATION_VERSION = 1  # raise it when `text.count_terms` gives other counts


def term_counts(
    texts: Sequence[str], dataset: Dataset, training: Ints | None = None
) -> tuple[Matrix, list[str]]:
    settings = {key: getattr(dataset, key) for key in TEXT_KEYS}
    content = hashlib.sha256(canonical([PREPARATION_VERSION, settings]).encode())
    if training is not None:
        content.update(canonical(training.tolist()).encode())
    for text in texts:
        content.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))
    name = f"counts/{content.hexdigest()[:32]}"
    if data := recall(name):
        kept = np.load(io.BytesIO(data))
        terms = kept["terms"].tobytes().decode().splitlines()
        arrays = kept["data"], kept["indices"], kept["indptr"]
        return sparse.csr_array(arrays, shape=(len(texts), len(terms))), terms

    counts, terms = count_terms(texts, dataset, training)
    file, listed = io.BytesIO(), np.frombuffer("\n".join(terms).encode(), dtype=np.uint8)
    np.savez(file, data=counts.data, indices=counts.indices, indptr=counts.indptr, terms=listed)
    keep(name, file.getvalue())
    return counts, terms
