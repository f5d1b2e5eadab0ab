"""Each run's baselines, and their results.

An *outcome* is a fit read after k rounds. Runs that differ only in CA's thresholds share one.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cotrain_analysis.sweeps.settings import ACTIVE_LEARNERS, BASELINES
from cotrain_core.common.metrics import METRICS
from cotrain_sweep.store.results import Results

OUTCOME = ["fit_id", "k"]  # the columns that identify an outcome


def one_per_outcome(runs: pd.DataFrame) -> pd.DataFrame:
    """Return one run of each outcome, so that no accuracy is counted twice."""
    return runs.sort_values([*OUTCOME, "run_id"]).drop_duplicates(OUTCOME)


def is_among(ids: pd.Series, others: pd.Series) -> pd.Series:
    """Mark the `ids` that are in `others`. `Series.isin` would make a Python object of each of those."""
    found = pc.is_in(pa.array(ids, pa.large_string()), pa.array(others, pa.large_string()))
    return pd.Series(np.asarray(found), ids.index)


def needs_self_training(runs: pd.DataFrame) -> pd.Series:
    """Mark the runs that label rows of U by quota, whose baselines thus include self-training."""
    return runs.m.notna() & ~runs.algorithm.isin([*BASELINES, *ACTIVE_LEARNERS])


def baseline_pairs(stores: Sequence[Results], runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each outcome among `runs` and each of its baselines.

    The columns are `OUTCOME`, the baseline's `role`, its fit id in `baseline`, its
    `baseline_k`, and its result in each of the `METRICS`.
    """
    runs = runs.drop_duplicates("run_id")
    pairs = _paired_run_ids(stores, runs)
    baseline_results = runs[["run_id", *OUTCOME, *METRICS]].rename(
        columns={"run_id": "baseline_run_id", "fit_id": "baseline", "k": "baseline_k"}
    )
    pairs = pairs.merge(runs[["run_id", *OUTCOME]]).merge(baseline_results)
    return pairs.drop_duplicates([*OUTCOME, "role"])[
        [*OUTCOME, "role", "baseline", "baseline_k", *METRICS]
    ]


def _paired_run_ids(stores: Sequence[Results], runs: pd.DataFrame) -> pd.DataFrame:
    """Return the stores' `baselines` tables, with pairs inferred from settings where those lack any."""
    pairs = pd.concat([store.baselines for store in stores])
    has_supervised = is_among(runs.run_id, pairs.run_id[pairs.role == "supervised"])
    has_self_training = is_among(
        runs.run_id, pairs.run_id[pairs.role.str.startswith("self-training")]
    )
    lacks_baseline = (runs.algorithm != "supervised") & ~has_supervised
    lacks_baseline |= needs_self_training(runs) & ~has_self_training
    if not lacks_baseline.any() or not runs.algorithm.isin(BASELINES).any():
        return pairs
    from cotrain_sweep.store.inferred_baselines import CA_MEMBER_COLUMNS, infer_baselines

    datasets = [facts for store in stores for facts in store.datasets.values()]
    ca_parts = (part for store in stores for part in store.read_in_pieces("ca", CA_MEMBER_COLUMNS))
    return pd.concat([pairs, infer_baselines(runs[lacks_baseline], runs, datasets, ca_parts)])


def baseline_values(rows: pd.DataFrame, pairs: pd.DataFrame, role: str, column: str) -> pd.Series:
    """Return a column of `baseline_pairs` for each row's baseline in `role`, or NaN if it has none."""
    in_role = pairs.loc[pairs.role == role, [*OUTCOME, column]]
    return rows[OUTCOME].merge(in_role, how="left")[column].set_axis(rows.index)


def random_labelling_at_same_budget(
    stores: Sequence[Results], runs: pd.DataFrame, pairs: pd.DataFrame, metric: str
) -> pd.Series:
    """Return the `metric` of `random-labelling` when it had as many labels as each run ended with.

    Once its views nearly agree, Co-Testing asks fewer than m questions a round. So its baseline is
    read off the baseline's curve, and not at its end. Runs without that baseline are left out.
    """
    baseline_ids = baseline_values(runs, pairs, "random-labelling", "baseline")
    runs = runs.assign(baseline=baseline_ids).dropna(subset="baseline")
    if runs.empty:
        return pd.Series(dtype=float)
    is_wanted = pc.field("fit_id").isin([*runs.fit_id, *runs.baseline])
    columns = ["fit_id", "iteration", "n_labelled", metric]
    parts = [
        part.filter(is_wanted)
        for store in stores
        for part in store.read_in_pieces("iterations", columns)
    ]
    iterations = pa.concat_tables(parts).to_pandas().drop_duplicates(["fit_id", "iteration"])
    curves = dict(list(iterations.sort_values("iteration").groupby("fit_id")))
    values = []
    for run in runs.itertuples():
        n_labels = curves[run.fit_id].n_labelled.iloc[run.iterations]
        baseline_curve = curves[run.baseline]
        values.append(np.interp(n_labels, baseline_curve.n_labelled, baseline_curve[metric]))
    return pd.Series(values, index=runs.index)
