"""A prepared corpus as a file, to be sent to a cluster. It holds no pickle."""

import json
from dataclasses import fields, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from cotrain_core.features import Features
from cotrain_sweep.data.corpus import Corpus

ARRAYS = ("labels", "feature_names")


def pack(corpus: Corpus, path: Path) -> None:
    names = {field.name for field in fields(Corpus)} - {"features", *ARRAYS}
    features = corpus.features
    np.savez_compressed(
        path,
        about=json.dumps({name: getattr(corpus, name) for name in sorted(names)}),
        **{name: getattr(corpus, name) for name in ARRAYS},
        **features.by_row._asdict(),
        **{name: getattr(features, name) for name in ("bounds", "dense")},
    )


def unpack(path: Path) -> Corpus:
    with np.load(path, allow_pickle=False) as kept:
        about = json.loads(str(kept["about"]))
        bounds, start = kept["bounds"], kept["start"].view(np.int32)
        arrays = kept["value"], kept["other"].view(np.int32), start
        matrix = sparse.csr_array(arrays, shape=(len(start) - 1, bounds[-1]))
        features = Features.of([matrix[:, first:last] for first, last in pairwise(bounds)])
        about |= {name: tuple(value) for name, value in about.items() if isinstance(value, list)}
        about |= {name: kept[name] for name in ARRAYS}
        return Corpus(features=replace(features, dense=bool(kept["dense"])), **about)
