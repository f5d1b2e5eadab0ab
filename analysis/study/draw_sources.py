"""Divides the public corpora by source: two thirds to explore, and a third to confirm claims on.

    python analysis/study/draw_sources.py > analysis/study/sources.toml

Sources are shuffled within each kind, and every third one is set aside, so that both lists hold
every kind. Nothing but names and languages is read.
"""

import csv
import json
import os
from pathlib import Path

from cotrain_core import streams

SEED = 0
ENGLISH, OTHER, FEATURES = "English text", "text in another language", "ready-made features"
OUTSIDE_THE_LIST = {
    **dict.fromkeys(["20newsgroups", "ag-news", "sms", "webkb"], ENGLISH),
    "nusax": OTHER,
    **dict.fromkeys(
        ["advertisements", "bbc", "cora", "digits", "mfeat", "reuters-1200", "reuters-acq"],
        FEATURES,
    ),
}


def kinds(folder):
    with (folder / "text" / "sources.csv").open(encoding="utf-8") as file:
        listed = {
            row["origin"]: ENGLISH if row["language"] == "English" else OTHER
            for row in csv.DictReader(file)
        }
    return listed | OUTSIDE_THE_LIST


def drawn(kind_of):
    names = sorted(kind_of)
    shuffled = [names[place] for place in streams.permutation(SEED, "sources", len(names))]
    confirm = sorted(shuffled, key=kind_of.get)[2::3]
    return {"explore": sorted(set(names) - set(confirm)), "confirm": sorted(confirm)}


if __name__ == "__main__":
    print(
        "# Written by draw_sources.py. Look at no result on `confirm` until the claims are fixed."
    )
    for third, names in drawn(kinds(Path(os.environ["COTRAIN_DATA"]))).items():
        print(f"\n{third} = {json.dumps(names, indent=4)}")
