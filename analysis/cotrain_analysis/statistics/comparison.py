"""Methods by data set and labelled size, as a paper's main table has them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from cotrain_analysis.intervals import mean_over_seeds
from cotrain_analysis.sweeps.baselines import baseline_values, one_per_outcome
from cotrain_analysis.sweeps.settings import (
    LEARNER_COLUMNS,
    PARTITION_COLUMNS,
    PICKING_COLUMNS,
    is_unranked,
    names_with_params,
)
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_core.common.metrics import METRICS

CELL = ["size", "dataset", "method"]
# Chosen on validation, or else averaged over. Any other setting makes a new method.
TUNED = ["m", "k"]
OTHERS = [axis for axis in (*LEARNER_COLUMNS, *PICKING_COLUMNS) if axis not in TUNED]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A row for each fit and k, with the names of its CELL, and `gain_` before each metric."""

    rows: pd.DataFrame

    @classmethod
    def of(cls, sweep: Sweep) -> Self:
        runs = one_per_outcome(sweep.runs)
        rows = pd.concat([sweep.paired, runs[runs.algorithm == "supervised"]], ignore_index=True)
        plain = baseline_values(rows, sweep.pairs, "supervised", "baseline")
        theirs = runs.drop_duplicates("fit_id").set_index("fit_id")[list(METRICS)].reindex(plain)
        rivals = rows[sweep.metric] - rows.self_training
        gains = {f"gain_{own}": rows[own] - theirs[own].to_numpy() for own in METRICS}
        # Names are worked out once for each kind of row.
        columns = [
            "dataset",
            "n_classes",
            *PARTITION_COLUMNS,
            *LEARNER_COLUMNS,
            *PICKING_COLUMNS,
            "views",
        ]
        columns += ["algorithm", "algorithm_params", "split", "split_params"]
        measured = [*METRICS, *(f"validation_{own}" for own in METRICS)]
        rows = rows[[*columns, *measured, "run_id", "fit_id", "corpus_id", "origin", "seed"]]
        rows = rows.assign(**gains, over_self_training=rivals, is_ranked=~is_unranked(rows))
        kind = rows.groupby(columns, dropna=False, sort=False).ngroup()
        kinds = rows[~kind.duplicated()].reset_index(drop=True)
        names = _sizes(kinds).assign(dataset=_datasets(kinds), method=_methods(kinds))
        return cls(rows.assign(**names.iloc[kind].set_axis(rows.index)))

    @classmethod
    def side_by_side(cls, sweeps: dict[str, Sweep]) -> Self:
        """Each sweep's methods bear its name."""
        each = {name: cls.of(sweep).rows for name, sweep in sweeps.items()}
        named = [rows.assign(side=f" [{name}]") for name, rows in each.items()]
        rows = pd.concat(named, ignore_index=True)
        return cls(rows.assign(**_sizes(rows), method=rows.method + rows.side))

    def chosen(self, metric: str) -> pd.DataFrame:
        """With its `value` and `gain`. Of those with a validation set, the best of each cell and seed."""
        score = f"validation_{metric}"
        rows = self.rows.assign(value=self.rows[metric], gain=self.rows[f"gain_{metric}"])
        ranked = rows.dropna(subset=score).sort_values(
            [score, *TUNED], ascending=[False, True, True]
        )
        return pd.concat([ranked.drop_duplicates([*CELL, "seed"]), rows[rows[score].isna()]])

    def by_seed(self, metric: str) -> pd.DataFrame:
        """One `value` and `gain` for each cell and seed."""
        keys, rows = [*CELL, "seed"], self.chosen(metric)
        firsts = dict.fromkeys(
            ["corpus_id", "origin", "labelled", "size_order", "is_ranked"], "first"
        )
        return rows.groupby(keys).agg(firsts | {"value": "mean", "gain": "mean"}).reset_index()

    @cached_property
    def about_settings(self) -> str:
        """How m and k were dealt with, and what else the names of methods do not tell."""
        rows = self.rows[self.rows.algorithm != "self-training"]  # its m follows from its run's
        rows = rows if len(rows) else self.rows
        has_validation = rows.validation_accuracy.notna()
        said = []
        for own, how in (
            (rows[has_validation], "For each seed, {} chosen on the validation set."),
            (rows[~has_validation], "Without a validation set to choose by, {} averaged over."),
        ):
            varying = [axis for axis in TUNED if (own.groupby(CELL)[axis].nunique() > 1).any()]
            if varying:
                said.append(how.format(" and ".join(varying) + (" is", " are")[len(varying) - 1]))
        kinds = self.rows.drop_duplicates(["method", *OTHERS]).groupby("method")
        if hidden := [axis for axis in OTHERS if (kinds[axis].nunique(dropna=False) > 1).any()]:
            said.append(f"The data sets differ in {', '.join(hidden)}.")
        return " ".join(said)

    def cells(self, metric: str) -> pd.DataFrame:
        """In the order of their ranks within each size."""
        rows = self.by_seed(metric)
        groups = rows.groupby(CELL)
        table = groups[["origin", "labelled", "size_order", "is_ranked"]].first()
        table = table.join(groups.value.agg(mean="mean", sd="std", seeds="count")).reset_index()
        gains = mean_over_seeds(rows, CELL, "gain").drop(columns="seeds")
        table = (
            table.merge(gains, how="left")
            if len(gains)
            else table.assign(gain=None, low=None, high=None)
        )
        table["lacks_seeds"] = table.seeds < table.groupby(CELL[:2]).seeds.transform("max")
        ranked = table[table.is_ranked]
        table["is_best"] = table.is_ranked & (
            table["mean"].round(12)
            == ranked.groupby(CELL[:2])["mean"].transform("max").round(12).reindex(table.index)
        )
        n_datasets = table.groupby("size").dataset.transform("nunique")
        is_everywhere = table.groupby(["size", "method"]).dataset.transform("size") == n_datasets
        rivals = table[table.is_ranked & is_everywhere]
        places = (
            rivals["mean"].round(12).groupby([rivals["size"], rivals.dataset]).rank(ascending=False)
        )
        table["rank"] = places.groupby([rivals["size"], rivals.method]).transform("mean")
        order = ["size_order", "is_ranked", "rank", "method", "dataset"]
        return table.sort_values(
            order, ascending=[True, False, True, True, True], ignore_index=True
        )


def methods_by_dataset(source: Source) -> pd.DataFrame:
    """For each labelled size, data set and method: the `mean` and `sd` over seeds, the `gain` with
    its interval, and the method's mean `rank` among those that ran on every data set."""
    sweep = Sweep.of(source)
    return Outcomes.of(sweep).cells(sweep.metric).drop(columns="size_order")


def _sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """In all, or by class if the data sets share more sizes that way."""
    by_class = rows.labelled / rows.n_classes
    is_by_class = by_class.nunique() < rows.labelled.nunique()
    order, unit = (by_class, "labels per class") if is_by_class else (rows.labelled, "labels")
    return pd.DataFrame(
        {"size": order.map({n: f"{n:g} {unit}" for n in order.unique()}), "size_order": order}
    )


def _varying(rows: pd.DataFrame, axes: list[str], within: list[pd.Series]) -> pd.Series:
    """Each row's values on those of these axes that vary within its group, as in " (pool=16)"."""
    said = pd.Series("", index=rows.index)
    for axis in axes:
        values = rows[axis].map(lambda own: f"{own:g}" if isinstance(own, float) else str(own))
        values = values.where(rows[axis].notna(), "all" if axis == "pool" else "default")
        varies = values.groupby(within).transform("nunique") > 1
        said += (f", {axis}=" + values).where(varies, "")
    return (" (" + said.str[2:] + ")").where(said != "", "")


def _datasets(rows: pd.DataFrame) -> pd.Series:
    others = [axis for axis in PARTITION_COLUMNS if axis != "labelled"]
    return rows.dataset + _varying(rows, others, [rows.dataset, rows.labelled])


def _methods(rows: pd.DataFrame) -> pd.Series:
    learner = names_with_params(rows, "learner")
    names = names_with_params(rows, "algorithm") + (", " + names_with_params(rows, "split")).fillna(
        ""
    )
    names += (" on " + rows.views).fillna("")
    if (learner.groupby(rows.dataset).nunique() > 1).any():
        names += " with " + learner
    return names + _varying(rows, OTHERS[2:], [rows.dataset, names])
