"""Runs each candidate on partly labelled data, for the signals that foretell its gain."""

from typing import Any

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import comparisons
from cotrain_analysis.forecast.rule import Rule
from cotrain_core import streams
from cotrain_core.common.errors import InputError
from cotrain_core.estimators.history import follow
from cotrain_core.features.corpus import Corpus
from cotrain_core.forecast.forecaster import Forecaster
from cotrain_core.methods import defaults
from cotrain_labelling.candidates import CANDIDATES, ROUNDS, Candidate
from cotrain_labelling.model_selection import method_for
from cotrain_labelling.predictions import own_partition

MOST_IN_POOL = 1000  # as in the study that the forecast was fitted on
MOST_LABELLED = 1000  # likewise, but for one of each class
FEWEST_UNLABELLED = 60


def why_not(corpus: Corpus) -> str | None:
    """Why probes would say nothing about this corpus, if so."""
    if corpus.n_unlabelled < FEWEST_UNLABELLED:
        return f"it needs {FEWEST_UNLABELLED} unlabelled rows, and there are {corpus.n_unlabelled}"
    return "there is only one feature" if corpus.features.n_columns < 2 else None


def probe(corpus: Corpus, seed: int) -> pd.DataFrame:
    """By name, each candidate that this corpus allows: its stored signals at the end, and its CA."""
    labelled, unlabelled, *_ = own_partition(corpus, seed)
    pool = unlabelled[:MOST_IN_POOL]
    drawn = streams.permutation(seed, "labels to probe with", len(labelled))[:MOST_LABELLED]
    firsts = np.unique(corpus.labels[labelled], return_index=True)[1]
    used = labelled[np.union1d(drawn, firsts)]
    forecaster = Forecaster(corpus, used, pool, seed, corpus.copies(used))
    found = {}
    for name, candidate in CANDIDATES.items():
        if own := _probed(candidate, corpus, forecaster, len(pool)):
            found[name] = own
    table = pd.DataFrame.from_dict(found, orient="index")
    return table.assign(labelled=len(labelled), n_classes=len(corpus.classes))


def _probed(
    candidate: Candidate, corpus: Corpus, forecaster: Forecaster, n_unlabelled: int
) -> dict[str, Any] | None:
    views, m = candidate.views(corpus), candidate.m(n_unlabelled, len(corpus.classes))
    try:
        method = method_for(
            corpus,
            candidate.algorithm,
            candidate.split,
            candidate.learner_for(corpus),
            m,
            None if views == corpus.views_in(None) else views,
        )
    except InputError:  # such as a natural split of one view
        return None
    algorithm = method.algorithm.component
    k = ROUNDS if "k" in algorithm.axes else 0
    history = follow(algorithm, forecaster.whole.task(method, k), defaults.THRESHOLDS).table
    return {name: curve[-1] for name, curve in forecaster.signals(method, k).items()} | {
        "algorithm": candidate.algorithm,
        "split": candidate.split,
        "learner": method.learner.name,
        "ca": history.ca.mean(),
        "disagreement_at_start": history.disagreement[0],
        "disagreement": history.disagreement.mean(),
        "gap_in_certainty": abs((history.n_c1 - history.n_c2).mean()) / n_unlabelled,
    }


REFERENCE = "supervised"
OF_THE_VIEWS = ["ca", "disagreement_at_start", "disagreement", "gap_in_certainty"]


def advise(probed: pd.DataFrame, metric: str, rule: Rule) -> dict[str, Any]:
    """`probed` has, by name, each candidate's method and its signals at the end of its fit."""
    others = probed.drop(REFERENCE)
    per_class, n_classes = others.labelled / others.n_classes, others.n_classes
    signals = comparisons(others, "reference", metric).join(others[OF_THE_VIEWS])
    signals = signals.assign(log_labels_per_class=np.log(per_class), log_classes=np.log(n_classes))
    signals[["disagreement_at_start", "disagreement"]] /= 1 - 1 / n_classes.iloc[0]  # of guessing
    signals = signals.fillna({"ca": 0.0}).round(4).astype(object)
    signals = signals.where(signals.notna(), None)
    ranked = [_reference()] + [
        {
            "name": name,
            "algorithm": others.algorithm[name],
            "split": others.split[name] if pd.notna(others.split[name]) else None,
            "expected_gain": gain,
            "low": low,
            "high": high,
            "chance": chance,
            "signals": signals.loc[name].to_dict(),
        }
        for name, gain, low, high, chance in rule.forecast(others, "reference", metric)
        .round(4)
        .itertuples()
    ]
    ranked.sort(key=lambda candidate: -candidate["expected_gain"])
    best, (fewest, most) = ranked[0], rule.range_of("labels_per_class")
    if not fewest <= per_class.iloc[0] <= 2 * most:
        doubt = (
            f"the forecast was fitted on {fewest:g} to {most:g} labels per class, far from yours"
        )
    elif n_classes.iloc[0] > (most := rule.range_of("classes")[1]):
        doubt = f"the forecast was fitted on at most {most} classes"
    elif best["name"] == REFERENCE:
        doubt = "a gain is possible too" if any(one["high"] > 0 for one in ranked) else ""
    else:
        doubt = "a loss is possible too" if best["low"] <= 0 else ""
    return _advice(ranked, doubt, metric, rule)


def no_advice(reason: str, metric: str, rule: Rule) -> dict[str, Any]:
    return _advice([_reference()], reason, metric, rule)


def _reference() -> dict[str, Any]:
    return {
        "name": REFERENCE,
        "algorithm": REFERENCE,
        "split": None,
        "chance": None,
        "signals": {},
    } | dict.fromkeys(("expected_gain", "low", "high"), 0.0)


def _advice(ranked: list[dict[str, Any]], doubt: str, metric: str, rule: Rule) -> dict[str, Any]:
    return {
        "metric": metric,
        "verdict": "cannot tell" if doubt else ranked[0]["algorithm"],
        "reason": doubt or None,
        "choice": {key: ranked[0][key] for key in ("algorithm", "split")},
        "candidates": ranked,
        "track_record": rule.track_records[metric],
    }
