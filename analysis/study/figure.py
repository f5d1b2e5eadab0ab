"""Draws the study's answer, docs/figures/study.png, from tables/forecast_auc.csv.

python analysis/study/figure.py
"""

from pathlib import Path

import pandas as pd
from forecasts import LIKE_WITH_LIKE

from cotrain_analysis import METRICS, save_chart

HERE = Path(__file__).parent
FIGURE_FILE = HERE.parents[1] / "docs/figures/study.png"
SIGNALS = {
    "ca_start": "CA at iteration 0",
    "ca_whole": "CA over the fit",
    "stay": "stay",
    "cross_validation": "cross-validation",
    "judge": "the judge",
    "forecast": "the forecast",
}
SOURCES = {"explore": "exploring sources", "confirm": "confirming sources"}
QUESTIONS = {
    metric: f"Will co-training raise {METRICS[metric]}?"
    for metric in ("accuracy", "balanced_accuracy")
}


def plotted_rows(areas):
    """Return the rows of the table `forecast_auc` that are drawn, with their labels."""
    areas = areas[(areas.algorithm == LIKE_WITH_LIKE) & (areas.anchor == "supervised")]
    n_sources = areas.over.str.split().str[0]  # as in "29 corpora"
    labelled = areas[["estimate", "low", "high"]].assign(
        signal=areas.signal.map(SIGNALS),
        question=areas.metric.map(QUESTIONS),
        sources=n_sources + " " + areas.sources.map(SOURCES),
    )
    return labelled.dropna()


def auc_chart(areas):
    """Return a Vega-Lite chart of each signal's AUC, on the exploring and the confirming sources."""
    rows = plotted_rows(areas)
    sources = list(rows.sources.unique())
    x = {
        "type": "quantitative",
        "title": "AUC, with its 95% interval; a coin has 0.5",
        "scale": {"domain": [0.2, 1], "zero": False},
        "axis": {"tickCount": 8, "format": ".1f", "grid": False},
    }
    by_signal = {
        "y": {"field": "signal", "sort": list(SIGNALS.values()), "title": None},
        "yOffset": {"field": "sources", "sort": sources},
        "color": {"field": "sources", "scale": {"domain": sources, "range": ["#999", "#1f77b4"]}},
    }
    coin = {"mark": {"type": "rule", "color": "#8c959f"}, "encoding": {"x": {"datum": 0.5, **x}}}
    intervals = {
        "mark": {"type": "rule", "strokeWidth": 2},
        "encoding": {**by_signal, "x": {"field": "low", **x}, "x2": {"field": "high"}},
    }
    estimates = {
        "mark": {"type": "circle", "size": 60, "opacity": 1},
        "encoding": {**by_signal, "x": {"field": "estimate", **x}},
    }
    return {
        "data": {"values": rows.to_dict("records")},
        "facet": {"column": {"field": "question", "sort": list(QUESTIONS.values())}},
        "spec": {"width": 260, "height": 190, "layer": [coin, intervals, estimates]},
        "config": {
            "font": "sans-serif",
            "view": {"stroke": None},
            "axis": {"titleFontWeight": "normal", "labelFontSize": 11},
            "header": {"title": None, "labelFontSize": 12, "labelFontWeight": "bold"},
            "legend": {"orient": "bottom", "title": None, "labelFontSize": 11},
            "scale": {"bandWithNestedOffsetPaddingInner": 0.4},
        },
    }


if __name__ == "__main__":
    save_chart(auc_chart(pd.read_csv(HERE / "tables/forecast_auc.csv")), FIGURE_FILE)
