"""Does a measure of the views' quality, together with CA, predict the exchange step?"""

import pandas as pd
from cases import AS_THEY_COME, PAIRED, START

from cotrain_analysis import auc_within, combined_predictor, interval_chart, rank_correlation

CA = "quantile_ca_start"
MEASURES = [
    "canonical-correlation",
    "canonical-gap",
    "view-agreement",
    "teachability",
    "held-out-skill",
    "taught-skill",
    "taught-lead",
    "true-weaker-skill",  # It uses the test labels, and shows what any measure could reach.
]
ALONE, TIMES_CA, FITTED = "alone", "times CA", "in a regression with CA"


def at_start(cases, kind):
    """Return the cases of one kind at the setting to start with, where every measure is defined.

    They gain `mean_exchange`: the exchange step of their data set and method, over sizes and seeds.
    """
    rows = cases[(cases.kind == kind) & ~cases.is_control].query(START)
    if kind == PAIRED:
        rows = rows[rows.learner == "multinomial-nb"]  # Ridge has only a sample of the sizes.
    rows = rows.rename(columns={f"{name}_start": name for name in MEASURES})
    mean_exchange = rows.groupby(["dataset", "views_name", "learner"]).exchange.transform("mean")
    return rows.assign(mean_exchange=mean_exchange).dropna(subset=MEASURES)


def predictions(rows, training_rows=None):
    """Yield a measure, the form in which it is used, and its value for each row."""
    yield "CA", ALONE, rows[CA]
    for measure in MEASURES:
        yield measure, ALONE, rows[measure]
        yield measure, TIMES_CA, rows[measure].clip(lower=0) * rows[CA]
        if training_rows is not None:
            fitted = combined_predictor(rows, [CA, measure], "exchange", ["labels"], training_rows)
            yield measure, FITTED, fitted


def quality_measures(cases, exploring_cases):
    """Return how well each measure predicts the exchange step, on paired and on real views."""
    estimates = {}
    paired = at_start(cases, PAIRED)
    paired = paired.assign(group=paired.groupby(["origin", "labels"]).ngroup())
    for measure, form, values in predictions(paired, at_start(exploring_cases, PAIRED)):
        rows = paired.assign(predictor=values)
        area = auc_within(rows, ["predictor"], "exchange", ["labels"]).iloc[0]
        estimates["paired: AUC for one fit", measure, form] = area["estimate":"over"].to_dict()
        estimates["paired: rank correlation with the mean", measure, form] = _with_mean(rows)

    real = at_start(cases, AS_THEY_COME)
    real = real.assign(group=real.groupby(["views_name", "learner", "labels"]).ngroup())
    for measure, form, values in predictions(real):
        rows = real.assign(predictor=values)
        estimates["as they come: rank correlation with the mean", measure, form] = _with_mean(rows)
    table = pd.DataFrame.from_dict(estimates, orient="index")
    return table.reset_index(names=["statistic", "measure", "form"])


def _with_mean(rows):
    return rank_correlation(rows, "predictor", "mean_exchange", within="group")._asdict()


def chart(table):
    """Return the figure of `quality_measures`, for CA alone and for each measure times CA."""
    is_drawn = (table.form == TIMES_CA) | (table.measure == "CA")
    rows = table[is_drawn & table.statistic.str.endswith("with the mean")]
    return interval_chart(
        rows.assign(
            predictor=rows.measure.where(rows.measure == "CA", "CA × " + rows.measure),
            views=rows.statistic.str.split(":").str[0],
        ),
        y="predictor",
        color="sources",
        facet="views",
        reference=0,
        title="What predicts the mean exchange step of a pair of views?",
        x_title="rank correlation",
    )
