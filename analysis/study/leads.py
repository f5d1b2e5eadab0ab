"""Co-training's leads: over the views' dependence and quality, over self-training, and by setting."""

import pandas as pd
from cases import AS_THEY_COME, PAIRED, START, VOTES

from cotrain_analysis import exchange_map_chart, heat_chart, interval_chart, means_by

LEADS = [
    f"{metric}{lead}"
    for metric in ("", "balanced_")
    for lead in ("gain", "exchange", "over_self_training")
]
MAP_LABELS_PER_CLASS = 5
MAP_LEARNERS = ["multinomial-nb", "multinomial-nb+votes"]
# A fit is compared with the one at another setting that agrees with it in these columns.
SAME_FIT = ["partition_id", "split", "views", "learner"]
RIVAL_SETTINGS = {
    "the spec's default: m = 1, k = 30, equal": "m == 1 and k == 30 and quota == 'equal'",
    "small steps: m = 1, k = 100, proportional": "m == 1 and k == 100 and quota == 'proportional'",
    "equal quotas: m = 10, k = 30": "m == 10 and k == 30 and quota == 'equal'",
}


def leads_by_views(cases):
    """Return the leads and the CA of each kind of views, at the setting to start with."""
    rows = cases[cases.kind != PAIRED].query(START)
    rows = rows.assign(learner=rows.learner.where(rows.kind != VOTES, "any"))
    real = rows[(rows.kind == AS_THEY_COME) & ~rows.is_control].assign(views_name="all")
    parts = [
        rows[rows.labels > 0].assign(labels="any"),
        rows[rows.kind == VOTES].astype({"labels": str}),
        real.assign(learner="any", labels="any"),
        real.assign(learner="any").astype({"labels": str}),
    ]
    return means_by(pd.concat(parts), ["views_name", "learner", "labels"], [*LEADS, "ca_whole"])


def leads_by_level(cases):
    """Return the leads and the CA at each level of `pair`, at the setting to start with."""
    rows = cases[cases.kind == PAIRED].query(START)
    return means_by(rows, ["learner", "same", "noise"], [*LEADS, "quantile_ca_whole"])


def leads_by_setting(cases):
    """Return the leads at each m, k and quota, on views as they come, on votes and on ideal views."""
    is_ideal = (cases.same == 0) & (cases.noise == 0) & (cases.learner == "multinomial-nb")
    rows = cases[~cases.is_control & (is_ideal | (cases.kind != PAIRED))]
    return means_by(rows, ["kind", "quota", "m", "k"], LEADS)


def start_against_rivals(cases):
    """Return how much more the setting to start with gains than others, on the same partitions."""
    return against_rivals(
        cases[(cases.kind == AS_THEY_COME) & ~cases.is_control].query(START), cases
    )


def against_rivals(rows, cases):
    """Return how much more these rows gain than the same fits among `cases` at each rival setting."""
    gains = ["gain", "balanced_gain"]
    parts = []
    for rival, selection in RIVAL_SETTINGS.items():
        others = cases.query(selection)[SAME_FIT + gains]
        both = rows.merge(others, on=SAME_FIT, suffixes=("", "_of_rival"))
        both[gains] -= both[[f"{gain}_of_rival" for gain in gains]].to_numpy()
        skew = both.is_skewed.map({True: "skewed", False: "even"})
        parts += [both.assign(rival=rival, classes=classes) for classes in ("any", skew)]
    return means_by(pd.concat(parts, ignore_index=True), ["rival", "classes"], gains)


def over_self_training(cases):
    """Return the lead over self-training on the joined views, for each kind of views and learner.

    It covers every setting that was run, since ridge on paired views has only a sample of them.
    """
    rows = cases[(cases.kind != VOTES) & ~cases.is_control]
    level = pd.Series("paired, noise of 0.3", rows.index)
    level[rows.noise > 0.3] = "paired, noise of 0.6 or more"
    level[rows.noise == 0] = "paired, no noise, same up to 0.6"
    level[rows.same > 0.6] = "paired, same of 0.9"
    rows = rows.assign(views_name=rows.views_name.where(rows.kind != PAIRED, level))
    return means_by(rows, ["views_name", "learner"], ["over_self_training"])


ANALYSES = (
    leads_by_views,
    leads_by_level,
    leads_by_setting,
    start_against_rivals,
    over_self_training,
)


def map_chart(cases):
    """Return the map of the exchange step under Naive Bayes, with the real data sets on it."""
    rows = cases.query(f"{START} and labels == {MAP_LABELS_PER_CLASS}")
    rows = rows[rows.learner.isin(MAP_LEARNERS) & ~rows.is_control]
    is_paired = rows.kind == PAIRED
    return exchange_map_chart(rows[is_paired], rows[~is_paired], kind="views_name")


def self_training_chart(table):
    """Return the figure of `over_self_training`."""
    return interval_chart(
        _in_points(table).rename(columns={"views_name": "views"}),
        y="views",
        color="sources",
        facet="learner",
        reference=0,
        title="Co-training less self-training on the joined views",
        x_title="points of accuracy",
    )


def settings_chart(table):
    """Return the figure of `leads_by_setting`: the gain on views as they come."""
    rows = _in_points(table[(table.kind == AS_THEY_COME) & (table.measure == "gain")])
    return heat_chart(
        rows.assign(panel=rows.quota + " quotas, " + rows.sources),
        x="k",
        y="m",
        facet="panel",
        title="Points of accuracy gained over supervised learning",
        number_format="+.1f",
    )


def _in_points(table):
    return table.assign(**100 * table[["estimate", "low", "high"]])
