"""Fits the rule to a study, and judges it on corpora that it has not seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.rule import UNSPLIT, Rule, signals_of
from cotrain_analysis.intervals import Estimate, Units, mean_of
from cotrain_analysis.statistics.decisions import SHENS_RULE, SHENS_THRESHOLD
from cotrain_analysis.sweeps.sweep import Sweep

RIDGE = 0.1  # on standardised signals; set beforehand, not tuned
START = ["partition_id", "views"]


def candidates_in(sweep: Sweep) -> pd.DataFrame:
    """A row for each partition and candidate, under the learner that `advise` probes with."""
    cases = sweep.cases
    is_text = {f["corpus_id"]: f["text"] for store in sweep.stores for f in store.datasets.values()}
    default_length = cases.corpus_id.map(is_text).map({True: "mean", False: "raw"})
    usual = cases[(cases.learner == "multinomial-nb") & (cases.doc_length == default_length)]
    split = usual[usual.algorithm == "co-training"]
    probe = split[split.split == "random"]
    others = usual.loc[usual.algorithm.isin(UNSPLIT), [*START, "algorithm", "gain"]]
    candidates = [
        split.assign(candidate=split.split),
        probe.assign(candidate="self-training", gain=probe.self_training - probe.supervised),
        probe.drop(columns="gain").merge(others.rename(columns={"algorithm": "candidate"})),
    ]
    return pd.concat(candidates, ignore_index=True)


def _fitted(rows: pd.DataFrame) -> Rule:
    # Candidates have different numbers of seeds, so corpora are made equal within each.
    weight = 1 / rows.groupby(["origin", "candidate"]).gain.transform("size").to_numpy()
    signals = signals_of(rows)
    indicators = pd.get_dummies(rows.candidate, dtype=float)
    weight = weight / weight.sum()
    X = np.column_stack([signals, indicators])
    variance = weight @ (signals - weight @ signals) ** 2
    penalty = np.diag([*(RIDGE * variance), *[0.0] * indicators.shape[1]])
    solution = np.linalg.lstsq((X.T * weight) @ X + penalty, (X.T * weight) @ rows.gain)[0].tolist()
    return Rule(
        slopes=dict(zip(signals, solution, strict=False)),
        intercepts=dict(zip(indicators, solution[signals.shape[1] :], strict=True)),
        errors={},
        regret={},
        n_corpora=rows.origin.nunique(),
        labels_per_class=[rows.labels.min(), rows.labels.max()],
    )


def held_out_forecasts(rows: pd.DataFrame) -> pd.Series:
    """Each row's forecast by a rule fitted without its source corpus."""
    forecasts = [
        _fitted(rows[rows.origin != origin]).forecast(own.candidate, signals_of(own))
        for origin, own in rows.groupby("origin")
    ]
    return pd.concat(forecasts).reindex(rows.index)


def track_record(rows: pd.DataFrame) -> pd.DataFrame:
    """Gain and regret of the advisor and of fixed rules, where every candidate was run.

    Regret is against the best candidate in hindsight. The fixed rules that co-train use the natural
    split, or the random one where there is none.
    """
    rows = rows.assign(
        forecast=held_out_forecasts(rows), start=rows.groupby(START, dropna=False).ngroup()
    )
    rows = rows[rows.start.isin(rows.start[rows.candidate == "spectral"])]
    by_start = rows.groupby("start")
    chosen = rows.loc[by_start.forecast.idxmax()].set_index("start")
    usual = (
        rows[rows.candidate.isin(["natural", "random"])]
        .sort_values("candidate")
        .groupby("start")
        .first()
    )
    outcomes = {
        "advisor": chosen.gain * (chosen.forecast > 0),
        "always co-train": usual.gain,
        "never": 0 * usual.gain,
        SHENS_RULE: usual.gain * (usual.ca_whole > SHENS_THRESHOLD),
    }
    for name, own in rows[rows.candidate.isin(UNSPLIT)].groupby("candidate"):
        outcomes[f"always {name}"] = own.set_index("start").gain.sort_index()
    hindsight = by_start.gain.max().clip(lower=0)
    table = [
        (rule, measure, *mean_of(usual, values))
        for rule, outcome in outcomes.items()
        for measure, values in (
            ("gain", outcome),
            ("regret", hindsight - outcome),
            ("advisor_less_rule", outcomes["advisor"] - outcome),
        )
    ]
    return pd.DataFrame(table, columns=["rule", "measure", *Estimate._fields])


def fit_rule(rows: pd.DataFrame) -> Rule:
    misses = rows.gain - held_out_forecasts(rows)
    errors = {
        name: np.quantile(
            misses[own.index], [0.1, 0.9], weights=Units.of(own).weight, method="inverted_cdf"
        ).tolist()
        for name, own in rows.groupby("candidate")
    }
    regret = track_record(rows).query("measure == 'regret'").set_index("rule").estimate.to_dict()
    return replace(_fitted(rows), errors=errors, regret=regret)
