"""Turns the study's results into its tables, its figures and the shipped forecast.

    python analysis/study/summarise.py RESULTS

RESULTS holds a store for each spec, such as explore/paired. The files in this checkout are replaced.
Until RESULTS/confirm exists, only the exploring sources are summarised, and the forecast is kept.
"""

import sys
from pathlib import Path

import follow_ups
import forecasts
import leads
import pandas as pd
import quality
import thresholds
from cases import read_cases

from cotrain_analysis import save_chart

HERE = Path(__file__).parent
FIGURES = HERE.parents[1] / "docs/figures"
RULE_FILE = HERE.parent / "cotrain_analysis/forecast/rule.json"
EXPLORING, CONFIRMING, ALL = "exploring", "confirming", "all"
FOLDERS = {EXPLORING: "explore", CONFIRMING: "confirm"}


def by_sources(analyse, inputs):
    """Return `analyse` of each group's input as one table, with the column `sources`."""
    return pd.concat(
        [analyse(rows).assign(sources=sources) for sources, rows in inputs.items()],
        ignore_index=True,
    )


def grid_tables(cases):
    """Return the tables on the grid by name, from each group's cases."""
    areas = {sources: thresholds.every_auc(rows) for sources, rows in cases.items()}
    choices = thresholds.best_choices(areas[EXPLORING])
    tables = {
        "chosen_thresholds": by_sources(
            lambda table: thresholds.chosen_thresholds(table, choices), areas
        ),
        "usual_thresholds": by_sources(thresholds.usual_thresholds, areas),
        "spread_of_aucs": by_sources(thresholds.spread_of_aucs, areas),
        "quality_measures": by_sources(
            lambda rows: quality.quality_measures(rows, cases[EXPLORING]), cases
        ),
    }
    analyses = (*leads.ANALYSES, *follow_ups.ANALYSES)
    return tables | {analyse.__name__: by_sources(analyse, cases) for analyse in analyses}


def forecast_tables(folders):
    """Return the tables on the forecast by name, and the fits of all sources."""
    fits = {
        sources: forecasts.read_fits(sorted(folder.glob("natural*")))
        for sources, folder in folders.items()
    }
    all_fits = pd.concat(fits.values())
    trials = {EXPLORING: (fits[EXPLORING], None)}
    if CONFIRMING in folders:
        paired = forecasts.read_fits(folders[CONFIRMING] / "paired")
        trials[CONFIRMING] = fits[CONFIRMING], fits[EXPLORING]
        trials[f"{CONFIRMING}, paired"] = paired, fits[EXPLORING]
        trials[ALL] = all_fits, None
    return forecasts.evaluate(trials), all_fits


def draw_figures(tables, cases):
    """Draw the figures of docs/findings.md. The map has both groups of sources together."""
    areas = tables["forecast_auc"]
    charts = {
        "thresholds": thresholds.chart(tables["chosen_thresholds"]),
        "map": leads.map_chart(pd.concat(cases.values(), ignore_index=True).copy()),
        "quality": quality.chart(tables["quality_measures"]),
        "self-training": leads.self_training_chart(tables["over_self_training"]),
        "settings": leads.settings_chart(tables["leads_by_setting"]),
        "forecast": forecasts.chart(areas[areas.sources.isin(FOLDERS)]),
    }
    for name, chart in charts.items():
        save_chart(chart, FIGURES / f"study-{name}.png")


def main(results):
    """Write the tables, the figures and the rule, from the stores in the folder `results`."""
    folders = {
        sources: results / name for sources, name in FOLDERS.items() if (results / name).exists()
    }
    cases = {sources: read_cases(folder) for sources, folder in folders.items()}
    tables, all_fits = forecast_tables(folders)
    tables |= grid_tables(cases)
    for name, table in tables.items():
        keys = table.filter(["sources", "metric"]).columns
        table = table[[*keys, *table.columns.drop(keys)]].round(4)
        table.to_csv(HERE / f"tables/{name}.csv", index=False, lineterminator="\n")
    draw_figures(tables, cases)
    if CONFIRMING in folders:
        forecasts.shipped_rule(all_fits).save(RULE_FILE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
