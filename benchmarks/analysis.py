"""Time and memory of `advise` on 20,000 documents, and of `report` on any stores named.

python benchmarks/analysis.py [results/study/explore results/study/confirm]
"""

import sys
import tempfile
from pathlib import Path

from documents import write_documents
from measuring import cost_of

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_documents(path := Path(folder, "documents.csv"), 20_000, n_labelled=40)
        for when in ("the first time", "once embedded"):
            print(f"advise, {when}:", cost_of("-m", "cotrain", "advise", path))
        if stores := sys.argv[1:]:
            print("report:", cost_of("-m", "cotrain", "report", *stores, "--out", folder))
