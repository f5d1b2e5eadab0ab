"""The sentences of the first screen: one for each algorithm, and one on CA."""

import pandas as pd

from cotrain_analysis.intervals import Estimate, mean_interval
from cotrain_analysis.report.content import Content
from cotrain_analysis.report.findings import by_sign, pick
from cotrain_analysis.sweeps.settings import BASELINES, names_with_params
from cotrain_core.common.metrics import METRICS


def _interval(found: Estimate, scale: float, form: str) -> str:
    if pd.isna(found.low):
        return "one seed gives no interval"
    return f"{scale * found.low:{form}} to {scale * found.high:{form}}"


def headlines(content: Content) -> list[dict[str, str]]:
    """Each has a `subject`, a `verdict`, the `rest` of its sentence, and a `tone`."""
    return [*_on_algorithms(content), *_on_ca(content)]


def _on_algorithms(content: Content) -> list[dict[str, str]]:
    """On the rows of the main table, so that the two cannot tell different stories."""
    metric, rows = content.sweep.metric, content.outcomes.chosen(content.sweep.metric)
    rows = rows[rows.gain.notna() & (rows.is_ranked | (rows.algorithm == "co-testing"))]
    subjects = rows[~rows.algorithm.isin(BASELINES)]
    rows, said = subjects if len(subjects) else rows, []
    for name, own in rows.groupby(names_with_params(rows, "algorithm") + rows.get("side", "")):
        gain = mean_interval(own, own.gain)
        by_dataset = 100 * own.groupby("dataset").gain.mean()
        rest = f": {100 * gain.estimate:+.1f} points of {METRICS[metric]} over supervised learning"
        rest += f" ({_interval(gain, 100, '+.1f')})"
        if len(by_dataset) > 1:
            rest += f", from {by_dataset.min():+.1f} on {by_dataset.idxmin()}"
            rest += f" to {by_dataset.max():+.1f} on {by_dataset.idxmax()}"
        if pd.notna(lead := mean_interval(own, own.over_self_training).estimate):
            rest += f"; {100 * lead:+.1f} over self-training"
        rest += ", but it was given more labels." if own.algorithm.iloc[0] == "co-testing" else "."
        verdict = by_sign(
            gain,
            "helped",
            "hurt",
            "made no clear difference" if pd.notna(gain.low) else "cannot be judged yet",
        )
        tone = by_sign(gain, "good", "bad", "unclear")
        said.append(
            (-gain.estimate, {"subject": name, "verdict": verdict, "rest": rest, "tone": tone})
        )
    return [line for _, line in sorted(said, key=lambda own: own[0])]


def _on_ca(content: Content) -> list[dict[str, str]]:
    where = {"target": "gain", "predictor": "ca", "window": "whole", "statistic": "auc"}
    table = content.tables["predictors"]
    areas = {name: pick(table, algorithm=name, **where) for name in table.algorithm.unique()}
    areas = {name: area for name, area in areas.items() if pd.notna(area.estimate)}
    if not areas:
        return []
    tones = {by_sign(area, "good", "bad", "unclear", 0.5) for area in areas.values()}
    tone = tones.pop() if len(tones) == 1 else "mixed"
    verdicts = {
        "good": "foresaw which fits gain",
        "bad": "pointed the wrong way",
        "unclear": "did not clearly foresee which fits gain",
        "mixed": "did not do alike for all algorithms",
    }
    each = (
        f"{area.estimate:.2f} ({_interval(area, 1, '.2f')}) for {name}"
        for name, area in areas.items()
    )
    rest = f": where a coin has an AUC of 0.50, it has {', '.join(each)}."
    return [{"subject": "CA", "verdict": verdicts[tone], "rest": rest, "tone": tone}]
