"""The sentences of the first screen: a verdict for each method and size, and those on CA."""

from typing import Any

import pandas as pd

from cotrain_analysis.report.ca_findings import ca_headlines
from cotrain_analysis.report.content import Content
from cotrain_analysis.statistics import verdicts
from cotrain_analysis.statistics.comparison import MOSTLY
from cotrain_analysis.statistics.leads import SETTING, over_datasets
from cotrain_analysis.sweeps.outcomes import in_last_spec_if_any
from cotrain_core.common.metrics import METRICS

Headline = dict[str, str]  # its `subject`, `verdict`, the `rest` of its sentence, and a `tone`
MAX_LINES_BY_METHOD = 12  # with more, there is a line for each algorithm
MAX_DATASETS_NAMED = 3
TONES = {
    verdicts.HELPED: "good",
    verdicts.HURT: "bad",
    verdicts.COLLAPSED: "bad",
    verdicts.OUTDONE: "bad",
}


def headlines(content: Content) -> list[Headline]:
    """Return the lines on methods, which also have their `size`, and then those on CA."""
    return [*method_headlines(content), *ca_headlines(content.tables)]


def method_headlines(content: Content) -> list[Headline]:
    """Return a line for each method and size. It sums up only settings with the same data sets."""
    table = content.tables["verdicts"]
    datasets = over_datasets(content.results).groupby(SETTING).corpus.unique()
    table = table.join(
        datasets.map(lambda names: tuple(sorted(names))).rename("corpora"), on=SETTING
    )
    has_room = table.groupby(["method", "size", "corpora"]).ngroups <= MAX_LINES_BY_METHOD
    has_several_methods = table.groupby("algorithm").method.transform("nunique") > 1
    table["subject"] = table.method.where(has_room & has_several_methods, table.algorithm)
    table = table[in_last_spec_if_any(table, ["subject", "size"])]
    # Beside a choice on validation stand only the seeds that were too incomplete to take part in it.
    has_choice = table.groupby(["method", "size", "corpora"]).is_chosen.transform("any")
    table = table[table.is_chosen | ~has_choice]

    n_corpora = content.results.corpus.nunique()
    lines = []
    for (size, subject, corpora), settings in table.groupby(
        ["size", "subject", "corpora"], sort=False
    ):
        place = f"with {size}{_on_datasets(corpora, n_corpora)}"
        if len(settings) == 1:
            (setting,) = settings.itertuples()
            verdict, rest = setting.verdict, _on_one_setting(content, setting)
        else:
            lowest, highest = 100 * settings.gain.min(), 100 * settings.gain.max()
            verdict = f"ranges from {lowest:+z.1f} to {highest:+z.1f}"
            rest = _on_best_and_worst(content, settings)
        line = {"subject": subject, "verdict": verdict, "rest": f" {place}: {rest}", "size": size}
        lines.append(line | {"tone": TONES.get(verdict, "unclear")})
    return lines


def format_points(estimate: float, low: float, high: float) -> str:
    """Return a difference of shares in points, with its interval if it has one."""
    if pd.isna(low):
        return f"{100 * estimate:+z.1f}"
    return f"{100 * estimate:+z.1f} ({100 * low:+z.1f} to {100 * high:+z.1f})"


def _on_datasets(corpora: tuple[str, ...], n_in_sweep: int) -> str:
    if n_in_sweep == 1:
        return ""
    if len(corpora) <= MAX_DATASETS_NAMED and len(corpora) < n_in_sweep:
        return f" on {', '.join(corpora)}"
    return f", over {len(corpora)} data sets"


def _gain(content: Content, setting: Any) -> str:
    """Return a setting's gain, and what it is measured from."""
    brings_learner = setting.has_own_learner
    reference = "itself without unlabelled rows" if brings_learner else "supervised learning"
    return f"{100 * setting.gain:+z.1f} points of {METRICS[content.sweep.metric]} over {reference}"


def _on_one_setting(content: Content, setting: Any) -> str:
    if pd.notna(setting.low):
        interval = f"{100 * setting.low:+z.1f} to {100 * setting.high:+z.1f}, over {setting.over}"
    elif setting.seeds == 1:
        interval = "one seed gives no interval"
    else:
        interval = f"the same at all {setting.seeds} seeds, so there is no interval"
    clauses = [f"{_gain(content, setting)} ({interval})"]
    if _has_other_rival(setting):
        lead = format_points(setting.lead, setting.lead_low, setting.lead_high)
        clause = f"{lead} against {setting.rival}"
        if setting.rivals_seeds < setting.seeds:
            clause += f", which ran on {setting.rivals_seeds:.0f} of its {setting.seeds} seeds"
        if setting.seeds_behind and setting.rivals_seeds > 1:
            is_always = setting.seeds_behind == setting.rivals_seeds
            n_behind = "all" if is_always else f"{setting.seeds_behind:.0f} of"
            clause += f", and behind it on {n_behind} {setting.rivals_seeds:.0f} seeds"
        clauses.append(clause)
    if pd.notna(setting.over_self_training):
        lead = format_points(
            setting.over_self_training,
            setting.over_self_training_low,
            setting.over_self_training_high,
        )
        clauses.append(f"{lead} over self-training")
    sentences = ["; ".join(clauses) + "."]

    if setting.datasets > 1:
        rows = over_datasets(content.results[content.results["name"] == setting.name])
        gains = 100 * rows[rows["size"] == setting.size].groupby("corpus").gain.mean()
        sentences.append(
            f"The gain ran from {gains.min():+z.1f} on {gains.idxmin()} to {gains.max():+z.1f} on {gains.idxmax()}."
        )
    if setting.lacks_fair_baseline:
        sentences.append("It brings its own learner. Run the spec again for a fair baseline.")
    if setting.is_chosen:
        sentences.append("Its m and k were chosen on the validation set.")
    if setting.collapsed > 0:
        sentences.append(f"In {setting.collapsed:.0%} of its runs, nearly all rows got one class.")
    if not setting.in_last_spec:
        sentences.append("It is not in the last spec.")
    return " ".join(sentences)


def _has_other_rival(setting: Any) -> bool:
    """Return True if the lead over the strongest rival says more than the gain has said."""
    return bool(abs(setting.lead - setting.gain) > 1e-9)


def _on_best_and_worst(content: Content, settings: pd.DataFrame) -> str:
    """Describe the two ends. There is no interval or verdict, since the test set picked them."""
    ordered = list(settings.sort_values("gain", ascending=False, kind="stable").itertuples())
    best, worst = ordered[0], ordered[-1]
    clauses = [_gain(content, best)]
    if _has_other_rival(best):
        clauses.append(f"{100 * best.lead:+z.1f} against {best.rival}")
    if pd.notna(best.over_self_training):
        clauses.append(f"{100 * best.over_self_training:+z.1f} over self-training")
    sentences = [
        f"the best of {len(ordered):,} on the test set ({_short_name(best)}) has {'; '.join(clauses)}.",
        f"The worst ({_short_name(worst)}) has {100 * worst.gain:+z.1f}.",
    ]
    if n_collapsed := int((settings.collapsed >= MOSTLY).sum()):
        sentences.append(f"Settings that collapsed to one class: {n_collapsed}.")
    if not settings.in_last_spec.any():
        sentences.append("None is in the last spec.")
    return " ".join(sentences)


def _short_name(setting: Any) -> str:
    """Return the part of a setting's name that the line's subject does not say."""
    short_name: str = setting.name.removeprefix(setting.subject).lstrip(", ")
    return short_name or setting.name
