"""The report's opening sentences, each computed from its tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cotrain_analysis.intervals import (
    MIN_CORPORA,
    UNKNOWN,
    Estimate,
    mean_interval,
    means_by,
    units_are_corpora,
)
from cotrain_analysis.report.content import Content
from cotrain_analysis.statistics.decisions import SHENS_RULE
from cotrain_analysis.sweeps.baselines import OUTCOME
from cotrain_analysis.sweeps.settings import LEARNER_COLUMNS, names_with_params
from cotrain_analysis.sweeps.signals import WINDOWS
from cotrain_sweep.store.status import status

FEW_SEEDS = 10
MAX_NAMED = 6


def pick(table: pd.DataFrame, **where: Any) -> Estimate:
    for column, value in where.items():
        table = table[table[column] == value]
    return Estimate(*table[list(Estimate._fields)].iloc[0]) if len(table) else UNKNOWN


def _number(found: Estimate, scale: float, form: str, unit: str = "") -> str:
    estimate, low, high = (f"{scale * value:{form}}" for value in found[:3])
    interval = "no interval" if pd.isna(found.low) else f"{low} to {high}; {found.over}"
    return f"{estimate}{unit} ({interval})"


def points(found: Estimate, sign: str = "+") -> str:
    return _number(found, 100, f"{sign}.1f", " points")


def plain(found: Estimate, sign: str = "+") -> str:
    return _number(found, 1, f"{sign}.2f")


def by_sign(found: Estimate, above: str, below: str, unclear: str, null: float = 0) -> str:
    return above if found.low > null else below if found.high < null else unclear


def _helped(content: Content) -> Iterator[str]:
    overall, metric = content.tables["overall"], content.sweep.metric.replace("_", " ")
    gain, rival, exchange = (
        pick(overall, measure=m) for m in ("gain", "over_self_training", "exchange")
    )
    verdict = by_sign(gain, "Yes.", "No, it hurt.", "Not clearly.")
    yield (
        f"{verdict} Over all fits, each at its longest k, test {metric} changed by {points(gain)} "
        "against supervised learning."
    )
    if pd.notna(rival.estimate):
        verdict = by_sign(rival, "It beat", "It lost to", "It did not clearly differ from")
        yield f"{verdict} self-training on as many rows: {points(rival)}."
    if pd.notna(exchange.estimate):
        yield f"The exchange of labels between the views accounts for {points(exchange)}."
    alone = content.sweep.pairs.merge(
        content.cases[[*OUTCOME, "origin", "seed", content.sweep.metric]],
        on=OUTCOME,
        suffixes=("_alone", ""),
    )
    roles = alone[alone.role.str.startswith("supervised:")].groupby("role")
    for role, own in list(roles)[:MAX_NAMED]:
        lead = mean_interval(own, own[content.sweep.metric] - own[f"{content.sweep.metric}_alone"])
        yield f'Against supervised learning with "{role.partition(":")[2]}" alone, it is at {points(lead)}.'
    by_learner = means_by(
        content.cases.assign(learner=names_with_params(content.cases, "learner")),
        ["learner"],
        ["gain"],
    )
    if 1 < len(by_learner) <= MAX_NAMED:
        each = (f"{name} {points(pick(by_learner, learner=name))}" for name in by_learner.learner)
        yield f"By learner, the gain is: {', '.join(each)}."


def _best(content: Content) -> Iterator[str]:
    cases = content.cases
    n_methods = cases.method.nunique()
    side_by_side = cases.groupby(["partition_id", "views", *LEARNER_COLUMNS], dropna=False).method
    shared = cases[side_by_side.transform("nunique") == n_methods]
    if n_methods > 1 and len(shared):
        by_method = means_by(shared, ["method"], ["gain"]).sort_values("estimate")
        best = by_method.method.iloc[-1]
        yield (
            f"On the partitions where all {n_methods} methods ran, the highest mean gain was that of "
            f"{best}: {points(pick(by_method, method=best))}."
        )


def _hurt(content: Content) -> Iterator[str]:
    share = pick(content.tables["overall"], measure="hurt")
    yield f"It ended below supervised learning in {_number(share, 100, '.0f', '%')} of fits."
    places = means_by(content.cases, ["dataset", "method"], ["gain"])
    hurt = places[places.high < 0].sort_values("estimate")
    if places.high.isna().all():
        yield "With one seed, this sweep cannot tell where it hurts on average."
        return
    if hurt.empty:
        yield "On no data set did a method clearly hurt on average."
        return
    named = [
        f"{row.dataset} with {row.method}: {points(Estimate(row.estimate, row.low, row.high, row.over))}"
        for row in hurt.head(MAX_NAMED).itertuples()
    ]
    yield (
        f"It clearly hurt in {len(hurt)} of {len(places)} pairs of data set and method; by chance "
        "alone, one pair in 40 would seem to."
    )
    yield f"The worst: {'; '.join(named)}."


def _foreseen(content: Content) -> Iterator[str]:
    table, regret = content.tables["predictors"], content.tables["regret"]

    def found(
        statistic: str, window: str = "whole", predictor: str = "ca", target: str = "gain"
    ) -> Estimate:
        return pick(table, target=target, predictor=predictor, window=window, statistic=statistic)

    if pd.isna(found("across").estimate):
        yield "Cannot tell: there are too few fits, or CA or the gain does not vary."
        return
    for window, text in WINDOWS.items():
        if pd.notna((area := found("auc", window)).estimate) and window != "early":
            verdict = by_sign(area, "better than", "worse than", "not clearly unlike", 0.5)
            yield (
                f"For telling whether a fit gains, CA {text} was {verdict} a coin: its AUC is "
                f"{plain(area, '')}."
            )
    windows = [
        f"{plain(found('across', w))} {text}"
        for w, text in WINDOWS.items()
        if pd.notna(found("across", w).estimate)
    ]
    yield f"Its rank correlation with the size of the gain is {', '.join(windows)}."
    for estimate, sentence in (
        (
            found("across", predictor="disagreement"),
            "Over the whole fit, plain disagreement between the views has {}.",
        ),
        (
            found("beyond_rivals"),
            "With disagreement, the number of labels and the settings held fixed, CA has {}.",
        ),
        (
            found("across", target="exchange"),
            "With the exchange step alone, which is what CA claims to foresee, it has {}.",
        ),
    ):
        if pd.notna(estimate.estimate):
            yield sentence.format(plain(estimate))
    if pd.notna((area := found("auc", "end", "forecast")).estimate):
        yield f"The forecast from L and U alone has an AUC of {plain(area, '')}."
    for name in content.sweep.details.label_free:
        if pd.notna((area := found("auc", predictor=name)).estimate):
            yield f"Over the whole fit, {name} has an AUC of {plain(area, '')}."
    change = pick(regret, rule=SHENS_RULE, measure="against_always")
    yield f"Co-training only if {SHENS_RULE}, instead of always, changes the result by {points(change)}."


def _sure(content: Content) -> Iterator[str]:
    cases = content.sweep.cases
    n_corpora, n_seeds = cases.origin.nunique(), cases.seed.nunique()
    yield (
        f"Fits behind these sentences: {len(cases):,}; data sets: {cases.dataset.nunique()}; source corpora: "
        f"{n_corpora}, weighted equally; seeds: {n_seeds}. Brackets give a 95% interval, and what was "
        "left out in turn to get it. Intervals over seeds hold for these corpora only."
    )
    if units_are_corpora(cases):
        yield "Those over corpora speak for other corpora like these."
    counted = set(cases.algorithm)
    if others := set(content.sweep.fits.algorithm) - counted:
        yield f"For {', '.join(sorted(others))}, see the table of gains."
    pairs = cases.dropna(subset="alpha1").groupby(["alpha1", "alpha2"]).size()
    if len(pairs):
        shown = " or ".join(f"{high:g} and {low:g}" for high, low in pairs.index)
        yield f"Each fit counts once, at its longest k. CA is on the test rows, at the thresholds {shown}."


def findings(content: Content) -> dict[str, str]:
    questions = {
        "Did co-training help?": _helped,
        "Where did it hurt?": _hurt,
        "Did CA foresee it?": _foreseen,
    }
    if content.sweep.cases.empty:
        answers = {
            "Did co-training help?": "This sweep cannot tell: it has no co-training run paired with a baseline."
        }
    else:
        apart = content.apart()
        answers = {
            question: "\n".join(f"{name}: {' '.join(answer(own))}" for name, own in apart.items())
            for question, answer in questions.items()
        }
        answers["Did co-training help?"] += "".join(f"\n{best}" for best in _best(content))
        answers["How sure is this?"] = " ".join(_sure(content))
    fits = content.sweep.fits
    if pd.notna((edge := mean_interval(fits, fits.over_random_labelling)).estimate):
        answers["Did Co-Testing ask well?"] = (
            f"{by_sign(edge, 'Yes.', 'No.', 'Not clearly.')} Against labelling rows at random, its "
            f"questions changed the result by {points(edge)}."
        )
    return answers


def what_to_add(content: Content) -> list[str]:
    sweep, cases = content.sweep, content.sweep.cases
    wanting = [str(note) for note in sweep.notes]
    for store in sweep.stores:
        found = status(store.survey)
        if found.pending or found.failed:
            wanting.append(
                f"{store.folder} is not finished: {found.pending:,} runs are pending and {found.failed:,} failed."
            )
    if cases.empty:
        return [
            *wanting,
            'Add algorithm = "co-training" on a split that is no control, and leave the baselines on.',
        ]
    multinomial = cases.doc_length.dropna()
    lacks = {
        f"For intervals to rely on, use {FEW_SEEDS} seeds or more.": cases.seed.nunique()
        < FEW_SEEDS,
        f"To speak of other corpora, add data sets from {MIN_CORPORA} sources or more.": not units_are_corpora(
            cases
        ),
        "To see how much the thresholds matter, add alpha = [[0.8, 0.6], [0.9, 0.9], [0.99, 0.6]].": (
            len(content.tables["thresholds"].groupby(["alpha1", "alpha2"])) < 2
        ),
        'To see how much calibration matters, add doc_length = ["mean", 10].': multinomial.nunique()
        == 1,
        "For a CA that calibration cannot move, add quantile_alpha = [0.5, 0.5].": cases.quantile_ca_whole.isna().all(),
        "To set CA against a forecast that needs no test set, add forecast = true.": "forecast"
        not in cases,
        'For controls, add the splits "duplicate" and "noise".': not sweep.fits.is_control.any(),
        "To weigh CA against the number of labels, give `labelled` several values.": cases.labels.nunique()
        < 2,
    }
    return wanting + [advice for advice, applies in lacks.items() if applies]
