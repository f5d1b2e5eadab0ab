"""How good the forecast is. Every function takes fits with a `gain`, and forecasts made out of fold."""

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import comparisons
from cotrain_analysis.intervals import ANY, POSITIVE, SHARE, Estimate, mean_of
from cotrain_analysis.statistics.association import auc
from cotrain_analysis.statistics.decisions import SHENS_RULE, SHENS_THRESHOLD, best_elsewhere
from cotrain_labelling.candidates import CANDIDATES, REFERENCE

# A fixed rule that co-trains takes the first of these that the data set allows.
USUAL = ["co-training-embedding", "co-training-natural", "co-training-random"]


def to_foretell(rows, anchor, metric):
    """The controls are no part of it."""
    rows = rows.assign(gain=rows[f"{metric} over {anchor}"])
    is_anchor = (
        rows.algorithm == "supervised" if anchor == "supervised" else rows.candidate == REFERENCE
    )
    return rows[rows.stay.notna() & ~rows.is_control & ~is_anchor]


def areas(rows, anchor, metric):
    """AUCs, inside each algorithm, and inside each of co-training's splits and learners."""
    rows = rows.assign(**comparisons(rows, anchor, metric))
    signals = ["forecast", "chance", "judge", "cross_validation", "stay", "ca_start", "ca_whole"]
    narrow = rows[rows.algorithm == "co-training"]
    groups = [
        *(
            (name, own, None)
            for name, own in [*rows.groupby("algorithm"), *narrow.groupby("method")]
        ),
        ("co-training, like with like", narrow, "method"),
    ]
    table = [
        (name, signal, *auc(own, signal, "gain", within))
        for name, own, within in groups
        for signal in signals
        if own.origin.nunique() > 1 and not (own.is_alone.all() and signal.startswith("ca"))
    ]
    return pd.DataFrame(table, columns=["algorithm", "signal", *Estimate._fields]).dropna()


def _priced(units, outcomes, hindsight):
    table = [
        (rule, measure, *mean_of(units, values, POSITIVE if measure == "regret" else ANY))
        for rule, outcome in outcomes.items()
        for measure, values in (
            ("gain", outcome),
            ("regret", hindsight - outcome),
            ("advisor_less_rule", outcomes["advisor"] - outcome),
        )
    ]
    return pd.DataFrame(table, columns=["rule", "measure", *Estimate._fields])


def co_train_or_not(rows):
    rows = rows[rows.algorithm == "co-training"]
    outcomes = {
        "advisor": rows.gain * (rows.forecast > 0),
        "always": rows.gain,
        "never": 0 * rows.gain,
        "always or never, by method": pd.concat(
            pd.Series(best_elsewhere(own, np.outer(own.gain, [0, 1])), own.index).fillna(0)
            for _, own in rows.groupby("method")
        ).reindex(rows.index),
        SHENS_RULE: rows.gain * (rows.ca_whole > SHENS_THRESHOLD),
    }
    return _priced(rows, outcomes, rows.gain.clip(lower=0))


def choice_among_all(rows):
    """A fixed choice that a data set does not allow falls back on the reference."""
    rows = rows[rows.candidate.notna()]
    gain, forecast, ca = (
        rows.pivot(index="partition_id", columns="candidate", values=own)
        for own in ("gain", "forecast", "ca_whole")
    )
    units = rows.groupby("partition_id")[["origin", "seed"]].first()
    gain[REFERENCE] = forecast[REFERENCE] = 0.0

    def of(table, names):
        return pd.Series(
            table.to_numpy()[range(len(table)), table.columns.get_indexer(names)], table.index
        )

    usual = gain[USUAL].notna().idxmax(axis=1)
    outcomes = {
        "advisor": of(gain, forecast.idxmax(axis=1)),
        "never": gain[REFERENCE],
        "always co-train": of(gain, usual),
        SHENS_RULE: of(gain, usual) * (of(ca, usual) > SHENS_THRESHOLD),
        **{f"always {name}": gain[name].fillna(0) for name in CANDIDATES if name != REFERENCE},
    }
    return _priced(units, outcomes, gain.max(axis=1))


def intervals(rows, anchor):
    """Also for the candidate that was ranked first, whose forecast is the likeliest to flatter."""
    ranked = rows[rows.candidate.notna()].sort_values("forecast")
    groups = [
        ("all", rows),
        *[("ranked first", ranked.drop_duplicates("partition_id", keep="last"))]
        * (anchor == "reference"),
        *rows.groupby("algorithm"),
        *rows.groupby(rows.labels.astype(str) + " labels per class"),
    ]
    table = [
        (name, measure, *mean_of(own, values, SHARE))
        for name, own in groups
        for measure, values in (
            ("coverage", own.gain.between(own.low, own.high)),
            ("width", own.high - own.low),
        )
    ]
    return pd.DataFrame(table, columns=["fits", "measure", *Estimate._fields])


def track_record(rows):
    """What `advise` says of itself."""
    rows = rows[rows.candidate.notna()]
    regret = choice_among_all(rows).query("measure == 'regret'").set_index("rule").estimate
    overall = intervals(rows, "reference").query("fits == 'all'").set_index("measure").estimate
    return {"corpora": rows.origin.nunique(), "regret": regret.to_dict(), **overall.to_dict()}
