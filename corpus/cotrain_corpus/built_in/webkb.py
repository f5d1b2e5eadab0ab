"""Blum and Mitchell's course pages: each page's text, and that of the links to it."""

from pathlib import Path

import pooch

from cotrain_corpus import cache
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.preparation.markup import visible_text
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers.files import read_files

FILE = "course-cotrain-data.tar.gz"
URL = f"https://www.cs.cmu.edu/afs/cs.cmu.edu/project/theo-51/www/co-training/data/{FILE}"
SHA256 = "1f0d9d7f55c90754e7581272d67613e7c358323e44e2b84c438bed063653e7db"


def _found() -> Path | None:
    downloaded = cache.cache_folder() / FILE
    return cache.local_copy(FILE) or (downloaded if downloaded.is_file() else None)


def at_hand() -> bool:
    return _found() is not None


def _download() -> Path:
    try:
        if not cache.may_download():
            raise FileNotFoundError(FILE)
        return Path(pooch.retrieve(URL, SHA256, fname=FILE, path=cache.cache_folder()))
    except (OSError, ValueError) as error:
        raise cache.not_at_hand(FILE, error) from None


def course_pages(dataset: Dataset) -> RawData:
    trees: dict[str, dict[tuple[str, str], str]] = {"fulltext": {}, "inlinks": {}}
    for name, page in read_files(_found() or _download()).items():
        match name.split("/")[-3:]:
            case [tree, label, url] if tree in trees:
                trees[tree][label, url] = visible_text(page.decode("latin-1"))
    pages = sorted(trees["fulltext"])
    views = {
        "page": [trees["fulltext"][page] for page in pages],
        "links": [trees["inlinks"].get(page, "") for page in pages],
    }
    return RawData(views, [label for label, _ in pages])
