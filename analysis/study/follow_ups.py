"""Questions that the confirming sources raised. Their answers were not confirmed on further sources."""

import pandas as pd
from cases import AS_THEY_COME, VOTES
from leads import SAME_FIT, against_rivals
from thresholds import COMPARISONS

from cotrain_analysis import auc_within, means_by

CHOSEN_FOR_VOTES = "ca quantile 0.6 0.4 whole"  # at m = 30 and k = 10, for the exchange step
ROUND_SIZES = {"up to half of U": 0.5, "up to U": 1, "up to twice U": 2, "more": float("inf")}


def votes_and_size(cases):
    """Return how much of CA's AUC on votes comes from telling the sizes of L apart."""
    rows = cases[cases.kind == VOTES].query("m == 30 and k == 10")
    _, within = COMPARISONS[VOTES]
    across = auc_within(rows, [CHOSEN_FOR_VOTES, "labels"], "exchange", within)
    one_size = auc_within(rows, [CHOSEN_FOR_VOTES], "exchange", [*within, "labels"])
    return pd.concat([across.assign(sizes="all"), one_size.assign(sizes="one")])


def _with_round_size(cases):
    """Return the real cases at k = 30, with the share of U that two classifiers ask for in a round."""
    rows = cases[(cases.kind == AS_THEY_COME) & ~cases.is_control]
    rows = rows.query("k == 30 and quota == 'proportional'")
    return rows.assign(round_size=2 * rows.m * rows.n_classes / rows.unlabelled)


def gain_by_round_size(cases):
    """Return how much more a larger m gains than m = 1, by the share of U that a round asks for."""
    rows = _with_round_size(cases)
    smallest = rows[rows.m == 1][[*SAME_FIT, "gain"]]
    both = rows[rows.m > 1].merge(smallest, on=SAME_FIT, suffixes=("", "_of_smallest"))
    both = both.assign(
        round_size=pd.cut(both.round_size, [0, *ROUND_SIZES.values()], labels=list(ROUND_SIZES)),
        gain=both.gain - both.gain_of_smallest,
    )
    return means_by(both, ["round_size"], ["gain"])


def capped_start_against_rivals(cases):
    """Return `start_against_rivals` for the largest m up to 10 at which a round takes half of U or less."""
    rows = _with_round_size(cases).query("m == 1 or (m <= 10 and round_size <= 0.5)")
    return against_rivals(rows.sort_values("m").drop_duplicates(SAME_FIT, keep="last"), cases)


ANALYSES = (votes_and_size, gain_by_round_size, capped_start_against_rivals)
