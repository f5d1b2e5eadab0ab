"""The table that the questions about the grid start from: a row for each fit of co-training and k."""

import pandas as pd

from cotrain_analysis import cases_by_k

AS_THEY_COME, PAIRED, VOTES = "as they come", "paired", "votes against text"
KIND_OF_SPEC = {"natural": AS_THEY_COME, "intents": AS_THEY_COME, "paired": PAIRED, "votes": VOTES}
NAME_OF_SPLIT = {"natural": "own views", "random": "random split", "embedding": "words, embedding"}
FIRST_SEED_OF_FORECAST = 3
SKEWED_ABOVE = 1.5  # the size of the largest class, over the mean size
# The setting that gained most on the exploring sources
START_M_AND_K = "m == 10 and k == 30"
START = f"{START_M_AND_K} and quota == 'proportional'"


def read_cases(folder):
    """Return the cases of the stores in `folder`, controls included, without the forecast's fits.

    They gain the columns `kind`, `views_name` and `is_skewed`.
    """
    tables = [
        cases_by_k(store, thresholds=True).assign(kind=KIND_OF_SPEC[store.name.split("-")[0]])
        for store in sorted(folder.iterdir())
    ]
    cases = pd.concat(tables, ignore_index=True)
    cases = cases[cases.seed < FIRST_SEED_OF_FORECAST]
    split_names = cases.split.replace(NAME_OF_SPLIT)
    majority_share = cases.groupby("dataset").majority_share.transform("mean")
    cases = cases.copy().assign(
        views_name=split_names.where(cases.kind == AS_THEY_COME, cases.kind),
        is_skewed=majority_share * cases.n_classes > SKEWED_ABOVE,
    )
    # A copy joins the many columns into blocks, without which pandas warns of slowness.
    return cases.astype({"m": int, "k": int, "labels": int}).copy()
