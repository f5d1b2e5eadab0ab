"""The report's answers in detail, and its advice on what to add to a sweep."""

from collections.abc import Iterator

from cotrain_analysis.intervals import MIN_CORPORA, units_are_corpora
from cotrain_analysis.report.ca_findings import ca_finding
from cotrain_analysis.report.content import Content
from cotrain_analysis.report.headlines import format_points, method_headlines

FEW_SEEDS = 10
MAX_NAMED = 6


def findings(content: Content) -> dict[str, str]:
    """Return the answer to each question. Its paragraphs are separated by line breaks."""
    if content.tables["verdicts"].empty:
        return {
            "Did co-training help?": "This sweep cannot tell: it has no run paired with a baseline."
        }
    verdict_lines = [
        f"{line['subject']} {line['verdict']}{line['rest']}" for line in method_headlines(content)
    ]
    answers = {
        "Did co-training help?": "\n".join([*verdict_lines, *_on_exchange(content)]),
        "Where did it hurt?": " ".join(_where_it_hurt(content)),
    }
    if algorithms := sorted(content.cases.variant.unique()):
        answers["Did CA foresee it?"] = "\n".join(
            f"{name}: {ca_finding(content.sweep, content.tables, name)}" for name in algorithms
        )
    if questions := _each_setting(content, "over_random_labelling"):
        answers["Did Co-Testing ask well?"] = (
            f"Against labelling as many rows at random, in points: {questions}"
        )
    answers["How sure is this?"] = " ".join(_how_sure(content))
    return answers


def _each_setting(content: Content, measure: str) -> str:
    """Return a measure of `breakdown` for each setting or, if there are many, its range."""
    table = content.tables["breakdown"]
    table = table[table.measure == measure]
    if len(table) > MAX_NAMED:
        return (
            f"from {100 * table.estimate.min():+z.1f} to {100 * table.estimate.max():+z.1f} over "
            f'{len(table):,} settings and sizes. The table "breakdown" has each.'
        )
    entries = [
        f"{format_points(row.estimate, row.low, row.high)} for {row.name} with {row.size}"
        for row in table.itertuples()
    ]
    return "; ".join(entries) + "." if entries else ""


def _on_exchange(content: Content) -> Iterator[str]:
    if steps := _each_setting(content, "exchange"):
        yield f"The exchange of labels between the views accounts for, in points: {steps}"


def _where_it_hurt(content: Content) -> Iterator[str]:
    gains = content.tables["by_dataset"].query("measure == 'gain'")
    hurt = gains[gains.high < 0].sort_values("estimate")
    if gains.high.isna().all():
        yield "No gain has an interval, so this sweep cannot tell where it hurts on average."
    elif hurt.empty:
        yield "On no data set did a setting clearly hurt on average."
    else:
        yield (
            f"It clearly hurt in {len(hurt):,} of {len(gains):,} combinations of data set, size and "
            "setting. Where there is no effect, one in 40 would seem to by chance."
        )
        worst = [
            f"{row.name} on {row.dataset} with {row.size}, by {100 * row.estimate:+z.1f} points"
            for row in hurt.head(MAX_NAMED).itertuples()
        ]
        yield f"The worst on the test set: {'; '.join(worst)}."


def _how_sure(content: Content) -> Iterator[str]:
    rows = content.results
    yield (
        f"Fits behind these sentences: {rows.fit_id.nunique():,}; data sets: {rows.corpus.nunique()}; "
        f"source corpora: {rows.origin.nunique()}, weighted equally; seeds: {rows.seed.nunique()}. "
        "Brackets give a 95% interval. An interval over seeds holds for these very corpora only."
    )
    if units_are_corpora(rows):
        yield "One over corpora speaks for other corpora like these."
    yield 'No verdict is corrected for the number of settings; the table "paired_tests" is.'


def what_to_add(content: Content) -> list[str]:
    """Return what the sweep lacks for the questions that it cannot answer, a sentence for each."""
    return [*_advice_on_comparisons(content), *_advice_on_ca(content)]


def _advice_on_comparisons(content: Content) -> Iterator[str]:
    rows, gains = content.results, content.tables["verdicts"]
    if rows.seed.nunique() < FEW_SEEDS:
        yield f"For intervals to rely on, use {FEW_SEEDS} seeds or more."
    if not units_are_corpora(rows):
        yield f"To speak of other corpora, add data sets from {MIN_CORPORA} sources or more."
    if (content.tables["best_settings"].chosen_on == "test set").any():
        yield "To choose m and k fairly, and to test the choice, add validation = 200."
    if not content.sweep.has_predictions:
        has_constant_seeds = (gains.low.isna() & (gains.seeds > 1) & (gains.gain != 0)).any()
        why = "Some results are the same at every seed. " if has_constant_seeds else ""
        yield f"{why}For tests over the test rows, and figures by class, add predictions = true."


def _advice_on_ca(content: Content) -> Iterator[str]:
    cases = content.cases
    if cases.empty:
        yield 'Add algorithm = "co-training" on a split that is no control, and leave the baselines on.'
        return
    pairs = content.tables["thresholds"].drop_duplicates(["algorithm", "scale", "alpha1", "alpha2"])
    if not pairs.duplicated(["algorithm", "scale"]).any():
        key = "alpha = [[0.8, 0.6], [0.9, 0.9], [0.99, 0.6]]"
        if cases.alpha1.isna().all():
            key = "margin_alpha = [[1.0, 0.8], [0.5, 0.3], [0.2, 0.1]]"
        yield f"To see how much the thresholds matter, add {key}."
    if cases.doc_length.nunique() == 1:
        yield 'To see how much calibration matters, add doc_length = ["mean", 10].'
    if cases.quantile_ca_whole.isna().all():
        yield "For a CA that calibration cannot move, add quantile_alpha = [0.5, 0.5]."
    if "forecast" not in cases:
        yield "To set CA against a forecast that needs no test set, add forecast = true."
    if not content.sweep.fits.is_control.any():
        yield 'For controls, add the splits "duplicate" and "noise".'
    if cases.labels.nunique() < 2:
        yield "To weigh CA against the number of labels, give `labelled` several values."
