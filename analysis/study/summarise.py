"""Turns the study's results into its tables, its figure and the shipped forecast.

    python analysis/study/summarise.py RESULTS

RESULTS holds the stores `explore`, `confirm` and `dials`. The files in this checkout are replaced.
"""

import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import conditions
import forecasts
import pandas as pd
from figure import FIGURE_FILE, auc_chart
from outcomes import read_outcomes

from cotrain_analysis import (
    METRICS,
    Sweep,
    fit_forecast,
    held_out_forecasts,
    means_by,
    save_chart,
)

HERE = Path(__file__).parent
RULE_FILE = HERE.parent / "cotrain_analysis/forecast/rule.json"
ANCHORS = ("supervised", "reference")  # what a gain is measured against
DIAL_MEASURES = ["gain", "exchange", "over_self_training", "ca_whole", "disagreement_whole"]


def write_table(name, table):
    """Write tables/NAME.csv, to four decimals."""
    path = HERE / "tables" / f"{name}.csv"
    table.round(4).to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def stack(tables, key_columns):
    """Return a dict of tables as one table, with the dict's keys in its first columns."""
    return pd.concat(tables, names=key_columns).reset_index(key_columns)


def evaluate_forecast(fits_by_sources):
    """Return the tables on the forecast by name, and the rule fitted to all sources.

    The confirming sources are forecast from the exploring ones alone. For "explore" and "all",
    each source is left out in turn.
    """
    tables = defaultdict(dict)
    training_fits, track_records = {}, {}
    for anchor, metric in product(ANCHORS, METRICS):
        fits = {
            sources: forecasts.fits_to_forecast(outcomes, anchor, metric)
            for sources, outcomes in fits_by_sources.items()
        }
        held_out = {
            "explore": held_out_forecasts(fits["explore"], anchor, metric),
            "confirm": held_out_forecasts(fits["confirm"], anchor, metric, fits["explore"]),
            "all": held_out_forecasts(fits["all"], anchor, metric),
        }
        for sources, rows in held_out.items():
            key = sources, metric, anchor
            tables["forecast_auc"][key] = forecasts.forecast_auc(rows)
            tables["forecast_intervals"][key] = forecasts.forecast_intervals(rows, anchor)
            tables["co_train_or_not"][key] = forecasts.co_train_or_not(rows)
            if anchor == "reference":
                tables["choice_among_all"][key] = forecasts.choice_among_all(rows)
        training_fits[anchor, metric] = fits["all"]
        if anchor == "reference":
            track_records[metric] = forecasts.track_record(held_out["all"])
    stacked = {
        name: stack(parts, ["sources", "metric", "anchor"]) for name, parts in tables.items()
    }
    return stacked, fit_forecast(training_fits, track_records)


def main(results):
    """Write the tables, the figure and the rule, from the stores in the folder `results`."""
    explore = read_outcomes(results / "explore").set_index("fit_id")
    confirm = read_outcomes(results / "confirm").set_index("fit_id")
    fits_by_sources = {"explore": explore, "confirm": confirm, "all": pd.concat([explore, confirm])}

    tables, rule = evaluate_forecast(fits_by_sources)
    for analyse in conditions.ANALYSES:
        parts = {sources: analyse(fits) for sources, fits in fits_by_sources.items()}
        tables[analyse.__name__] = stack(parts, ["sources"])
    tables["dials"] = means_by(Sweep(results / "dials").cases, ["dataset"], DIAL_MEASURES)

    rule.save(RULE_FILE)
    for name, table in tables.items():
        write_table(name, table)
    save_chart(auc_chart(tables["forecast_auc"]), FIGURE_FILE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
