"""Loaders for corpora in formats of their own. Each returns (views, labels)."""

import tarfile
import zipfile

import numpy as np
import pandas as pd
from scipy import sparse

# The number of terms in each view of the advertisements, in the order of their columns
ADVERTISEMENT_VIEWS = {"url": 457, "origurl": 495, "ancurl": 472, "alt": 111, "caption": 19}


def linqs(path):
    """Load a LINQS archive. The views are each page's words, and the pages that it is linked with."""
    with tarfile.open(path) as archive:
        content = _read_tables(archive, ".content")  # a page's id, its words and its label
        citations = _read_tables(archive, ".cites")  # the ids of a cited and a citing page
    pages = pd.Index(content[0])
    cited, citing = pages.get_indexer(citations[0]), pages.get_indexer(citations[1])
    links = sparse.csr_array(
        (np.ones(len(citations)), (cited, citing)), shape=(len(pages), len(pages))
    )
    views = {"words": sparse.csr_array(content.iloc[:, 1:-1]), "links": (links + links.T) > 0}
    return views, content.iloc[:, -1]


def _read_tables(archive, suffix):
    """Return the archive's files that have a suffix, stacked into one table."""
    names = sorted(name for name in archive.getnames() if name.endswith(suffix))
    return pd.concat(
        [pd.read_csv(archive.extractfile(name), sep=r"\s+", header=None) for name in names]
    )


def advertisements(path):
    """Load Kushmerick's images. The first four columns, which are often missing, are left out."""
    with zipfile.ZipFile(path) as archive:
        rows = pd.read_csv(archive.open("ad.data"), header=None, low_memory=False)
    terms = sparse.csr_array(rows.iloc[:, 4:-1].to_numpy(dtype=float))
    views, start = {}, 0
    for name, n_terms in ADVERTISEMENT_VIEWS.items():
        views[name] = terms[:, start : start + n_terms]
        start += n_terms
    return views, rows.iloc[:, -1].str.rstrip(".")
