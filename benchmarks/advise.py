"""Time and memory of `advise` on 20,000 texts, and of `report` on any stores named. Needs COTRAIN_DATA.

python benchmarks/advise.py [STORE ...]
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from command_cost import cost_of

CORPORA = ("airline-tweets", "legal-roles", "liar", "sst5", "subj")
N_LABELLED = 100


def partly_labelled_texts():
    """Return the shuffled texts of all the corpora. The first few have their corpus as a label."""
    folder = Path(os.environ["COTRAIN_DATA"], "text")
    corpora = [pd.read_parquet(folder / f"{name}.parquet").assign(label=name) for name in CORPORA]
    rows = pd.concat(corpora).sample(frac=1, random_state=0, ignore_index=True)
    return rows.assign(label=rows.label[:N_LABELLED])[["label", "text"]]


if __name__ == "__main__":
    stores = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.csv")
        partly_labelled_texts().to_csv(path, index=False)
        for when in ("the first time", "once embedded"):
            print(f"advise, {when}:", cost_of("-m", "cotrain", "advise", path))
        if stores:
            print("report:", cost_of("-m", "cotrain", "report", *stores, "--out", folder))
