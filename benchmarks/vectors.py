"""Memory to load a user's embeddings, and to build a neighbour graph. Linux only.

python benchmarks/vectors.py [loading] [graph]
"""

import sys
import tempfile

from command_cost import cost_of

N_ROWS, N_COLUMNS = 20_000, 384
VECTORS_MIB = N_ROWS * N_COLUMNS * 4 / 2**20

# Even the files are written in a child process, since a child's peak memory starts from its parent's.
WRITE_FILES = f"""
import numpy as np, pandas as pd
vectors = np.random.default_rng(0).normal(size=({N_ROWS}, {N_COLUMNS})).astype(np.float32)
frame = pd.DataFrame(dict(label=np.arange(len(vectors)) % 4))
frame.to_csv("labels.csv", index=False)
frame.assign(vector=list(vectors)).to_parquet("rows.parquet")
np.save("vectors.npy", vectors)
"""
IMPORTS = """
import cotrain_corpus.readers.formats, cotrain_corpus.sources, cotrain_corpus.tables.columns
from cotrain import load_corpus
from cotrain_corpus.diagnostics import find_warnings
"""
SPREAD_LABELS = """
import numpy as np, cotrain
X = np.random.default_rng(0).standard_normal((100_000, 384), dtype=np.float32)
rows = np.arange(len(X))
cotrain.LabelSpreadingClassifier().fit(X, np.where(rows < 40, rows % 4, -1))
"""


def loading():
    """Print the cost of loading vectors from a column of a Parquet file, and from an .npy file."""
    with tempfile.TemporaryDirectory() as folder:
        cost_of("-c", WRITE_FILES, cwd=folder)
        idle_mib = cost_of("-c", IMPORTS).peak_mib
        for source, view in (("rows.parquet", "vector"), ("labels.csv", {"source": "vectors.npy"})):
            block = {"source": source, "label": "label", "views": {"vectors": view}}
            cost = cost_of("-c", f"{IMPORTS}find_warnings(load_corpus({block!r}))", cwd=folder)
            n_copies = (cost.peak_mib - idle_mib) / VECTORS_MIB
            print(f"{source}, {view}: {cost}; {n_copies:.1f} times their size above idle")


def graph():
    """Print the cost of label spreading on many vectors."""
    print("label spreading on 100,000 rows of 384:", cost_of("-c", SPREAD_LABELS))


BENCHMARKS = {"loading": loading, "graph": graph}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
