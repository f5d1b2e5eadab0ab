"""The rows behind the page's tables and charts.

They are bounded, however large the sweep is, and say what a bound leaves out. A column that ends in
the name of a metric is for that metric.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cotrain_analysis.report.content import Content
from cotrain_analysis.report.filters import Filters, in_natural_order
from cotrain_analysis.statistics.comparison import MAIN_TABLE_COLUMNS, PLACE
from cotrain_analysis.statistics.prediction import BEFORE_ANY_RUN
from cotrain_analysis.sweeps.outcomes import CELL
from cotrain_analysis.sweeps.signals import FORECAST_SIGNALS, SIGNALS, WINDOWS
from cotrain_core.common.metrics import METRICS

MAX_ROWS = 20_000  # of one table
MAX_CURVES = 2_000
MAX_STEPS = 16  # of one curve
MAX_POINTS = 5_000
OVER_CORPORA = "over all corpora"
GAINS = [f"gain_{metric}" for metric in METRICS]
# Tableau's ten colours, the last of which is for supervised learning
PALETTE = [
    "#4c78a8", "#f58518", "#54a24b", "#e45756", "#b279a2", "#72b7b2", "#eeca3b", "#9d755d",
    "#ff9da6", "#57606a",
]  # fmt: skip
GOLDEN_ANGLE = 137.508  # degrees of hue, which keep any number of further colours apart


class Rows(NamedTuple):
    """The rows of a table or a chart, and a sentence on those that are left out, if any are."""

    table: pd.DataFrame
    left_out: str = ""


def method_colours(content: Content) -> dict[str, str]:
    """Return the colour of each method. The ranked ones get the colours that differ most."""
    outcomes = content.sweep.outcomes
    methods = in_natural_order(outcomes.method[outcomes.is_ranked].unique())
    methods = list(dict.fromkeys([*methods, *in_natural_order(outcomes.method.unique())]))
    further = [
        f"hsl({number * GOLDEN_ANGLE % 360:.1f}, 60%, {(32, 48, 64)[number % 3]}%)"
        for number in range(len(methods))
    ]
    others = [method for method in methods if method != "supervised"]
    return dict(zip(others, [*PALETTE[:-1], *further], strict=False)) | {"supervised": PALETTE[-1]}


def table_rows(content: Content) -> dict[str, Rows]:
    """Return the rows of each table, and those of the ranked table as "results_" and a metric."""
    tables = {name: bounded(table, name) for name, table in content.tables.items()}
    for metric in METRICS:
        tables[f"results_{metric}"] = bounded(content.cells[metric][MAIN_TABLE_COLUMNS], "results")
    return tables


def bounded(table: pd.DataFrame, name: str) -> Rows:
    """Return at most `MAX_ROWS` rows of the table that is exported under `name`."""
    if len(table) <= MAX_ROWS:
        return Rows(table)
    return Rows(
        _first_of_each_place(table, MAX_ROWS),
        f"The page holds {MAX_ROWS:,} of {len(table):,} rows; tables/{name}.csv has them all.",
    )


def _first_of_each_place(table: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Return `n_rows` rows in their order, shared equally among the sizes and data sets."""
    place = [column for column in PLACE if column in table]
    if not place:
        return table.head(n_rows)
    turn = table.groupby(place, dropna=False).cumcount().to_numpy()
    return table.iloc[np.sort(turn.argsort(kind="stable")[:n_rows])]


def chart_rows(content: Content, filters: Filters) -> dict[str, Rows]:
    """Return the rows of the charts, under the names that `Chart.rows` has."""
    tables = content.tables
    gains = tables["by_dataset"].query("measure in ('gain', 'over_self_training', 'exchange')")
    gains = _in_order_of_places(gains, filters, [])
    regret = tables["regret"].query("measure == 'regret' and rule != 'hindsight'")
    return {
        "gain_squares": _gain_squares(content, filters),
        "auc_squares": _auc_squares(content),
        "means": _means(content),
        "curves": _curves(content, filters),
        "points": _points(content),
        "gain_intervals": bounded(gains, "by_dataset"),
        "predictor_intervals": Rows(_predictors(content)),
        "regret_intervals": Rows(regret),
    }


def _gain_squares(content: Content, filters: Filters) -> Rows:
    """Return the table `settings` with, for each axis, its text, its order and its panel's title."""
    settings = content.tables["settings"][[*CELL, *GAINS, "seeds"]]
    rows = settings.dropna(subset=f"gain_{content.sweep.metric}").merge(filters.settings)
    axes = list(dict.fromkeys(["m", "k", *filters.axes]))
    rows = rows.fillna(dict.fromkeys(axes, "none")).assign(algorithm=rows.variant)
    for axis in dict.fromkeys([*axes, "algorithm"]):
        values = in_natural_order(rows[axis])
        rows[f"order_{axis}"] = rows[axis].map({text: place for place, text in enumerate(values)})
        is_named = (rows[axis] != "none") & (len(values) > 1)
        rows[f"title_{axis}"] = (f"{axis}=" + rows[axis]).where(is_named, "")
    rows["title_algorithm"] = rows.variant
    # No square may lie on another, even if its settings differ in what is no axis of the spec.
    is_shared = rows.duplicated(["corpus", "size", "variant", *axes], keep=False)
    rows["distinction"] = (rows.dataset + ", " + rows.method).where(is_shared, "")
    for metric in METRICS:
        rows[f"text_{metric}"] = (100 * rows[f"gain_{metric}"]).map("{:+.1f}".format)
    rows = _in_order_of_places(rows, filters, [f"order_{axis}" for axis in reversed(axes)])
    return bounded(rows, "settings")


def _in_order_of_places(rows: pd.DataFrame, filters: Filters, then: list[str]) -> pd.DataFrame:
    """Return the rows sorted by corpus, then by size, and then by the columns `then`."""
    orders = {
        "corpus_order": pd.Index(filters.values["dataset"]).get_indexer(
            rows.dataset.map(filters.corpora)
        ),
        "size_order": pd.Index(filters.values["size"]).get_indexer(rows["size"]),
    }
    return rows.assign(**orders).sort_values([*orders, *then]).drop(columns=list(orders))


def _auc_squares(content: Content) -> Rows:
    """Return CA's AUC at each pair of thresholds, with the figures over corpora first."""
    rows = content.tables["thresholds"].query("statistic == 'auc'").dropna(subset="estimate")
    if content.sweep.cases.dataset.nunique() == 1 and rows.dataset.notna().any():
        rows = rows.dropna(subset="dataset")  # The figure over corpora would repeat it.
    panel = ["algorithm", "dataset", "target", "scale", "window"]
    # Views with different kinds of learner have a pair of thresholds for each.
    is_shared = rows.duplicated([*panel, "alpha1", "alpha2"], keep=False)
    places = {name: place for place, name in enumerate(in_natural_order(rows.dataset.dropna()))}
    rows = rows.assign(
        order=rows.dataset.map(places).fillna(-1),
        title_dataset=rows.dataset.astype("str").fillna(OVER_CORPORA),
        title_target=rows.target.map({"gain": "gain", "exchange": "exchange step"}),
        title_scale=rows.scale.map("{} scale".format),
        title_window=rows.window.map(WINDOWS | {"whole": ""}),
        distinction=rows.thresholds.where(is_shared, ""),
        x=rows.alpha1.map("{:g}".format),
        y=rows.alpha2.map("{:g}".format),
        x_order=rows.alpha1,
        y_order=rows.alpha2,
        text=rows.estimate.map("{:.2f}".format),
    )
    rows = rows.sort_values(["order", "algorithm", "target"], ascending=[True, True, False])
    return bounded(rows.drop(columns=["order", "statistic", "thresholds"]), "thresholds")


def _as_lines(rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows that are in the order of their ranks, with what a chart of lines needs.

    `line_order` lists the best setting of each method, then the second best of each, and so on. So
    the first page of lines shows as many methods as it can.
    """
    lines = rows.drop_duplicates("line")
    lines = lines.iloc[lines.groupby("method").cumcount().argsort(kind="stable")]
    settings = {
        line: line.removeprefix(method).removeprefix(", ") or "its only setting"
        for line, method in zip(lines.line, lines.method, strict=True)
    }
    return rows.assign(
        line_order=pd.Index(lines.line).get_indexer(rows.line),
        setting=rows.line.map(settings),
    )


def _means(content: Content) -> Rows:
    """Return the ranked cells' means in every metric."""
    cells = content.cells[content.sweep.metric]
    rows = cells.loc[cells.is_ranked, [*CELL, "method", "labelled"]]
    for metric in METRICS:
        means = content.cells[metric].set_index(CELL)["mean"]
        rows = rows.join(means.rename(f"mean_{metric}"), on=CELL)
    return bounded(_as_lines(rows.assign(line=rows["name"])), "results")


def _curves(content: Content, filters: Filters) -> Rows:
    """Return, for each size, data set, method and m, the mean over seeds at each iteration."""
    sweep = content.sweep
    line_in_place = [*PLACE, "method", "m_in_spec"]
    rows = sweep.outcomes[[*line_in_place, "fit_id", "k", "seed"]]
    rows = rows.assign(position=pd.Index(sweep.fits.fit_id).get_indexer(rows.fit_id))
    rows = rows[rows.position >= 0].sort_values("k")
    rows = rows.drop_duplicates([*line_in_place, "seed"], keep="last").fillna({"m_in_spec": ""})

    ranked_methods = pd.Index(content.cells[sweep.metric].method.unique())
    lines = rows[line_in_place].drop_duplicates()
    lines["order"] = ranked_methods.get_indexer(lines.method)
    lines = _in_order_of_places(lines, filters, ["order", "m_in_spec"])
    n_lines, lines = len(lines), _first_of_each_place(lines, MAX_CURVES)

    numbers = rows.groupby(line_in_place).indices
    fit_positions, iterations = rows.position.to_numpy(), sweep.fits.iterations.to_numpy()
    is_alone = sweep.fits.is_alone.to_numpy()
    records = []
    for key in lines[line_in_place].itertuples(index=False):
        positions = fit_positions[numbers[key]]
        last = int(iterations[positions].max())
        if last == 0:
            continue
        steps = np.unique(np.linspace(0, last, MAX_STEPS).round().astype(int))
        means = [
            sweep.details.curve_matrix(name, positions, last + 1)[:, steps].mean(
                axis=0, dtype=float
            )
            for name in (*METRICS, "ca")
        ]
        if is_alone[positions[0]]:
            means[-1][:] = np.nan
        records += [(*key, *point) for point in zip(steps, *means, strict=True)]
    measures = [f"mean_{name}" for name in (*METRICS, "ca")]
    curves = pd.DataFrame(records, columns=[*line_in_place, "iteration", *measures])
    if curves.empty:
        return Rows(curves)

    m = curves.pop("m_in_spec")
    m_varies = m.groupby(curves.method).transform("nunique") > 1
    curves = curves.assign(
        m=m.where(m != ""), line=curves.method + (", m=" + m).where(m_varies, "")
    )
    left_out = (
        f"The page holds {len(lines):,} of {n_lines:,} curves, those of the best methods; the "
        "store's table iterations has them all."
    )
    return Rows(_as_lines(curves), left_out if len(lines) < n_lines else "")


def _points(content: Content) -> Rows:
    """Return each fit's CA and gains at its longest k, and what `explain` needs to replay it."""
    cases = content.sweep.cases.dropna(subset="ca_whole")
    # Fits lie in the order of their hashes, so the first ones are a fair sample.
    sample = cases[["fit_id", "k", "ca_whole"]].head(MAX_POINTS)
    columns = [*CELL, "method", "variant", "seed", "m", "k", *GAINS, "run_id"]
    rows = sample.merge(content.sweep.outcomes[["fit_id", "size_order", *columns]])
    rows = rows.sort_values(["dataset", "size_order", "name", "seed"])[[*columns, "ca_whole"]]
    # Each side of a comparison numbers its stores by itself, so the number is looked up anew.
    stores = content.sweep.runs[["run_id", "store"]].drop_duplicates("run_id")
    rows = rows.merge(stores, how="left")
    left_out = (
        f"This is a sample of {len(sample):,} of {len(cases):,} fits; "
        "cotrain_analysis.Sweep(DIR).cases has them all."
    )
    return Rows(rows, left_out if len(sample) < len(cases) else "")


def _predictors(content: Content) -> pd.DataFrame:
    table = content.tables["predictors"].query("target == 'gain' and statistic == 'auc'")
    names = SIGNALS | FORECAST_SIGNALS | BEFORE_ANY_RUN
    windows = WINDOWS | {"before": "before any run", "end": "at the end"}
    return table.assign(
        predictor=table.predictor.map(lambda name: names.get(name, name)),
        window=table.window.map(windows),
    )
