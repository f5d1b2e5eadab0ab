"""Divides the public corpora by source: two thirds to explore, and a third to confirm settings on.

    python benchmarks/draw_sources.py > benchmarks/sources.toml

Sources are shuffled within each kind, and every third one is set aside, so that both lists hold
every kind. Nothing but names and languages is read.
"""

import csv
import hashlib
import json
import os
from pathlib import Path

import numpy as np

# The seed of the one draw that the benchmarks rest on. It must never change.
SEED = int.from_bytes(hashlib.blake2b(b"0/sources", digest_size=16).digest(), "little")

ENGLISH = "English text"
OTHER_LANGUAGE = "text in another language"
FEATURES = "ready-made features"
# The sources that $COTRAIN_DATA/text/sources.csv does not list
UNLISTED_KINDS = {
    **dict.fromkeys(["20newsgroups", "ag-news", "sms", "webkb"], ENGLISH),
    "nusax": OTHER_LANGUAGE,
    **dict.fromkeys(
        ["advertisements", "bbc", "cora", "digits", "mfeat", "reuters-1200", "reuters-acq"],
        FEATURES,
    ),
}


def read_kinds(folder):
    """Return the kind of each source, by its name."""
    with (folder / "text" / "sources.csv").open(encoding="utf-8") as file:
        listed_kinds = {
            row["origin"]: ENGLISH if row["language"] == "English" else OTHER_LANGUAGE
            for row in csv.DictReader(file)
        }
    return listed_kinds | UNLISTED_KINDS


def divide(kinds):
    """Return the names of the sources to "explore", and of those to "confirm" on."""
    names = sorted(kinds)
    # NumPy keeps PCG64's raw output the same across its versions, but not its own shuffling.
    order = np.argsort(np.random.PCG64(SEED).random_raw(len(names)))
    shuffled = [names[index] for index in order]
    confirm = sorted(shuffled, key=kinds.get)[2::3]
    return {"explore": sorted(set(names) - set(confirm)), "confirm": sorted(confirm)}


if __name__ == "__main__":
    print(
        "# Written by draw_sources.py. Look at no result on `confirm` until the settings are fixed."
    )
    for group, names in divide(read_kinds(Path(os.environ["COTRAIN_DATA"]))).items():
        print(f"\n{group} = {json.dumps(names, indent=4)}")
