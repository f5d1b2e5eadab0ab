"""Pairs each run with its baselines on the same partition."""

from collections.abc import Iterable, Mapping

import pandas as pd

SAME_START = ["partition_id", "views", "learner", "learner_params"]
SAME_PICKING = ["m", "k", "quota", "pool", "select"]
# name: the axes that a baseline must share with the run
BASELINES = {
    "supervised": SAME_START,
    "all-labels": SAME_START,
    "self-training": SAME_START + SAME_PICKING,
    "no-exchange": SAME_START + SAME_PICKING + ["split", "split_params"],
    "random-labelling": [*SAME_START, "m", "k", "split", "split_params"],
}
ASKING = ("co-testing", "random-labelling")  # they are given true labels of U
SETTINGS = [
    "dataset", "algorithm", "split", "views", "learner", "labelled", "doc_length", "m", "k",
    "unlabelled", "test", "balanced", "quota", "pool", "select",
    "algorithm_params", "split_params", "learner_params", "method_version",
]  # fmt: skip


def one_per_outcome(runs: pd.DataFrame) -> pd.DataFrame:
    """Runs that differ only in their thresholds have one accuracy: count it once."""
    return runs.sort_values(["fit_id", "k", "run_id"]).drop_duplicates(["fit_id", "k"])


def baseline(runs: pd.DataFrame, of: pd.DataFrame, name: str, metric: str) -> pd.Series:
    """The `metric` of the baseline `name` for each row of `of`; NaN where `runs` has none.

    A baseline that picks does so for all `of.n_pickers` classifiers, at so many times the m.
    """
    keys = BASELINES[name]
    candidates = runs[runs.algorithm == name].sort_values("method_version")
    wanted = of[[*keys, "doc_length"]]
    if "m" in keys:
        is_alike = of.algorithm.isin(ASKING) == (name in ASKING)
        wanted = wanted.assign(m=(of.m * of.n_pickers).where(is_alike))
    wanted = wanted.fillna({"quota": "equal", "select": "confident"})  # where the run ignores them

    def look_up(among: pd.DataFrame, on: list[str]) -> pd.Series:
        among = among.drop_duplicates(on, keep="last")[[*on, metric]]
        return wanted.merge(among, on=on, how="left")[metric].set_axis(of.index)

    # A baseline's learner may ignore the document length that the run's other learner uses.
    exact = look_up(candidates, [*keys, "doc_length"])
    return exact.fillna(look_up(candidates[candidates.doc_length.isna()], keys))


def paired_gains(runs: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """A row for each fit and k, with its `gain` over `supervised`, and that baseline's `metric`."""
    runs = one_per_outcome(runs)
    paired = runs[runs.algorithm != "supervised"].reset_index(drop=True)
    paired["supervised"] = baseline(runs, paired, "supervised", metric)
    return paired.assign(gain=paired[metric] - paired.supervised)


def n_pickers(runs: pd.DataFrame, views: Mapping[str, Iterable[str]]) -> pd.Series:
    """How many classifiers each pick m rows of a class in a round. `views` are by corpus id."""

    def count(corpus_id: str, chosen: str) -> int:
        names = list(views[corpus_id])
        inside_names = sum(name.count("+") for name in names if name in chosen)
        return chosen.count("+") - inside_names + 1 if chosen else len(names)

    keys = list(zip(runs.corpus_id, runs.views.fillna(""), strict=True))
    counts = {key: count(*key) for key in set(keys)}
    n_views = pd.Series([counts[key] for key in keys], index=runs.index, dtype=float)
    return n_views.where(runs.split == "natural", 2).mask(runs.algorithm.isin(ASKING), 1)
