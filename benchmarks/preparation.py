"""Time and memory from a CSV file to a corpus, first with an empty cache and then again.

python benchmarks/preparation.py
"""

import os
import tempfile
from pathlib import Path

from command_cost import cost_of
from documents import write_documents

PREPARE = (
    "import sys; from cotrain_corpus.inferred_dataset import open_data; open_data(sys.argv[1], {})"
)

if __name__ == "__main__":
    for n_documents in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "documents.csv")
            write_documents(path, n_documents)
            env = os.environ | {"COTRAIN_CACHE": folder}
            first = cost_of("-c", PREPARE, path, env=env)
            again = cost_of("-c", PREPARE, path, env=env)
            file_mb = path.stat().st_size / 1e6
            print(f"{n_documents:,} documents, {file_mb:.0f} MB: {first}; cached {again}")
