"""The data sets that a spec can name without a path."""

from collections.abc import Callable
from dataclasses import dataclass

from cotrain_corpus.built_in import newsgroups, synthetic, webkb
from cotrain_corpus.dataset import DIALS, TEXT_KEYS, Dataset
from cotrain_corpus.raw_data import RawData


@dataclass(frozen=True)
class BuiltIn:
    load: Callable[[Dataset], RawData]
    keys: frozenset[str]  # that it takes, besides the common ones
    origin: str
    about: str
    credit: str
    at_hand: Callable[[], bool] = lambda: True


def _digits(dataset: Dataset) -> RawData:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    return RawData({"top": pixels[:, :32], "bottom": pixels[:, 32:]}, [str(y) for y in labels])


BUILT_IN = {
    "20newsgroups": BuiltIn(
        newsgroups.twenty_newsgroups,
        TEXT_KEYS | {"part", "embed", "character_view"},
        origin="20newsgroups",
        about="18,846 posts, 20 classes, one view; by-date parts",
        credit="Ken Lang; by-date edition by Jason Rennie",
        at_hand=newsgroups.at_hand,
    ),
    "news-2x2": BuiltIn(
        newsgroups.news_2x2,
        TEXT_KEYS | {"embed", "character_view"},
        origin="20newsgroups",
        about="1,685 pairs of posts, 2 classes, two independent views",
        credit="20 Newsgroups, joined as by Nigam and Ghani",
        at_hand=newsgroups.at_hand,
    ),
    "webkb-course": BuiltIn(
        webkb.course_pages,
        TEXT_KEYS | {"embed", "character_view"},
        origin="webkb",
        about="1,051 web pages, 2 classes, page and link text",
        credit="CMU WebKB project; Blum and Mitchell",
        at_hand=webkb.at_hand,
    ),
    "digits": BuiltIn(
        _digits,
        frozenset({"scale"}),
        origin="digits",
        about="1,797 images, 10 classes, top and bottom half",
        credit="E. Alpaydin and C. Kaynak (UCI), as shipped with scikit-learn",
    ),
    "synthetic": BuiltIn(
        synthetic.synthetic,
        DIALS,
        origin="synthetic",
        about="two-view text with dials for dependence, signal and imbalance",
        credit="generated",
    ),
}
