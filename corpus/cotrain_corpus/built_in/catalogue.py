"""The table of built-in data sets, by the name that the key `source` gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cotrain_corpus.built_in import newsgroups, synthetic, webkb
from cotrain_corpus.dataset import SYNTHETIC_KEYS, TEXT_KEYS, Dataset
from cotrain_corpus.raw_data import RawData


@dataclass(frozen=True)
class BuiltIn:
    """A built-in data set.

    Attributes:
        load: Returns its raw data, given the [[dataset]] block.
        keys: The keys of the block that it takes, besides those that every source takes.
        origin: The corpus that it was made from. Analyses count an origin once.
        description: What it is, as `cotrain datasets` lists it.
        credit: Who made it.
        is_at_hand: Returns True if it can be loaded without a download.
    """

    load: Callable[[Dataset], RawData]
    keys: frozenset[str]
    origin: str
    description: str
    credit: str
    is_at_hand: Callable[[], bool] = lambda: True


def _load_digit_halves(dataset: Dataset) -> RawData:
    """Return scikit-learn's 8 x 8 images of digits, with a view of each half."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    top, bottom = np.hsplit(pixels, 2)
    return RawData({"top": top, "bottom": bottom}, [str(label) for label in labels])


BUILT_IN = {
    "20newsgroups": BuiltIn(
        newsgroups.load_20newsgroups,
        TEXT_KEYS | {"part", "embed", "character_view", "pair"},
        origin="20newsgroups",
        description="18,846 posts, 20 classes, one view; by-date parts",
        credit="Ken Lang; by-date edition by Jason Rennie",
        is_at_hand=newsgroups.is_at_hand,
    ),
    "news-2x2": BuiltIn(
        newsgroups.load_news_2x2,
        TEXT_KEYS | {"embed", "character_view", "pair"},
        origin="20newsgroups",
        description="1,685 pairs of posts, 2 classes, two independent views",
        credit="20 Newsgroups, joined as by Nigam and Ghani",
        is_at_hand=newsgroups.is_at_hand,
    ),
    "webkb-course": BuiltIn(
        webkb.load_course_pages,
        TEXT_KEYS | {"embed", "character_view", "pair"},
        origin="webkb",
        description="1,051 web pages, 2 classes, page and link text",
        credit="CMU WebKB project; Blum and Mitchell",
        is_at_hand=webkb.is_at_hand,
    ),
    "digits": BuiltIn(
        _load_digit_halves,
        frozenset({"scale"}),
        origin="digits",
        description="1,797 images, 10 classes, top and bottom half",
        credit="E. Alpaydin and C. Kaynak (UCI), as shipped with scikit-learn",
    ),
    "synthetic": BuiltIn(
        synthetic.generate_synthetic,
        SYNTHETIC_KEYS,
        origin="synthetic",
        description="two-view text with dials for dependence, signal and imbalance",
        credit="generated",
    ),
}
