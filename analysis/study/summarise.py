"""Turns the study's results into its tables, its figures and the advisor's rule.

python analysis/study/summarise.py RESULTS
"""

import sys
from pathlib import Path

import matplotlib
import pandas as pd

from cotrain_analysis import Sweep
from cotrain_analysis.export import csv_text, figure_bytes
from cotrain_analysis.forecast.fitting import candidates_in, fit_rule, track_record
from cotrain_analysis.forecast.rule import RULE_FILE, UNSPLIT
from cotrain_analysis.intervals import means_by
from cotrain_analysis.report.content import content_of
from cotrain_analysis.report.figures import STYLE, drawings
from cotrain_analysis.report.page import write_report
from cotrain_analysis.statistics.decisions import price_rules
from cotrain_analysis.statistics.prediction import race
from cotrain_sweep.store.folder import Folder

HERE = Path(__file__).parent
FIGURES = ("gains", "predictors")


def main(results):
    corpora, dials = Sweep(results / "corpora"), Sweep(results / "dials")
    content = content_of(corpora)
    write_report(content, Folder(results / "corpora"))
    candidates, cases = candidates_in(corpora), corpora.cases
    RULE_FILE.write_text(fit_rule(candidates).as_json(), encoding="utf-8")
    steps = ["gain", "exchange", "over_self_training", "ca_whole"]
    default = candidates[~candidates.candidate.isin(UNSPLIT)]
    tables = content.tables | {
        "advisor": track_record(candidates),
        "by_learner": means_by(
            cases[cases.algorithm == "co-training"], ["learner", "doc_length"], steps
        ),
        "default_learner": means_by(default, ["split"], steps),
        "predictors_default_learner": pd.concat([race(default, t) for t in ("gain", "exchange")]),
        "regret_default_learner": price_rules(default),
        "predictors_newsgroups": race(default[default.origin == "20newsgroups"], "gain"),
        "dials": means_by(
            dials.cases, ["dataset"], [*steps, "quantile_ca_whole", "disagreement_whole"]
        ),
    }
    (HERE / "tables").mkdir(exist_ok=True)
    for name, table in tables.items():
        (HERE / "tables" / f"{name}.csv").write_text(csv_text(table.round(4)), encoding="utf-8")
    with matplotlib.rc_context(STYLE):
        for drawing in drawings(content):
            if drawing.name in FIGURES:
                path = HERE.parents[1] / "docs" / "figures" / f"study-{drawing.name}.png"
                path.write_bytes(figure_bytes(drawing.figure, "png"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
