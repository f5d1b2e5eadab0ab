"""The bag of words: a matrix with a row for each text and a column for each term.

A term is a word, an n-gram of words or an n-gram of characters, as the text keys of the
[[dataset]] block say. `make_analyser` turns one text into its terms, and `count_terms` builds the
vocabulary and the matrix.
"""

import hashlib
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count
from nltk.tokenize import RegexpTokenizer
from nltk.util import everygrams
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from cotrain_core.arrays import Ints, Matrix
from cotrain_core.common.ids import canonical_json
from cotrain_corpus.cache import read_entry, write_entry
from cotrain_corpus.dataset import TEXT_KEYS, Dataset
from cotrain_corpus.preparation.languages import load_stemmer, load_stop_words
from cotrain_corpus.preparation.markup import visible_text

Analyser: TypeAlias = Callable[[str], list[str]]

COUNTING_VERSION = 1  # part of the cache's key: raise it whenever `count_terms` changes its result
TEXTS_AT_A_TIME = 10_000  # that one thread splits at spaces
LETTER = r"[^\W\d_]"


class TermCounts(NamedTuple):
    """A sparse matrix of shape (n_texts, n_terms), and its terms in alphabetical order."""

    counts: Matrix
    terms: list[str]


def count_terms(texts: Sequence[str], dataset: Dataset, training: Ints | None = None) -> TermCounts:
    """Return how often each text holds each term of the vocabulary, which may be empty.

    The keys `min_df` and `max_features` choose the vocabulary, on the rows `training` if given.
    """
    if dataset.html:  # now, since a tag may have spaces in it
        texts = [visible_text(text) for text in texts]
    analyser = make_analyser(dataset.model_copy(update={"html": False}))
    if dataset.characters or dataset.ngrams == (1, 1):
        # No term reaches across a space. So the analyser, which is slow, needs to see each
        # distinct piece between spaces only once.
        piece_counts, pieces = _count_pieces(texts)
        counts_by_piece, terms = _count_all_terms(pieces, analyser)
        counts = piece_counts @ counts_by_piece
    else:
        counts, terms = _count_all_terms(texts, analyser)
    columns = _choose_vocabulary(counts if training is None else counts[training], dataset)
    return TermCounts(counts[:, columns].sorted_indices(), [terms[column] for column in columns])


def count_terms_cached(
    texts: Sequence[str], dataset: Dataset, training: Ints | None = None
) -> TermCounts:
    """Return the result of `count_terms`, from the cache if these arguments were seen before."""
    entry = f"counts/{_hash_arguments(texts, dataset, training)}"
    cached = read_entry(entry)
    if cached is not None:
        return _from_bytes(cached, len(texts))
    term_counts = count_terms(texts, dataset, training)
    write_entry(entry, _to_bytes(term_counts))
    return term_counts


def count_known_terms(texts: Sequence[str], dataset: Dataset, terms: Sequence[str]) -> Matrix:
    """Return the counts of a given vocabulary in new texts, of shape (n_texts, n_terms)."""
    vectoriser = CountVectorizer(analyzer=make_analyser(dataset), vocabulary=terms, dtype=np.int32)
    return sparse.csr_array(vectoriser.transform(texts))


# From one text to its terms


def make_analyser(dataset: Dataset) -> Analyser:
    """Return a function from a text to the list of its terms, by the text keys of `dataset`."""
    stop_words = frozenset(map(_normalise, _stop_words(dataset)))
    stem = None
    if dataset.stem:
        stem = load_stemmer(dataset.language if dataset.stem is True else dataset.stem)
    tokenise = _make_run_tokeniser() if dataset.characters else _make_word_tokeniser()

    def analyse(text: str) -> list[str]:
        text = _normalise(visible_text(text) if dataset.html else text)
        words = [word for word in tokenise(text) if word not in stop_words]
        if stem:
            words = [stem(word) for word in words]
        if dataset.characters:
            return _character_ngrams(words, *dataset.characters)
        if dataset.ngrams == (1, 1):
            return words
        return [" ".join(ngram) for ngram in everygrams(words, *dataset.ngrams)]

    return analyse


def _normalise(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _stop_words(dataset: Dataset) -> Iterable[str]:
    setting = dataset.with_stop_words(is_built_in=False).stop_words
    if not setting:
        return ()
    if setting is True:
        return load_stop_words(dataset.language)
    return load_stop_words(setting) if isinstance(setting, str) else setting


@cache
def _combining_marks() -> str:
    """Return the vowel signs and accents that are characters of their own.

    They belong to a word, as in Hindi, but `re` does not count them as word characters.
    """
    characters = map(chr, range(0x300, 0x10000))
    return "".join(char for char in characters if unicodedata.category(char).startswith("M"))


def _make_word_tokeniser() -> Analyser:
    """Return a tokeniser for words of two or more letters that touch no digit or underscore."""
    marks = _combining_marks()
    has_marks = re.compile(f"[{marks}]").search
    word_character = rf"[\w{marks}]"
    with_marks: Analyser = RegexpTokenizer(
        rf"(?<!{word_character}){LETTER}(?:{LETTER}|[{marks}])+(?!{word_character})"
    ).tokenize
    without_marks: Analyser = RegexpTokenizer(rf"\b{LETTER}{{2,}}\b").tokenize  # the faster

    def tokenise(text: str) -> list[str]:
        return without_marks(text) if text.isascii() or not has_marks(text) else with_marks(text)

    return tokenise


def _make_run_tokeniser() -> Analyser:
    """Return a tokeniser for all runs of letters: in a script without spaces, digits touch them."""
    tokenise: Analyser = RegexpTokenizer(rf"{LETTER}(?:{LETTER}|[{_combining_marks()}])*").tokenize
    return tokenise


def _character_ngrams(words: list[str], shortest: int, longest: int) -> list[str]:
    return [
        word[start : start + length]
        for word in words
        for length in range(shortest, longest + 1)
        for start in range(len(word) - length + 1)
    ]


# From many texts to a matrix


def _count_pieces(texts: Sequence[str]) -> tuple[Matrix, list[str]]:
    """Split the texts at spaces. Return counts of shape (n_texts, n_pieces), and the pieces."""

    def split_batch(start: int) -> tuple[Any, Any]:
        batch = [text.encode(errors="replace") for text in texts[start : start + TEXTS_AT_A_TIME]]
        piece_lists = pc.ascii_split_whitespace(pa.array(batch, pa.large_string()))
        return np.diff(piece_lists.offsets), piece_lists.flatten().dictionary_encode()

    with ThreadPoolExecutor(cpu_count()) as pool:
        batches = pool.map(split_batch, range(0, len(texts), TEXTS_AT_A_TIME))
        pieces_per_text, encoded_batches = zip(*batches, strict=True)
    encoded = pa.chunked_array(encoded_batches).unify_dictionaries().combine_chunks()
    row_starts = np.concatenate([[0], *pieces_per_text]).cumsum(dtype=np.int32)
    counts = sparse.csr_array(
        (np.ones(len(encoded), dtype=np.int32), encoded.indices.to_numpy(), row_starts),
        shape=(len(texts), len(encoded.dictionary)),
    )
    return counts, encoded.dictionary.to_pylist()


def _count_all_terms(texts: Sequence[str], analyser: Analyser) -> TermCounts:
    if not any(map(analyser, texts)):  # CountVectorizer refuses an empty vocabulary
        return TermCounts(sparse.csr_array((len(texts), 0), dtype=np.int32), [])
    vectoriser = CountVectorizer(analyzer=analyser, dtype=np.int32)
    counts = sparse.csr_array(vectoriser.fit_transform(texts))
    return TermCounts(counts, vectoriser.get_feature_names_out().tolist())


def _choose_vocabulary(counts: Matrix, dataset: Dataset) -> Ints:
    """Return the columns that `min_df` and `max_features` keep, in order."""
    document_frequencies = np.bincount(counts.indices)
    columns = np.flatnonzero(document_frequencies >= dataset.min_df)
    # A stable sort, unlike CountVectorizer's own, cuts a tie at the same word on every machine.
    commonest = np.argsort(-counts.sum(axis=0)[columns], kind="stable")[: dataset.max_features]
    return np.sort(columns[commonest])


# The entry in the cache


def _hash_arguments(texts: Sequence[str], dataset: Dataset, training: Ints | None) -> str:
    settings = {key: getattr(dataset, key) for key in TEXT_KEYS}
    digest = hashlib.sha256(canonical_json([COUNTING_VERSION, settings]).encode())
    if training is not None:
        digest.update(canonical_json(training.tolist()).encode())
    for text in texts:
        digest.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))
    return digest.hexdigest()


def _to_bytes(term_counts: TermCounts) -> bytes:
    counts, terms = term_counts
    lines = np.frombuffer("\n".join(terms).encode(), dtype=np.uint8)
    file = io.BytesIO()
    np.savez(file, data=counts.data, indices=counts.indices, indptr=counts.indptr, terms=lines)
    return file.getvalue()


def _from_bytes(data: bytes, n_texts: int) -> TermCounts:
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    terms = arrays["terms"].tobytes().decode().splitlines()
    counts = sparse.csr_array(
        (arrays["data"], arrays["indices"], arrays["indptr"]), shape=(n_texts, len(terms))
    )
    return TermCounts(counts, terms)
