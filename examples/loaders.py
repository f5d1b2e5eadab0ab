"""Loaders for corpora in formats of their own. Each returns (views, labels)."""

import tarfile
import zipfile

import numpy as np
import pandas as pd
from scipy import sparse


def linqs(path):
    """A LINQS archive: each page's words, and the pages that it is linked with."""
    with tarfile.open(path) as archive:

        def table(suffix):
            names = sorted(name for name in archive.getnames() if name.endswith(suffix))
            files = map(archive.extractfile, names)
            return pd.concat([pd.read_csv(file, sep=r"\s+", header=None) for file in files])

        content, cites = table(".content"), table(".cites")
    pages = pd.Index(content[0])
    cited, citing = pages.get_indexer(cites[0]), pages.get_indexer(cites[1])
    links = sparse.csr_array((np.ones(len(cites)), (cited, citing)), shape=(len(pages),) * 2)
    views = {"words": sparse.csr_array(content.iloc[:, 1:-1]), "links": (links + links.T) > 0}
    return views, content.iloc[:, -1]


def advertisements(path):
    """Kushmerick's images. The four columns of geometry, often missing, are left out."""
    with zipfile.ZipFile(path) as archive:
        rows = pd.read_csv(archive.open("ad.data"), header=None, low_memory=False)
    terms = sparse.csr_array(rows.iloc[:, 4:-1].to_numpy(dtype=float))
    widths = {"url": 457, "origurl": 495, "ancurl": 472, "alt": 111, "caption": 19}
    ends = np.cumsum(list(widths.values()))
    views = {
        name: terms[:, end - n : end] for (name, n), end in zip(widths.items(), ends, strict=True)
    }
    return views, rows.iloc[:, -1].str.rstrip(".")
