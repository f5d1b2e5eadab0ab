"""A prepared corpus as a file, to be sent to a cluster. It holds no pickle."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import TRAIN, Corpus
from cotrain_core.features.views import Features

CSR = ("data", "indices", "indptr")


def pack(corpus: Corpus, path: Path) -> None:
    about = {field.name: getattr(corpus, field.name) for field in fields(Corpus)}
    features = about.pop("features")
    about["notes"] = [asdict(note) for note in corpus.notes]
    arrays: dict[str, Any] = {
        n: about.pop(n) for n in list(about) if isinstance(about[n], np.ndarray)
    }
    for view in range(len(features.arrays)):
        if sparse.issparse(block := features.block(view)):
            arrays |= {f"{view}.{name}": getattr(block, name) for name in CSR}
        else:
            arrays[f"{view}.array"] = block
    shapes = [(features.n_rows, width) for width in np.diff(features.bounds).tolist()]
    np.savez_compressed(path, about=json.dumps([about, shapes, features.embeddings]), **arrays)


def unpack(path: Path) -> Corpus:
    with np.load(path, allow_pickle=False) as kept:
        about, shapes, embeddings = json.loads(str(kept["about"]))
        views = [
            kept[f"{view}.array"]
            if f"{view}.array" in kept
            else sparse.csr_array(tuple(kept[f"{view}.{name}"] for name in CSR), shape=shape)
            for view, shape in enumerate(shapes)
        ]
        about["notes"] = [Note(**note) for note in about["notes"]]
        about |= {name: tuple(value) for name, value in about.items() if isinstance(value, list)}
        about |= {field.name: kept[field.name] for field in fields(Corpus) if field.name in kept}
    training = None if about["parts"] is None else np.flatnonzero(about["parts"] == TRAIN)
    return Corpus(features=Features.of(views, embeddings, training), **about)
