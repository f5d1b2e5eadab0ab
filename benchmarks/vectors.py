"""Memory to load a user's embeddings, and to build a neighbour graph. Linux only.

python benchmarks/vectors.py [loading] [graph]
"""

import sys
import tempfile
from pathlib import Path

from measuring import cost_of

# Run apart, as a child's peak memory starts from its parent's.
WRITE = """
import numpy as np, pandas as pd
vectors = np.random.default_rng(0).normal(size=(20_000, 384)).astype(np.float32)
frame = pd.DataFrame({"label": np.arange(len(vectors)) % 4})
frame.to_csv("labels.csv", index=False)
frame.assign(vector=list(vectors)).to_parquet("rows.parquet")
np.save("vectors.npy", vectors)
"""
IDLE = """
from pathlib import Path
import cotrain_corpus.readers.formats, cotrain_corpus.tables.columns
from cotrain_corpus.diagnostics import warnings
from cotrain_corpus.sources import load_corpus
from cotrain_corpus.dataset import Dataset
"""
LOAD = (
    IDLE + "warnings(load_corpus(Dataset(source={!r}, label='label', views={{'v': {!r}}}), Path()))"
)
SIZE_MIB = 20_000 * 384 * 4 / 2**20
GRAPH = """
import numpy as np, cotrain
X = np.random.default_rng(0).standard_normal((100_000, 384), dtype=np.float32)
cotrain.LabelSpreadingClassifier().fit(X, np.where(np.arange(len(X)) < 40, np.arange(len(X)) % 4, -1))
"""


def loading(folder):
    cost_of("-c", WRITE, cwd=folder)
    idle = cost_of("-c", IDLE).peak_mib
    for source, view in (("rows.parquet", "vector"), ("labels.csv", {"source": "vectors.npy"})):
        cost = cost_of("-c", LOAD.format(source, view), cwd=folder)
        print(
            f"{source}, {view}: {cost}; {(cost.peak_mib - idle) / SIZE_MIB:.1f} times their size above idle"
        )


def graph(folder):
    print("label spreading on 100,000 rows of 384:", cost_of("-c", GRAPH))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("loading", "graph"):
        with tempfile.TemporaryDirectory() as scratch:
            {"loading": loading, "graph": graph}[name](Path(scratch))
