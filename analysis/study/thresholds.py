"""Is there any m, k or pair of thresholds at which CA beats a coin, within corpora?"""

import pandas as pd
from cases import AS_THEY_COME, PAIRED, START_M_AND_K, VOTES

from cotrain_analysis import auc_within, interval_chart

ONE_METHOD = ["views_name", "views", "learner", "quota"]
# For each comparison, its cases, and the columns in which two compared fits of one source agree
COMPARISONS = {
    "as they come": (f"kind == '{AS_THEY_COME}'", ["dataset", *ONE_METHOD]),
    "as they come, one size of L": (
        f"kind == '{AS_THEY_COME}'",
        ["dataset", "labels", *ONE_METHOD],
    ),
    "votes against text": (f"kind == '{VOTES}'", ["dataset", *ONE_METHOD]),
    "paired, all levels": (f"kind == '{PAIRED}'", ["labels", *ONE_METHOD]),
    "paired, no noise": (f"kind == '{PAIRED}' and noise == 0", ["labels", *ONE_METHOD]),
}
QUESTION = ["comparison", "target"]
CHOICE = ["m", "k", "predictor"]
USUAL_CA = "ca_whole"  # at 0.8 and 0.6, or for margins at 1.0 and 0.8


def every_auc(cases):
    """Return CA's AUC in each comparison and for each target, at every m, k and pair of thresholds.

    An AUC covers both quotas, but two fits are compared only if they have the same.
    """
    predictors = [USUAL_CA, *cases.filter(regex="^ca ")]
    tables = []
    for comparison, (selection, within) in COMPARISONS.items():
        for (m, k), rows in cases[~cases.is_control].query(selection).groupby(["m", "k"]):
            for target in ("gain", "exchange"):
                areas = auc_within(rows, predictors, target, within)
                tables.append(areas.assign(comparison=comparison, target=target, m=m, k=k))
    return pd.concat(tables, ignore_index=True).dropna(subset="low")


def best_choices(areas):
    """Return for each question the choice whose interval over sources has the highest lower end."""
    candidates = areas[areas.over.str.endswith("corpora") & (areas.predictor != USUAL_CA)]
    return candidates.loc[candidates.groupby(QUESTION, sort=False).low.idxmax(), QUESTION + CHOICE]


def chosen_thresholds(areas, choices):
    """Return the AUC of each of the `choices`."""
    return choices.merge(areas, how="left")


def usual_thresholds(areas):
    """Return the AUC at the usual thresholds, and at the m and k to start with."""
    return areas.query(f"{START_M_AND_K} and predictor == '{USUAL_CA}'")


def spread_of_aucs(areas):
    """Return for each question how the AUCs of all choices lie about a coin's."""
    areas = areas[areas.predictor != USUAL_CA]
    areas = areas.assign(is_above=areas.low > 0.5, is_below=areas.high < 0.5)
    summary = areas.groupby(QUESTION, sort=False).agg(
        choices=("estimate", "size"),
        lowest=("estimate", "min"),
        median=("estimate", "median"),
        highest=("estimate", "max"),
        share_above_a_coin=("is_above", "mean"),
        share_below_a_coin=("is_below", "mean"),
    )
    return summary.reset_index()


def chart(chosen):
    """Return the figure of `chosen_thresholds`, on each group of sources."""
    return interval_chart(
        chosen.assign(target=chosen.target.map("Is there a positive {}?".format)),
        y="comparison",
        color="sources",
        facet="target",
        reference=0.5,
        title="CA at the m, k and thresholds that did best on the exploring sources",
        x_title="AUC within corpora; a coin has 0.5",
    )
