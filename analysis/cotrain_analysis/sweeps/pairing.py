"""Sets each run beside the baselines that the store names for it."""

from collections.abc import Sequence

import pandas as pd

from cotrain_analysis.sweeps.settings import ASKING, BASELINES
from cotrain_sweep.store.results import Results

OUTCOME = ["fit_id", "k"]


def one_per_outcome(runs: pd.DataFrame) -> pd.DataFrame:
    """Runs that differ only in their thresholds have one accuracy: count it once."""
    return runs.sort_values([*OUTCOME, "run_id"]).drop_duplicates(OUTCOME)


def picks(runs: pd.DataFrame) -> pd.Series:
    """Whether self-training on as many rows belongs among a run's baselines."""
    return runs.m.notna() & ~runs.algorithm.isin([*BASELINES, *ASKING])


def pairs_in(stores: Sequence[Results], runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each outcome and `role`, with that baseline's `metric` and its fit, `baseline`."""
    runs = runs.drop_duplicates("run_id")
    pairs = pd.concat([store.baselines for store in stores])
    lacks = ~runs.run_id.isin(pairs.run_id[pairs.role == "supervised"]) & (
        runs.algorithm != "supervised"
    )
    lacks |= picks(runs) & ~runs.run_id.isin(
        pairs.run_id[pairs.role.str.startswith("self-training")]
    )
    if lacks.any() and runs.algorithm.isin(BASELINES).any():
        from cotrain_sweep.store.inferred_baselines import MEMBERS, inferred_baselines

        datasets = [facts for store in stores for facts in store.datasets.values()]
        ca = (part for store in stores for part in store.parts("ca", MEMBERS))
        pairs = pd.concat([pairs, inferred_baselines(runs[lacks], runs, datasets, ca)])
    theirs = runs[["run_id", "fit_id", metric]].set_axis(
        ["baseline_run_id", "baseline", metric], axis=1
    )
    pairs = pairs.merge(runs[["run_id", *OUTCOME]]).merge(theirs)
    return pairs.drop_duplicates([*OUTCOME, "role"])[[*OUTCOME, "role", "baseline", metric]]


def baseline(rows: pd.DataFrame, pairs: pd.DataFrame, role: str, column: str) -> pd.Series:
    """For each of `rows`; NaN where it has no such baseline."""
    own = pairs.loc[pairs.role == role, [*OUTCOME, column]]
    return rows[OUTCOME].merge(own, how="left")[column].set_axis(rows.index)
