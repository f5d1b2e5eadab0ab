"""The tables and notes behind a report."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cotrain_analysis.intervals import means_by
from cotrain_analysis.report.ca_findings import CA_CAPTIONS, ca_tables
from cotrain_analysis.report.critical_difference import Diagram, diagrams
from cotrain_analysis.report.paired_map import paired_maps
from cotrain_analysis.statistics import effects
from cotrain_analysis.statistics.comparison import (
    MAIN_TABLE_COLUMNS,
    best_settings,
    describe_settings,
    gains_by_setting,
    ranked_cells,
    varied_axes,
    with_axis_names,
)
from cotrain_analysis.statistics.leads import (
    SETTING,
    SETTING_IN_DATASET,
    as_settings,
    mean_gains,
    over_datasets,
    with_shared_m_and_k,
)
from cotrain_analysis.statistics.significance import (
    TEST_CAPTIONS,
    Family,
    by_class,
    families,
    test_tables,
)
from cotrain_analysis.statistics.validation import chosen_on_validation
from cotrain_analysis.statistics.verdicts import verdicts
from cotrain_analysis.sweeps.outcomes import STEPS
from cotrain_analysis.sweeps.settings import CONTROLS, is_studied
from cotrain_analysis.sweeps.sweep import Sweep
from cotrain_core.common.metrics import METRICS
from cotrain_core.common.notes import Note
from cotrain_sweep.store.status import status

CAPTIONS = {
    "verdicts": "Whether each setting helped, over its data sets. It must beat every supervised "
    "baseline with the same labels; `rival` is the strongest of those. Baselines and "
    "controls are left out.",
    "best_settings": "The best m and k of each method that has several. The best on the test set "
    "is flattered by the choice, so the worst stands beside it.",
    "settings": "The gain of every setting on the test set, before any choice on validation. "
    "Baselines are left out.",
    "overall": "The gain of each setting and its steps, over the data sets. Baselines and controls "
    "are left out.",
    "by_dataset": "The gain of each setting and its steps, in each data set. Baselines and controls "
    "are left out.",
    "gains": "The gain of each setting in each data set, baselines and controls included.",
    "baselines": "Each setting's lead over each of its baselines. After a colon stands the view or "
    "the learner that the baseline has alone.",
    "chosen": "With m and k chosen on the validation set; the figures are on the test set.",
    "breakdown": "Each setting's gain in steps: supervised, to iteration 0 (ensemble), to no-exchange "
    "(self-labelling), to the method itself (exchange). Baselines are left out.",
    "controls": "CA and gain for each split, at each fit's longest k. The controls are duplicate and "
    "noise.",
    "axes": "The change in gain from moving one axis, averaged over all pairs of runs that differ "
    "in nothing else. Baselines and controls are left out.",
    "by_class": "Precision, recall and F1 of each class, for the runs whose predictions are stored.",
    **TEST_CAPTIONS,
    **CA_CAPTIONS,
}


@dataclass(frozen=True, eq=False)
class Content:
    """All that a report shows.

    Attributes:
        sweep: The results.
        tables: The tables by name, which are the keys of `CAPTIONS`.
        cells: For each metric, `methods_by_dataset` with a column for each varied axis.
        varied_axes: The axes that take several values within some data set and size.
        families: The groups of settings that were tested against each other.
        notes: The warnings about the data, and what the report leaves out.
        about_settings: Sentences on how m and k were settled.
    """

    sweep: Sweep
    tables: dict[str, pd.DataFrame]
    cells: dict[str, pd.DataFrame]
    varied_axes: list[str]
    families: list[Family]
    notes: list[Note]
    about_settings: str

    @property
    def results(self) -> pd.DataFrame:
        """Return the sweep's row for each cell and seed."""
        return self.sweep.results

    @property
    def cases(self) -> pd.DataFrame:
        """Return the fits that count in questions about CA."""
        return self.sweep.cases

    @cached_property
    def diagrams(self) -> list[Diagram]:
        """Return the critical-difference diagrams, and the map of paired data sets."""
        return [*diagrams(self.families), *paired_maps(self.cases)]


def content_of(sweep: Sweep) -> Content:
    """Return the content of a report."""
    axes = varied_axes(sweep)
    cell_columns = list(dict.fromkeys([*MAIN_TABLE_COLUMNS, "m_in_spec", *axes]))
    cells = {
        metric: with_axis_names(ranked_cells(sweep, metric))[cell_columns] for metric in METRICS
    }
    tested = families(sweep, sweep.results)
    tables = {
        "verdicts": verdicts(sweep),
        "best_settings": best_settings(sweep),
        "settings": gains_by_setting(sweep),
        **_tables_of_steps(sweep),
        "gains": effects.gains(sweep),
        "baselines": effects.against_baselines(sweep),
        "breakdown": effects.breakdown(sweep),
        "controls": effects.controls(sweep),
        **test_tables(tested),
        **ca_tables(sweep),
        "axes": effects.axis_effects(sweep),
    }
    if sweep.results[f"validation_{sweep.metric}"].notna().any():
        tables["chosen"] = chosen_on_validation(sweep)
    if sweep.has_predictions:
        tables["by_class"] = by_class(sweep)
    return Content(sweep, tables, cells, axes, tested, _notes(sweep), describe_settings(sweep))


def _tables_of_steps(sweep: Sweep) -> dict[str, pd.DataFrame]:
    rows = as_settings(sweep.results)
    rows = rows[is_studied(rows) & ~rows.split.isin(CONTROLS)]
    rows = rows.assign(algorithm=rows.variant, cases="all")

    def gain_and_steps(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        steps = means_by(rows, by, [*STEPS, "over_self_training", "hurt"])
        table = pd.concat([mean_gains(sweep, rows, by), steps])
        return table.sort_values(by, kind="stable", ignore_index=True)

    pooled = over_datasets(rows)
    overall = gain_and_steps(pooled, ["algorithm", "cases", *SETTING])
    return {
        "overall": with_shared_m_and_k(overall, pooled),
        "by_dataset": gain_and_steps(rows, ["algorithm", *SETTING_IN_DATASET]),
    }


def _notes(sweep: Sweep) -> list[Note]:
    notes = [*sweep.data_warnings, *sweep.notes]
    for store in sweep.stores:
        progress = status(store.survey)
        if progress.pending or progress.failed:
            text = (
                f"{str(store.folder).partition('?')[0]} is not finished: {progress.pending:,} runs "
                f"are pending and {progress.failed:,} failed."
            )
            notes.append(Note("unfinished", text))
    if n_unknown := int(sweep.runs.largest_class_share.isna().sum()):
        text = (
            f"{n_unknown:,} runs were stored by an earlier version. They cannot be checked for "
            "collapse to one class, and may have no row for the majority class."
        )
        notes.append(Note("collapse-unknown", text))
    return notes
