"""Turns the study's results into its tables, its figure and the shipped forecast.

python analysis/study/summarise.py RESULTS
"""

import sys
from itertools import product
from pathlib import Path

import conditions
import forecasts
import matplotlib
import pandas as pd
from figure import answer
from outcomes import outcomes

from cotrain_analysis import Sweep
from cotrain_analysis.export import STYLE, csv_text, figure_bytes
from cotrain_analysis.forecast.inputs import ANCHORS, METRICS
from cotrain_analysis.forecast.regression import fit_models, forecast_from, out_of_fold
from cotrain_analysis.forecast.rule import RULE_FILE, Rule
from cotrain_analysis.intervals import means_by

HERE = Path(__file__).parent


def forecast_tables(explore, confirm):
    """The confirming sources are forecast from the exploring ones alone. Also gives the rule."""
    tables, models, records = {}, {}, {}
    for anchor, metric in product(ANCHORS, METRICS):
        known, new = (forecasts.to_foretell(own, anchor, metric) for own in (explore, confirm))
        both = pd.concat([known, new])
        foretold = {
            "explore": known.join(out_of_fold(known, anchor, metric)),
            "confirm": new.join(forecast_from(known, new, anchor, metric)),
            "all": both.join(out_of_fold(both, anchor, metric)),
        }
        models |= fit_models(both, anchor, metric)
        for sources, rows in foretold.items():
            found = {
                "forecast_auc": forecasts.areas(rows, anchor, metric),
                "forecast_intervals": forecasts.intervals(rows, anchor),
                "co_train_or_not": forecasts.co_train_or_not(rows),
            }
            if anchor == "reference":
                found["choice_among_all"] = forecasts.choice_among_all(rows)
            for name, table in found.items():
                tables.setdefault(name, {})[sources, metric, anchor] = table
        if anchor == "reference":
            records[metric] = forecasts.track_record(foretold["all"])
    rule = Rule(models, records)
    return {name: stacked(own, "sources", "metric", "anchor") for name, own in tables.items()}, rule


def stacked(tables, *keys):
    return pd.concat(tables, names=keys).reset_index(list(keys))


def main(results):
    thirds = {
        third: outcomes(results / third).set_index("fit_id") for third in ("explore", "confirm")
    }
    tables, rule = forecast_tables(*thirds.values())
    RULE_FILE.write_text(rule.as_json(), encoding="utf-8")
    thirds["all"] = pd.concat(thirds.values())
    for analyse in conditions.ANALYSES:
        tables[analyse.__name__] = stacked(
            {k: analyse(own) for k, own in thirds.items()}, "sources"
        )
    steps = ["gain", "exchange", "over_self_training", "ca_whole", "disagreement_whole"]
    tables["dials"] = means_by(Sweep(results / "dials").cases, ["dataset"], steps)
    for name, table in tables.items():
        (HERE / "tables" / f"{name}.csv").write_text(csv_text(table.round(4)), encoding="utf-8")
    with matplotlib.rc_context(STYLE):
        picture = figure_bytes(answer(tables["forecast_auc"]), "png")
    (HERE.parents[1] / "docs/figures/study.png").write_bytes(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
