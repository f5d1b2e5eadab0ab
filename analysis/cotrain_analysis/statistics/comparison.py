"""Methods by data set and labelled size, as a paper's main table has them, and their best settings."""

import pandas as pd

from cotrain_analysis.statistics.leads import as_settings, mean_gains
from cotrain_analysis.statistics.rank_tests import DECIMALS
from cotrain_analysis.sweeps.names import OTHER_METHOD_AXES, OTHER_PARTITION_AXES, axis_values
from cotrain_analysis.sweeps.outcomes import CELL, METHOD_IN_PLACE, in_last_spec_if_any
from cotrain_analysis.sweeps.settings import SETTING_COLUMNS, is_studied, names_with_params
from cotrain_analysis.sweeps.sweep import Source, Sweep
from cotrain_core.common.metrics import METRICS
from cotrain_core.methods.axes import COMPONENT_AXES

PLACE = ["size", "dataset"]  # a column of the main table, in which methods are compared
MOSTLY = 0.5  # a setting counts as collapsed from this share of its seeds
# What all the runs of a cell have in common
CELL_FACTS = [
    *(column for column in SETTING_COLUMNS if column != "dataset"),
    "method", "variant", "corpus", "origin", "size_order", "m_in_spec", "is_ranked", "is_chosen",
    "in_last_spec",
]  # fmt: skip
MAIN_TABLE_COLUMNS = [
    "size", "dataset", "method", "m", "k", "name", "origin", "labelled", "is_ranked", "mean", "sd",
    "seeds", "gain", "low", "high", "over", "collapsed", "in_last_spec", "lacks_seeds", "is_best",
    "rank",
]  # fmt: skip
BEST_SETTINGS_COLUMNS = [
    "dataset", "size", "method", "settings", "chosen_on", "m", "k", "share_of_seeds", "mean",
    "gain", "worst_m", "worst_k", "worst_mean", "worst_gain",
]  # fmt: skip


def methods_by_dataset(source: Source) -> pd.DataFrame:
    """Return the main table, with a row for each labelled size, data set and setting.

    It has the `mean` and `sd` over seeds, the `gain` with its interval, the share of the seeds that
    `collapsed` to one class, and the mean `rank` among the settings that ran on every data set.
    `m` and `k` are null where they were chosen on validation.
    """
    sweep = Sweep.of(source)
    return ranked_cells(sweep, sweep.metric)[MAIN_TABLE_COLUMNS]


def cell_means(sweep: Sweep, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return a row for each cell of `rows`, with its `CELL_FACTS` and its means over seeds."""
    rows = as_settings(rows)
    cells = rows.groupby(CELL)
    table = (
        cells[CELL_FACTS]
        .first()
        .join(cells[["reference", "over_self_training", "collapsed"]].mean())
    )
    table = table.join(cells[metric].agg(mean="mean", sd="std", seeds="count"))
    gains = mean_gains(sweep, rows, CELL, metric).rename(columns={"estimate": "gain"})
    return table.reset_index().merge(gains[[*CELL, "gain", "low", "high", "over"]], how="left")


def ranked_cells(sweep: Sweep, metric: str) -> pd.DataFrame:
    """Return `cell_means` after the rule for settings, in the order of their ranks within each size."""
    rows = sweep.results
    if metric != sweep.metric and rows.is_chosen.any():  # another metric may choose another m and k
        rows = sweep.table.compare(metric).rows
    table = cell_means(sweep, rows, metric)
    table["lacks_seeds"] = table.seeds < table.groupby(PLACE).seeds.transform("max")
    means = table["mean"].round(DECIMALS)

    may_be_best = means.where(table.is_ranked & ~(table.collapsed >= MOSTLY))
    table["is_best"] = may_be_best == may_be_best.groupby([table["size"], table.dataset]).transform(
        "max"
    )

    n_datasets = table.groupby("size").dataset.transform("nunique")
    ran_on_all = table.groupby(["size", "name"]).dataset.transform("size") == n_datasets
    ranks = (
        means.where(table.is_ranked & ran_on_all)
        .groupby([table["size"], table.dataset])
        .rank(ascending=False)
    )
    table["rank"] = ranks.groupby([table["size"], table["name"]]).transform("mean")
    order = ["size_order", "size", "is_ranked", "rank", "name", "dataset"]
    return table.sort_values(
        order, ascending=[name != "is_ranked" for name in order], ignore_index=True
    )


def gains_by_setting(source: Source) -> pd.DataFrame:
    """Return the mean gains of every setting on the test set, before any choice on validation.

    It has a column for each axis that varies. This is the table behind the report's heat maps.
    Baselines are left out, unless the sweep has nothing else.
    """
    sweep = Sweep.of(source)
    rows = sweep.outcomes[is_studied(sweep.outcomes)]
    table = with_axis_names(cell_means(sweep, rows, sweep.metric))
    gain_columns = [f"gain_{metric}" for metric in METRICS]
    table = table.join(rows.groupby(CELL)[gain_columns].mean(), on=CELL)
    table = table.sort_values(["dataset", "size_order", "method", "m", "k"], ignore_index=True)
    settings = ["dataset", "size", "method", *varied_axes(sweep), "m", "k", "m_in_spec", "name"]
    figures = ["mean", "gain", "low", "high", "seeds", *gain_columns, "collapsed", "in_last_spec"]
    return table[[*dict.fromkeys(settings), *figures]]


def with_axis_names(cells: pd.DataFrame) -> pd.DataFrame:
    """Return cells with each component's parameters in its name, and a word for an unlimited pool."""
    names = {axis: names_with_params(cells, axis) for axis in COMPONENT_AXES}
    return cells.assign(**names, pool=axis_values(cells, "pool"))


def varied_axes(sweep: Sweep) -> list[str]:
    """Return the axes that take several values for some data set and labelled size."""
    rows = sweep.outcomes[is_studied(sweep.outcomes)]
    settings = with_axis_names(rows.drop_duplicates(CELL))
    axes = ["m", "k", *COMPONENT_AXES, "views", *OTHER_METHOD_AXES, *OTHER_PARTITION_AXES]
    n_values = settings.groupby(["corpus", "size"])[axes].nunique().max()
    return [axis for axis in axes if n_values[axis] > 1 and axis != "input_form"]


def best_settings(source: Source) -> pd.DataFrame:
    """Return the best m and k of each method that has several, for each data set and size.

    `chosen_on` says by what they are the best:

    - "validation": they are the pair that was chosen most often, by `share_of_seeds`. The `gain` is
      that of choosing afresh for each seed, so it is a fair estimate.
    - "test set": they have the highest mean `gain`, which therefore flatters them. The worst pair
      stands beside them.
    """
    sweep = Sweep.of(source)
    rows = sweep.results[is_studied(sweep.results)]
    rows = rows.assign(mean=rows[sweep.metric])
    rows = rows[in_last_spec_if_any(rows, METHOD_IN_PLACE)]
    tables = [
        _best_on_test_set(rows[~rows.is_chosen]),
        _most_often_chosen(sweep, rows[rows.is_chosen]),
    ]
    table = pd.concat(tables).reset_index()
    table = table.sort_values(["dataset", "size_order", "method"], ignore_index=True)
    return table.reindex(columns=BEST_SETTINGS_COLUMNS)


def _best_on_test_set(rows: pd.DataFrame) -> pd.DataFrame:
    means = rows.groupby([*METHOD_IN_PLACE, "name"])[
        ["size_order", "m", "k", "mean", "gain"]
    ].mean()
    means = means.sort_values(["gain", "mean", "m", "k"], ascending=[False, False, True, True])
    methods = means.groupby(level=METHOD_IN_PLACE)
    table = methods.first().join(methods[["m", "k", "mean", "gain"]].last().add_prefix("worst_"))
    return table.assign(settings=methods.size(), chosen_on="test set").query("settings > 1")


def _most_often_chosen(sweep: Sweep, rows: pd.DataFrame) -> pd.DataFrame:
    times_chosen = rows.groupby([*METHOD_IN_PLACE, "name", "m", "k"], dropna=False).seed.transform(
        "size"
    )
    n_seeds = rows.groupby(METHOD_IN_PLACE).seed.transform("size")
    rows = rows.assign(share_of_seeds=times_chosen / n_seeds)
    rows = rows.sort_values(["share_of_seeds", "m", "k"], ascending=[False, True, True])
    methods = rows.groupby(METHOD_IN_PLACE)
    options = sweep.outcomes[in_last_spec_if_any(sweep.outcomes, METHOD_IN_PLACE)]
    table = methods[["size_order", "m", "k", "share_of_seeds"]].first()
    n_settings = options.groupby(METHOD_IN_PLACE)["name"].nunique().reindex(table.index)
    return table.join(methods[["mean", "gain"]].mean()).assign(
        settings=n_settings, chosen_on="validation"
    )


def describe_settings(sweep: Sweep) -> str:
    """Return sentences on how m and k were settled, and on what else the methods' names do not tell."""
    rows = sweep.results[is_studied(sweep.results)].drop_duplicates(CELL)
    sentences = []
    if rows.is_chosen.any():
        sentences.append("For each seed, m and k are chosen on the validation set.")
    if (rows["name"] != rows.method).any():
        sentences.append(
            "Each m and k that is named has its own row. The best of these is the best on the test "
            "set, which flatters it."
        )
    unchosen = rows[~rows.is_chosen]
    axes = ["learner", *OTHER_METHOD_AXES, "m_in_spec", "k"]
    n_values = unchosen.groupby(["size", "name"])[axes].nunique(dropna=False).max()
    if unnamed := [axis.removesuffix("_in_spec") for axis in axes if n_values[axis] > 1]:
        sentences.append(f"The data sets differ in {', '.join(unnamed)}.")
    return " ".join(sentences)
