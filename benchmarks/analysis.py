"""Time and memory of `report` on a large store, and of `advise` on 20,000 documents.

python benchmarks/analysis.py results/study/corpora
"""

import os
import sys
import tempfile
from pathlib import Path

from documents import write_documents
from measuring import cost_of

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("report:", cost_of("-m", "cotrain", "report", sys.argv[1], "--out", folder))
        write_documents(Path(folder, "documents.csv"), 20_000, n_labelled=40)
        empty_cache = os.environ | {"COTRAIN_CACHE": folder}
        print(
            "advise:",
            cost_of("-m", "cotrain", "advise", Path(folder, "documents.csv"), env=empty_cache),
        )
