"""The one table of runs with their baselines, and the one rule for settings.

Every summary, function, page and export reads its figures from `Outcomes.compare`.

The rule: runs that differ in any setting are never averaged, and m and k are settings. With a
validation set, m and k are chosen on it for each seed. Without one, each (m, k) stays by itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cotrain_analysis.sweeps.baselines import OUTCOME
from cotrain_analysis.sweeps.names import SPEC_VALUES, with_names
from cotrain_analysis.sweeps.settings import MAJORITY_CLASS, WITHOUT_UNLABELLED, is_unranked
from cotrain_analysis.tables import exceeds
from cotrain_core.common.metrics import METRICS
from cotrain_core.methods import axes
from cotrain_sweep.store.results import Results

CELL = ["size", "dataset", "name"]  # the runs of a cell differ in their seeds alone
METHOD_IN_PLACE = ["size", "dataset", "method"]  # m and k are chosen among the runs of one of these
STEPS = ["ensemble", "self_labelling", "exchange"]
BASELINE_KEY = {"fit_id": "baseline_fit_id", "k": "baseline_k"}
NEARLY_ALL = 0.95  # of the test rows


class Comparison(NamedTuple):
    """Runs beside their baselines, in one metric.

    Attributes:
        rows: The runs, with their `gain`, its `STEPS`, and the `reference` that it is measured from.
        leads: A row for each of those and each of its baselines: the run's index in `row`, the
            baseline's `role`, `baseline_fit_id` and `baseline_k`, and the run's `lead` over it.
    """

    rows: pd.DataFrame
    leads: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Every outcome of a sweep, which is a fit read after k rounds, and its baselines.

    Attributes:
        rows: A row for each outcome and each value of a spec that asks for it, with its names. Each
            partition has one more row, for the majority class.
        baselines: For each `row` and `role`, the `baseline_row`. Both are indices of `rows`.
    """

    rows: pd.DataFrame
    baselines: pd.DataFrame

    @classmethod
    def build(cls, sides: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]]) -> Self:
        """Return the outcomes of one sweep, or of several side by side.

        Args:
            sides: For the text that ends the names of a sweep's methods, its `unnamed_outcomes` and
                its `baseline_pairs`.
        """
        rows = pd.concat(
            [_with_majority_class(rows).assign(side=side) for side, (rows, _) in sides.items()],
            ignore_index=True,
        )
        # Two values of a spec, such as 10 labels and 5 per class, may give one run the same name.
        rows = with_names(rows).drop_duplicates(
            [*CELL, "partition_id", *OUTCOME], ignore_index=True
        )
        rows = rows.assign(
            is_ranked=~is_unranked(rows),
            collapsed=_has_collapsed(rows),
            is_chosen=False,
        )
        pairs = pd.concat([pairs.assign(side=side) for side, (_, pairs) in sides.items()])
        pairs = pairs.rename(columns={"baseline": "baseline_fit_id"})
        ids = rows[["side", *OUTCOME]]
        baseline_rows = ids.drop_duplicates().rename(columns=BASELINE_KEY)
        baselines = (
            ids.reset_index(names="row")
            .merge(pairs[["side", *OUTCOME, "role", *BASELINE_KEY.values()]])
            .merge(baseline_rows.reset_index(names="baseline_row"))
        )
        return cls(rows, baselines[["row", "role", "baseline_row"]])

    def compare(self, metric: str, *, choose: bool = True) -> Comparison:
        """Return the rows beside their baselines: after the rule, or without `choose` all of them.

        Where a run's m and k are chosen on validation, it is set against its baselines as they are
        chosen. So a lead is always the difference of two rows of the main table.
        """
        rows, baselines = self.rows, self.baselines
        if choose:
            winners = _chosen_rows(_with_last_spec_by_cell(rows), metric)
            kept = rows.index.difference(winners.index.difference(winners))
            baselines = baselines[baselines.row.isin(kept)]
            is_tuned = baselines.row.isin(winners) & baselines.baseline_row.isin(winners.index)
            tuned_rows = baselines.baseline_row[is_tuned].map(winners)
            baselines.loc[is_tuned, "baseline_row"] = tuned_rows.astype(int)
            rows = rows.loc[kept] if len(kept) < len(rows) else rows
            is_chosen = rows.index.isin(winners)
            rows = rows.assign(is_chosen=is_chosen, name=rows["name"].mask(is_chosen, rows.method))
        scores = self.rows[[*OUTCOME, *METRICS]].rename(columns=BASELINE_KEY)
        baselines = baselines.join(scores, on="baseline_row")
        rows = _with_last_spec_by_cell(rows)
        leads = baselines[["row", "role", "baseline_fit_id", "baseline_k"]].assign(
            lead=baselines.row.map(rows[metric]) - baselines[metric]
        )
        return Comparison(_with_gains(rows, baselines, metric), leads)


def unnamed_outcomes(
    outcomes: pd.DataFrame, runs: pd.DataFrame, planned: pd.DataFrame, stores: Sequence[Results]
) -> pd.DataFrame:
    """Return `outcomes` with their metrics at iteration 0, and what the specs said of them.

    Args:
        outcomes: One run of each outcome.
        runs: All the runs.
        planned: The stores' `planned_settings`.
        stores: The stores that hold them.
    """
    asked = planned.merge(runs[["run_id", *OUTCOME]])
    asked = asked.groupby([*OUTCOME, *SPEC_VALUES], dropna=False, as_index=False).in_last_spec.any()
    # What the last spec calls an outcome replaces what earlier ones called it.
    is_renamed = asked.groupby(OUTCOME, dropna=False).in_last_spec.transform("any")
    rows = outcomes.merge(asked[asked.in_last_spec | ~is_renamed])
    return rows.merge(_read_first_iterations(stores), how="left")


def in_last_spec_if_any(rows: pd.DataFrame, within: list[str]) -> pd.Series:
    """Mark the rows of the last spec, and all those of a group in which it has none."""
    return rows.in_last_spec | ~rows.groupby(within).in_last_spec.transform("any")


def _with_last_spec_by_cell(rows: pd.DataFrame) -> pd.DataFrame:
    """Count all the runs of a cell as in the last spec, if one of its seeds is."""
    return rows.assign(in_last_spec=rows.groupby(CELL).in_last_spec.transform("any"))


def _read_first_iterations(stores: Sequence[Results]) -> pd.DataFrame:
    pieces = [
        piece.filter(pc.field("iteration") == 0).drop_columns("iteration")
        for store in stores
        for piece in store.read_in_pieces("iterations", ["fit_id", "iteration", *METRICS])
    ]
    starts = pa.concat_tables(pieces).to_pandas().drop_duplicates("fit_id")
    return starts.rename(columns={metric: f"start_{metric}" for metric in METRICS})


def _with_majority_class(rows: pd.DataFrame) -> pd.DataFrame:
    """Add, for each partition, the scores of giving every test row their largest class."""
    sizes = ["partition_id", "labelled_per_class", "labelled_share"]
    known = rows[rows.majority_share.notna()].sort_values("in_last_spec", kind="stable")
    columns = [*sizes, *(axis.name for axis in axes.PARTITION), "in_last_spec", "majority_share"]
    columns += ["corpus_id", "dataset", "origin", "n_classes", "test_classes", "seed", "store"]
    majority = known.drop_duplicates(sizes, keep="last")[columns]
    share = majority.majority_share
    majority = majority.assign(
        algorithm=MAJORITY_CLASS,
        algorithm_params="{}",
        accuracy=share,
        balanced_accuracy=1 / majority.test_classes,
        macro_f1=2 * share / (1 + share) / majority.test_classes,
    )
    return pd.concat([rows, majority], ignore_index=True) if len(majority) else rows


def _has_collapsed(rows: pd.DataFrame) -> pd.Series:
    """Return 1 where nearly all test rows got one class, 0 elsewhere, and NaN if that is not stored.

    On very skewed data the right answer looks like that too. So the other classes must also have
    got fewer than half as many rows as they have.
    """
    predicted_others, true_others = 1 - rows.largest_class_share, 1 - rows.majority_share
    has_collapsed = (rows.largest_class_share >= NEARLY_ALL) & (predicted_others < true_others / 2)
    return has_collapsed.astype(float).where(rows.largest_class_share.notna())


def _chosen_rows(rows: pd.DataFrame, metric: str) -> pd.Series:
    """Return, for each row among which m and k are chosen, the index of the row that wins.

    A tie goes to the lowest m, and then to the lowest k.
    """
    has_score = rows[f"validation_{metric}"].notna()
    columns = [*CELL, "method", "seed", "m", "k", f"validation_{metric}", "in_last_spec"]
    candidates = rows.loc[has_score, columns]
    candidates = candidates[in_last_spec_if_any(candidates, METHOD_IN_PLACE)]
    # A seed that lacks some of the settings would make another choice than the other seeds do.
    n_settings = candidates.groupby(METHOD_IN_PLACE)["name"].transform("nunique")
    n_of_seed = candidates.groupby([*METHOD_IN_PLACE, "seed"])["name"].transform("size")
    candidates = candidates[(n_settings > 1) & (n_of_seed == n_settings)]
    ranked = candidates.sort_values(
        [f"validation_{metric}", "m", "k"], ascending=[False, True, True]
    )
    ranked = ranked.assign(row=ranked.index)
    return ranked.groupby([*METHOD_IN_PLACE, "seed"]).row.transform("first")


def _with_gains(rows: pd.DataFrame, baselines: pd.DataFrame, metric: str) -> pd.DataFrame:
    def in_role(role: str) -> pd.DataFrame:
        return baselines[baselines.role == role].set_index("row").reindex(rows.index)

    # A method that brings its own learner is measured against itself without unlabelled rows.
    itself = in_role(WITHOUT_UNLABELLED)
    reference = itself.where(itself.role.notna(), in_role("supervised"), axis=0)
    final, start = rows[metric], rows[f"start_{metric}"].where(rows.k.notna())
    self_training, no_exchange = in_role("self-training")[metric], in_role("no-exchange")[metric]
    gain = final - reference[metric]
    return rows.assign(
        **{f"gain_{name}": rows[name] - reference[name] for name in METRICS},
        has_own_learner=itself.role.notna(),
        reference=reference[metric],
        reference_fit_id=reference.baseline_fit_id,
        reference_k=reference.baseline_k,
        gain=gain,
        hurt=np.where(gain.isna(), np.nan, exceeds(-gain)),
        ensemble=start - reference[metric],
        self_labelling=no_exchange - start,
        exchange=final - no_exchange,
        over_self_training=final - self_training,
        over_random_labelling=final - rows[f"random_labelling_{metric}"],
    )
