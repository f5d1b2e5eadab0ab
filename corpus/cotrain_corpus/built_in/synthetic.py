"""Generated two-view text, with dials for the assumptions of co-training's theory.

There is a theme for each class, and one for each of some topics that say nothing of the class. A
theme is a Zipf distribution over its own ordering of the vocabulary. In each view, a document
draws one topic. Each of its words then comes from its class's theme with probability `signal`, and
otherwise from its topic's. Lastly, with probability `dependence`, a word of the second view is
replaced by the word in the same position of the first.
"""

import numpy as np
from scipy import sparse

from cotrain_core import streams
from cotrain_core.arrays import Ints, Matrix
from cotrain_core.common.errors import InputError
from cotrain_core.quotas import sainte_lague
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.raw_data import RawData

SEED = 0  # the same dials always give the same corpus
N_TOPICS = 20
ZIPF_OFFSET = 10  # the word of rank r, from 0, has the weight 1 / (r + ZIPF_OFFSET)
WEIGHT_RESOLUTION = 1000  # the weights of the classes must be whole numbers
MAX_WORDS = 50_000_000


def generate_synthetic(dials: Dataset) -> RawData:
    """Return two views of word counts, each of shape (rows, vocabulary), and their labels."""
    if dials.rows * dials.words > MAX_WORDS:
        raise InputError(f"dataset.rows times dataset.words is over {MAX_WORDS:,}. Lower one.")
    weights = np.round(WEIGHT_RESOLUTION * np.linspace(dials.imbalance, 1, dials.n_classes))
    class_sizes = sainte_lague(dials.rows, weights.astype(np.int64), at_least=1)
    labels = np.repeat(np.arange(dials.n_classes), class_sizes)

    first = _draw_words(dials, labels, "first", dials.signal[0])
    second = _draw_words(dials, labels, "second", dials.signal[-1])
    is_copied = streams.uniform(SEED, "copied", first.size).reshape(first.shape) < dials.dependence
    views = {
        "first": _count_words(first, dials.vocabulary),
        "second": _count_words(np.where(is_copied, first, second), dials.vocabulary),
    }
    return RawData(views, [str(label) for label in labels], word_counts=True)


def _draw_words(dials: Dataset, labels: Ints, view: str, signal: float) -> Ints:
    """Return the numbers of the words in one view's documents, of shape (rows, words)."""
    shape, n_words = (dials.rows, dials.words), dials.rows * dials.words
    topics = (streams.uniform(SEED, f"{view}/topic", dials.rows) * N_TOPICS).astype(np.int64)
    is_from_class = streams.uniform(SEED, f"{view}/telling", n_words).reshape(shape) < signal
    # The topics' themes are numbered first, and the classes' after them.
    themes = np.where(is_from_class, N_TOPICS + labels[:, None], topics[:, None])

    cumulative_weights = np.cumsum(1 / (np.arange(dials.vocabulary) + ZIPF_OFFSET))
    draws = streams.uniform(SEED, f"{view}/rank", n_words) * cumulative_weights[-1]
    ranks = np.searchsorted(cumulative_weights, draws).reshape(shape)
    word_at_rank = np.array(
        [
            streams.permutation(SEED, f"theme {theme}", dials.vocabulary)
            for theme in range(N_TOPICS + dials.n_classes)
        ]
    )
    words: Ints = word_at_rank[themes, ranks]
    return words


def _count_words(words: Ints, vocabulary: int) -> Matrix:
    rows = np.repeat(np.arange(len(words)), words.shape[1])
    return sparse.csr_array((np.ones(words.size), (rows, words.ravel())), (len(words), vocabulary))
