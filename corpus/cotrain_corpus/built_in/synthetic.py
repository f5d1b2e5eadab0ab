"""Made-up two-view text, with dials for the things that co-training's theory is about.

Each word of a document comes from its class's vocabulary, with probability `signal`, or else from
a topic that the document drew by itself and that says nothing of the class. With probability
`dependence`, a word of the second view is instead a copy of the first view's.
"""

import numpy as np
from scipy import sparse

from cotrain_core import streams
from cotrain_core.arrays import Ints, Matrix
from cotrain_core.common.errors import InputError
from cotrain_core.quotas import sainte_lague
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.raw_data import RawData

N_TOPICS = 20
MAX_WORDS = 50_000_000


def synthetic(dials: Dataset) -> RawData:
    if dials.rows * dials.words > MAX_WORDS:
        raise InputError(f"dataset.rows times dataset.words is over {MAX_WORDS:,}. Lower one.")
    weights = np.round(1000 * np.linspace(dials.imbalance, 1, dials.n_classes)).astype(np.int64)
    labels = np.repeat(np.arange(dials.n_classes), sainte_lague(dials.rows, weights, at_least=1))
    first = _words(dials, labels, "first", dials.signal[0])
    second = _words(dials, labels, "second", dials.signal[-1])
    copied = streams.uniform(0, "copied", first.size).reshape(first.shape) < dials.dependence
    views = {"first": first, "second": np.where(copied, first, second)}
    return RawData(
        {name: _counts(words, dials.vocabulary) for name, words in views.items()},
        [str(label) for label in labels],
        word_counts=True,
    )


def _words(dials: Dataset, labels: Ints, view: str, signal: float) -> Ints:
    shape = (dials.rows, dials.words)
    topics = (streams.uniform(0, f"{view}/topic", dials.rows) * N_TOPICS).astype(np.int64)
    telling = streams.uniform(0, f"{view}/telling", shape[0] * shape[1]).reshape(shape) < signal
    themes = np.where(telling, N_TOPICS + labels[:, None], topics[:, None])
    zipf = np.cumsum(1 / np.arange(10, dials.vocabulary + 10))
    ranks = np.searchsorted(zipf, streams.uniform(0, f"{view}/rank", themes.size) * zipf[-1])
    word_at_rank = np.array(
        [
            streams.permutation(0, f"theme {theme}", dials.vocabulary)
            for theme in range(N_TOPICS + dials.n_classes)
        ]
    )
    words: Ints = word_at_rank[themes, ranks.reshape(shape)]
    return words


def _counts(words: Ints, vocabulary: int) -> Matrix:
    rows = np.repeat(np.arange(len(words)), words.shape[1])
    return sparse.csr_array((np.ones(words.size), (rows, words.ravel())), (len(words), vocabulary))
