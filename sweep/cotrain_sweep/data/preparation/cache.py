"""Word counts are kept on disk, under a hash of the texts and of how they were prepared."""

import hashlib
import io
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cotrain_core.arrays import Ints, Matrix
from cotrain_sweep.data.kept import keep, recall
from cotrain_sweep.ids import canonical
from cotrain_sweep.spec.dataset import TEXT_KEYS, Dataset

PREPARATION_VERSION = 1  # raise it when `text.count_terms` gives other counts


def term_counts(
    texts: Sequence[str], dataset: Dataset, training: Ints | None = None
) -> tuple[Matrix, list[str]]:
    settings = {key: getattr(dataset, key) for key in TEXT_KEYS}
    content = hashlib.sha256(canonical([PREPARATION_VERSION, settings]).encode())
    if training is not None:
        content.update(canonical(training.tolist()).encode())
    for text in texts:
        content.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))
    name = f"counts/{content.hexdigest()[:32]}"
    if data := recall(name):
        kept = np.load(io.BytesIO(data))
        terms = kept["terms"].tobytes().decode().splitlines()
        arrays = kept["data"], kept["indices"], kept["indptr"]
        return sparse.csr_array(arrays, shape=(len(texts), len(terms))), terms

    from cotrain_sweep.data.preparation.text import count_terms  # NLTK takes a second to import

    counts, terms = count_terms(texts, dataset, training)
    file, listed = io.BytesIO(), np.frombuffer("\n".join(terms).encode(), dtype=np.uint8)
    np.savez(file, data=counts.data, indices=counts.indices, indptr=counts.indptr, terms=listed)
    keep(name, file.getvalue())
    return counts, terms
