"""Texts to vectors. Each is kept on disk by text and model, so that it is worked out only once."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple, TypeAlias

import chardet
import numpy as np

from cotrain_core.common.notes import Note
from cotrain_corpus.cache import cache_folder, sealed, unsealed
from cotrain_corpus.preparation.embedding_models import Embedder, Vectors

Progress: TypeAlias = Callable[[int, int], None]  # texts done, and to be done in all
TEXTS_AT_A_TIME = 512  # the most that Ctrl-C loses
MOST_CHARACTERS = 50_000  # far past what any model reads; tokenising more would only take time


class Embedded(NamedTuple):
    vectors: Vectors
    identity: bytes  # of the texts and the model: the floats differ a little between machines
    notes: list[Note]


def looks_english(texts: Sequence[str]) -> bool:
    sample = "\n".join(text[:300] for text in texts[:: max(len(texts) // 200, 1)])
    return chardet.detect(sample.lower().encode(errors="replace"))["language"] == "en"


def embedded(texts: Sequence[str], model: Embedder, progress: Progress | None = None) -> Embedded:
    clean = [(model.prompt + text[:MOST_CHARACTERS]).encode(errors="replace") for text in texts]
    keys = [hashlib.blake2b(text, digest_size=16).digest() for text in clean]
    found: dict[bytes, tuple[bytes, int]] = {}
    with closing(_cache_of(model)) as cache:
        with suppress(sqlite3.Error):  # a cache that fails only costs time
            for key in keys:
                row = cache.execute("select kept from vectors where key = ?", [key]).fetchone()
                if row and isinstance(row[0], bytes) and (kept := unsealed(row[0])):
                    found[key] = kept[1:], kept[0]
        # Like lengths together, as batches are made of those.
        new = sorted(
            {k: t for k, t in zip(keys, clean, strict=True) if k not in found}.items(),
            key=lambda own: -len(own[1]),
        )
        for start in range(0, len(new), TEXTS_AT_A_TIME):
            some = dict(new[start : start + TEXTS_AT_A_TIME])
            vectors, was_cut = model.embed([text.decode() for text in some.values()])
            rows = list(zip(some, map(np.ndarray.tobytes, vectors), was_cut.tolist(), strict=True))
            found |= {key: (vector, cut) for key, vector, cut in rows}
            with suppress(sqlite3.Error), cache:
                cache.executemany(
                    "insert or replace into vectors values (?, ?)",
                    [(key, sealed(bytes([cut]) + vector)) for key, vector, cut in rows],
                )
            if progress:
                progress(start + len(some), len(new))
    notes = []
    if n_cut := sum(found[key][1] for key in keys):
        notes.append(
            Note(
                "truncated-texts",
                f"{n_cut:,} of {len(keys):,} texts are too long for the model, which sees only their beginning.",
            )
        )
    if not looks_english(texts) and model.is_english:
        notes.append(
            Note(
                "not-english",
                f"{model.name} is an English model, and these texts do not look English. Name a "
                'multilingual one, such as "paraphrase-multilingual-MiniLM-L12-v2".',
                "warning",
            )
        )
    whole = np.frombuffer(b"".join(found[key][0] for key in keys), dtype=np.float32)
    identity = hashlib.sha256(b"".join([model.revision.encode(), *keys])).digest()
    return Embedded(whole.reshape(len(keys), -1), identity, notes)


def _cache_of(model: Embedder) -> sqlite3.Connection:
    path = cache_folder() / "embeddings" / f"{model.revision[:40]}.sqlite"
    with suppress(OSError, sqlite3.Error):
        path.parent.mkdir(parents=True, exist_ok=True)
        cache = sqlite3.connect(path, timeout=30)
        cache.execute("create table if not exists vectors (key blob primary key, kept blob)")
        return cache
    return sqlite3.connect(":memory:")
