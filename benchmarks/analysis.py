"""Time and memory of `advise` on 20,000 texts, and of `report` on any stores named. Needs COTRAIN_DATA.

python benchmarks/analysis.py [results/study/explore results/study/confirm]
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from measuring import cost_of

CORPORA = ("airline-tweets", "legal-roles", "liar", "sst5", "subj")  # each is a class
N_LABELLED = 100


def texts():
    folder = Path(os.environ["COTRAIN_DATA"], "text")
    own = [pd.read_parquet(folder / f"{name}.parquet").assign(label=name) for name in CORPORA]
    rows = pd.concat(own).sample(frac=1, random_state=0, ignore_index=True)
    return rows.assign(label=rows.label[:N_LABELLED])[["label", "text"]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        texts().to_csv(path := Path(folder, "texts.csv"), index=False)
        for when in ("the first time", "once embedded"):
            print(f"advise, {when}:", cost_of("-m", "cotrain", "advise", path))
        if stores := sys.argv[1:]:
            print("report:", cost_of("-m", "cotrain", "report", *stores, "--out", folder))
