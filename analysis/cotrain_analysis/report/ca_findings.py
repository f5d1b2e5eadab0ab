"""What the report says on whether CA foresees a gain: its tables, headlines and finding.

A verdict rests on the AUC within data sets, at one pair of thresholds. Among several pairs the best
is known only from the test set, so the sentences then give the range and test nothing.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from cotrain_analysis.intervals import UNKNOWN, Estimate
from cotrain_analysis.statistics.association import MIN_ROWS
from cotrain_analysis.statistics.decisions import SHENS_RULE, regret, stopping
from cotrain_analysis.statistics.prediction import calibration, predictor_table, threshold_table
from cotrain_analysis.sweeps.signals import WINDOWS, describe_pair, describe_thresholds
from cotrain_analysis.sweeps.sweep import Sweep
from cotrain_analysis.tables import exceeds

CA_CAPTIONS = {
    "predictors": "CA and its rivals: rank correlations with the gain or the exchange step, and "
    "the AUC for whether it is positive. The statistic auc is taken within each data set and then "
    "averaged. CA is at each fit's main thresholds, which the finding on CA names.",
    "predictors_by_dataset": "The AUC of CA and its rivals in each data set where some fits gain "
    "and others do not, with CA at each fit's main thresholds.",
    "thresholds": "CA at each pair of thresholds: its mean, its rank correlation with the gain or "
    "the exchange step, and its AUC. A row without a data set is over all corpora. The pairs of a "
    "scale are compared on the same fits, and no interval allows for choosing among them.",
    "calibration": "CA's mean at each fit's main thresholds, and its rank correlation with the "
    "gain, by learner and document length.",
    "regret": "Rules for whether to co-train: their gain, and what they lose against hindsight. CA "
    "is at each fit's main thresholds.",
    "stopping": "Rules for when to stop, against running to the end. CA is at each fit's main "
    "thresholds.",
}

# What CA is asked to foresee, for each target
QUESTIONS = {"gain": "which fits gain", "exchange": "which exchanges of labels help"}
SUBJECTS = {"gain": "CA", "exchange": "For the exchange step, CA"}
COIN = 0.5
MAX_NAMED = 6  # of more data sets than this, a sentence names the lowest and the highest


def ca_tables(sweep: Sweep) -> dict[str, pd.DataFrame]:
    """Return the report's tables on CA, under the names of `CA_CAPTIONS`."""
    targets = list(QUESTIONS)
    over_corpora = threshold_table(sweep, targets)
    by_dataset = threshold_table(sweep, targets, by="dataset", only_aucs=True)
    parts = [table for table in (over_corpora, by_dataset) if len(table)] or [by_dataset]
    return {
        "predictors": predictor_table(sweep, targets),
        "predictors_by_dataset": predictor_table(sweep, targets, by="dataset", only_aucs=True),
        "thresholds": pd.concat(parts, ignore_index=True).reindex(columns=by_dataset.columns),
        "calibration": calibration(sweep),
        "regret": regret(sweep),
        "stopping": stopping(sweep),
    }


def ca_headlines(tables: Mapping[str, pd.DataFrame]) -> list[dict[str, str]]:
    """Return a sentence on the gain and one on the exchange step, where CA has an AUC for them.

    Each has a `subject`, a `verdict`, the `rest` of the sentence, and a `tone`.
    """
    headlines = []
    for target, question in QUESTIONS.items():
        table = _select(tables["thresholds"], target=target, window="whole")
        clauses, tones = [], set()
        for algorithm, rows in table.groupby("algorithm"):
            aucs = _select(rows, statistic="auc")
            for pairs in _pairs_of_each_scale(aucs):
                clause = f"for {algorithm} it has {_describe_pairs(pairs)}"
                if len(pairs) == 1:
                    clause += _describe_spread(_rows_by_dataset(aucs, pairs.iloc[0]))
                    if len(in_setting := _within_settings(rows, pairs)):
                        area = _figure(_estimate(in_setting), "z.2f")
                        clause += f", and {area} among fits of the same setting"
                clauses.append(clause)
                tones.add(_tone(pairs))
        if not clauses:
            continue
        tone = "untested" if "untested" in tones else "mixed" if len(tones) > 1 else tones.pop()
        verdicts = {
            "good": f"foresaw {question}",
            "bad": "pointed the wrong way",
            "unclear": f"did not clearly foresee {question}",
            "unknown": "cannot be judged yet",
            "untested": "gets no single verdict, as its thresholds vary",
            "mixed": "did not do alike for all algorithms and scales",
        }
        headlines.append(
            {
                "subject": SUBJECTS[target],
                "verdict": verdicts[tone],
                "rest": f": within data sets, where a coin has an AUC of 0.50, {'; '.join(clauses)}.",
                "tone": "unclear" if tone in ("unknown", "untested") else tone,
            }
        )
    return headlines


def ca_finding(sweep: Sweep, tables: Mapping[str, pd.DataFrame], algorithm: str) -> str:
    """Return the paragraph on whether CA foresaw the gain of `algorithm`, a `variant` of the cases."""
    cases = sweep.cases[sweep.cases.variant == algorithm]
    thresholds = _select(tables["thresholds"], algorithm=algorithm)
    if len(cases) < MIN_ROWS:
        return f"Cannot tell: that needs {MIN_ROWS} fits or more, and there are {len(cases)}."
    sentences = [
        sentence
        for target in QUESTIONS
        if cases[target].notna().any()
        for sentence in _on_target(cases, thresholds, target)
    ]
    sentences += _on_pairs_left_out(sweep, cases, thresholds)
    predictors = _select(tables["predictors"], algorithm=algorithm)
    rules = _select(tables["regret"], algorithm=algorithm)
    sentences += _on_rivals(predictors, sweep.details.label_free, describe_thresholds(cases))
    change = _estimate(_select(rules, rule=SHENS_RULE, measure="against_always"))
    if pd.notna(change.estimate):
        sentences.append(
            f"Co-training only if {SHENS_RULE} at {describe_thresholds(cases)}, instead of always, "
            f"changes the result by {_figure(change, '+z.1f', 100, ' points')}."
        )
    return " ".join(sentences)


def _on_target(cases: pd.DataFrame, thresholds: pd.DataFrame, target: str) -> Iterator[str]:
    """Yield the sentences on CA's AUC for one target, scale by scale."""
    table = _select(thresholds, target=target)
    whole = _select(table, window="whole", statistic="auc")
    comparisons = {"good": "better than", "bad": "worse than", "unclear": "not clearly unlike"}
    for pairs in _pairs_of_each_scale(whole):
        sentence = (
            f"For telling {QUESTIONS[target]} within a data set, CA over the whole fit has an AUC "
            f"of {_describe_pairs(pairs)}"
        )
        if comparison := comparisons.get(_tone(pairs)):
            sentence += f", which is {comparison} a coin"
        yield f"{sentence}."

        n_fits, n_cases = pairs.fits.iloc[0], cases[target].count()
        if n_fits < n_cases:
            yield (
                f"That rests on {n_fits:,} of the {n_cases:,} fits: the others lack CA at one of "
                "those thresholds, or are in a data set that has no AUC."
            )
        if cases.dataset.nunique() > 1:
            for _, pair in pairs.iloc[sorted({0, len(pairs) - 1})].iterrows():
                yield f"At {pair.thresholds} it is {_name_datasets(_rows_by_dataset(whole, pair))}."

        if len(in_setting := _within_settings(table, pairs)):
            yield (
                "Settings such as m and the labelled size move both CA and the gain; among fits of "
                f"the same setting, the AUC is {_describe_pairs(in_setting)}."
            )
        if len(at_start := _other_figures(table, pairs, "start", "auc")):
            yield f"CA {WINDOWS['start']} has {_describe_pairs(at_start)}."
    if whole.dataset.notna().all():
        yield (
            f"This sweep cannot tell whether CA foresees {QUESTIONS[target]}: an AUC needs "
            f"{MIN_ROWS} fits or more, in data sets that have both outcomes."
        )
    yield from _on_datasets_without_auc(cases, target)


def _on_pairs_left_out(
    sweep: Sweep, cases: pd.DataFrame, thresholds: pd.DataFrame
) -> Iterator[str]:
    """Yield a sentence on the stored pairs that have no figure over corpora, if there are any."""
    over_corpora = thresholds[thresholds.dataset.isna()]
    compared = set(zip(over_corpora.scale, over_corpora.alpha1, over_corpora.alpha2, strict=True))
    left_out = [
        describe_pair(*pair)
        for pair, stored in sorted(sweep.details.by_thresholds.items())
        if pair not in compared and stored.is_stored[cases.index].any()
    ]
    if left_out:
        yield (
            f"CA at {' and at '.join(left_out)} is left out, as it is mostly 0/0 or is not stored "
            "for the same fits as the other pairs."
        )


def _on_datasets_without_auc(cases: pd.DataFrame, target: str) -> Iterator[str]:
    known = cases.dropna(subset=target)
    share_positive = exceeds(known[target]).groupby(known.dataset).mean()
    reasons = {
        "gain": {0: "no fit gains", 1: "every fit gains"},
        "exchange": {0: "the exchange step never helps", 1: "the exchange step always helps"},
    }
    for share, reason in reasons[target].items():
        names = share_positive.index[share_positive == share]
        if len(names):
            named = ", ".join(names) if len(names) <= MAX_NAMED else f"{len(names)} data sets"
            yield f"There is no AUC at any thresholds on {named}, where {reason}."


def _on_rivals(predictors: pd.DataFrame, measures: list[str], thresholds: str) -> Iterator[str]:
    """Yield the sentences that set CA, at the fits' main `thresholds`, beside other predictors."""

    def figure(statistic: str, predictor: str, window: str = "whole", target: str = "gain") -> str:
        where = {"target": target, "predictor": predictor, "window": window, "statistic": statistic}
        found = _estimate(_select(predictors, **where))
        form = "z.2f" if statistic == "auc" else "+z.2f"
        return _figure(found, form) if pd.notna(found.estimate) else ""

    if with_gain := figure("within", "ca"):
        sentence = (
            f"At {thresholds}, CA's rank correlation within data sets is {with_gain} with the size "
            "of the gain"
        )
        if with_exchange := figure("within", "ca", target="exchange"):
            sentence += f", and {with_exchange} with that of the exchange step"
        if beyond_rivals := figure("beyond_rivals", "ca"):
            sentence += (
                "; with disagreement, the number of labels and the settings held fixed, its "
                f"correlation with the gain is {beyond_rivals}"
            )
        yield f"{sentence}."
    rivals = {
        "plain disagreement between the views": figure("auc", "disagreement"),
        "the forecast from L and U alone": figure("auc", "forecast", "end"),
        **{
            measure: figure("auc", measure) or figure("auc", measure, "start")
            for measure in measures
        },
    }
    if areas := [f"{area} for {name}" for name, area in rivals.items() if area]:
        yield (
            "Of the rivals that need no thresholds, the AUC for the gain within data sets is "
            f"{', '.join(areas)}."
        )


def _pairs_of_each_scale(aucs: pd.DataFrame) -> list[pd.DataFrame]:
    """Return each scale's rows over corpora, from the lowest AUC to the highest.

    A method with both kinds of learner has its main thresholds on two scales. If that is all that
    one of them has, it is not given a second time.
    """
    over_corpora = aucs[aucs.dataset.isna()]
    scales = [rows for _, rows in over_corpora.groupby("scale", sort=False)]
    distinct: list[pd.DataFrame] = []
    for rows in sorted(scales, key=len, reverse=True):
        if not any(rows.thresholds.isin(other.thresholds).all() for other in distinct):
            distinct.append(rows.sort_values("estimate", kind="stable"))
    return distinct


def _other_figures(
    table: pd.DataFrame, pairs: pd.DataFrame, window: str, statistic: str
) -> pd.DataFrame:
    """Return the rows over corpora of another window or statistic, on the scale of `pairs`."""
    rows = _select(table, scale=pairs.scale.iloc[0], window=window, statistic=statistic)
    return rows[rows.dataset.isna()]


def _within_settings(table: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the AUCs of `pairs` within settings, or no rows if they repeat those within data sets."""
    rows = _other_figures(table, pairs, "whole", "auc_within_setting")
    is_repeat = rows.estimate.tolist() == pairs.sort_index().estimate.tolist()
    return rows.iloc[:0] if is_repeat else rows


def _rows_by_dataset(aucs: pd.DataFrame, pair: pd.Series) -> pd.DataFrame:
    rows = _select(aucs, scale=pair.scale, alpha1=pair.alpha1, alpha2=pair.alpha2)
    return rows[rows.dataset.notna()].sort_values("estimate", kind="stable")


def _tone(pairs: pd.DataFrame) -> str:
    if len(pairs) > 1:
        return "untested"
    area = _estimate(pairs)
    if pd.isna(area.low):
        return "unknown"
    return "good" if area.low > COIN else "bad" if area.high < COIN else "unclear"


def _describe_pairs(pairs: pd.DataFrame) -> str:
    """Return the AUC at one pair of thresholds with its interval, or its range over several."""
    if len(pairs) == 1:
        return f"{_figure(_estimate(pairs), 'z.2f')} at {pairs.thresholds.iloc[0]}"
    ordered = pairs.sort_values("estimate", kind="stable")
    worst, best = ordered.iloc[0], ordered.iloc[-1]
    return (
        f"{worst.estimate:z.2f} at {worst.thresholds} (the worst) to {best.estimate:z.2f} at "
        f"{best.thresholds} (best of {len(pairs)} on the test set)"
    )


def _describe_spread(by_dataset: pd.DataFrame) -> str:
    if len(by_dataset) < 2:
        return ""
    return f", from {_lowest_to_highest(by_dataset)}"


def _name_datasets(by_dataset: pd.DataFrame) -> str:
    if len(by_dataset) > MAX_NAMED:
        return f"from {_lowest_to_highest(by_dataset)}, over {len(by_dataset)} data sets"
    return ", ".join(f"{row.estimate:z.2f} on {row.dataset}" for row in by_dataset.itertuples())


def _lowest_to_highest(by_dataset: pd.DataFrame) -> str:
    lowest, highest = by_dataset.iloc[0], by_dataset.iloc[-1]
    return (
        f"{lowest.estimate:z.2f} on {lowest.dataset} to {highest.estimate:z.2f} on "
        f"{highest.dataset}"
    )


def _figure(found: Estimate, form: str, factor: float = 1, unit: str = "") -> str:
    estimate, low, high = (f"{factor * value:{form}}" for value in found[:3])
    interval = "no interval" if pd.isna(found.low) else f"{low} to {high}; {found.over}"
    return f"{estimate}{unit} ({interval})"


def _select(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    is_selected = True
    for column, value in values.items():
        is_selected &= table[column].to_numpy() == value
    return table[is_selected]


def _estimate(rows: pd.DataFrame) -> Estimate:
    return Estimate(*(rows[field].iloc[0] for field in Estimate._fields)) if len(rows) else UNKNOWN
