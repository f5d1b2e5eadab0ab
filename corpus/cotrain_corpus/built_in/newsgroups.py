"""20 Newsgroups, and the two-view set that Nigam and Ghani made from four of them."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path, PurePath

from cotrain_core import streams
from cotrain_corpus import cache
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.official_splits import part_in
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers.files import read_files

FILE = "20news-bydate.tar.gz"
JOINED_GROUPS = {
    "negative": ("comp.sys.ibm.pc.hardware", "talk.politics.guns"),
    "positive": ("comp.os.ms-windows.misc", "talk.politics.misc"),
}


def at_hand() -> bool:
    from sklearn.datasets import get_data_home

    return bool(cache.local_copy(FILE) or list(Path(get_data_home()).glob("20news-bydate*.pkz")))


def _downloaded() -> dict[str, str]:
    from sklearn.datasets import fetch_20newsgroups

    try:
        posts = fetch_20newsgroups(subset="all", download_if_missing=cache.may_download())
    except OSError as error:
        raise cache.not_at_hand(FILE, error) from None
    return dict(zip(posts.filenames, posts.data, strict=True))


@lru_cache(maxsize=1)
def _posts_by_group(archive: Path | None) -> dict[str, list[tuple[str, int | None]]]:
    """Posts without their headers, each with its by-date part, in one order wherever they came from."""
    files = read_files(archive) if archive else {}
    posts = {name: data.decode("latin-1") for name, data in files.items()} or _downloaded()
    groups = defaultdict(list)
    for (tree, group, _), post in sorted(
        (PurePath(name).parts[-3:], p) for name, p in posts.items()
    ):
        groups[group].append((post.partition("\n\n")[2], part_in(tree)))
    return groups


def twenty_newsgroups(dataset: Dataset) -> RawData:
    groups = _posts_by_group(cache.local_copy(FILE))
    texts, parts = zip(*(post for posts in groups.values() for post in posts), strict=True)
    labels = [group for group, posts in groups.items() for _ in posts]
    return RawData({"text": list(texts)}, labels, parts=parts)


def news_2x2(dataset: Dataset) -> RawData:
    groups = _posts_by_group(cache.local_copy(FILE))
    views: dict[str, list[str]] = {"computers": [], "politics": []}
    labels = []
    for label, pair in JOINED_GROUPS.items():
        n_rows = min(len(groups[group]) for group in pair)
        labels += [label] * n_rows
        for texts, group in zip(views.values(), pair, strict=True):
            order = streams.permutation(0, group, len(groups[group]))
            texts += [groups[group][post][0] for post in order[:n_rows]]
    return RawData(views, labels)
