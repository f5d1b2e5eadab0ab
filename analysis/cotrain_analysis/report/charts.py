"""The charts, in Vega-Lite. The page and the exported files are drawn from the same definitions.

A field that ends in `_METRIC` stands for that of the metric shown.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

MOST_PANELS, MOST_LINES = 12, 10
CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#eaeef2", "labelLimit": 280, "titleFontWeight": "normal"},
    "header": {"title": None, "labelFontWeight": "bold", "labelFontSize": 11, "labelLimit": 230},
    "legend": {"orient": "top", "title": None, "columns": 3, "labelLimit": 320, "symbolLimit": 24},
    "range": {"category": {"scheme": "tableau10"}},
}


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    caption: str
    rows: str  # which of `plotted`
    panel: list[str]  # the columns whose values make a panel
    spec: dict[str, Any]  # of a panel
    has_lines: bool = False  # one for each method, of which only the best are drawn

    @property
    def whole(self) -> dict[str, Any]:
        """But for its data, whose rows need the columns `panel` and `place`."""
        return {
            "facet": {"field": "panel", "sort": {"field": "place", "op": "min"}},
            "columns": 3,
            "spec": {"width": 230, "height": 150} | self.spec,
            "resolve": {
                "scale": {"y": "independent"} if self.has_lines else {},
                "axis": {"x": "independent"},
            },
            "config": CONFIG,
        }

    def filled(self, rows: pd.DataFrame, metric: str, title: str) -> dict[str, Any]:
        """As the page draws it with no filter set."""
        if self.has_lines:
            rows = rows[rows.method.isin(rows.method.unique()[:MOST_LINES])]
        panels = pd.Series(map(", ".join, rows[self.panel].to_numpy()), index=rows.index)
        rows = rows.assign(panel=panels, place=range(len(rows)))[
            panels.isin(panels.unique()[:MOST_PANELS])
        ]
        text = json.dumps(self.whole).replace("_METRIC", f"_{metric}").replace("METRIC", title)
        return {**json.loads(text), "data": {"values": json.loads(rows.to_json(orient="records"))}}


def _number(field: str, title: str, form: str | None = None, **more: Any) -> dict[str, Any]:
    axis = {"axis": {"format": form, "tickCount": 5}} if form else {}
    return {"field": field, "type": "quantitative", "title": title, **axis, **more}


def _tips(*names: str, **numbers: tuple[str, str]) -> list[dict[str, str]]:
    """`numbers` go by field, each with a title and a format."""
    shown = (
        {"field": field, "title": title, "format": form} for field, (title, form) in numbers.items()
    )
    return [*({"field": name} for name in names), *shown]


def _lines(x: dict[str, Any], field: str, title: str, form: str, *tips: str) -> dict[str, Any]:
    return {
        "mark": {"type": "line", "strokeWidth": 1.5, "point": {"size": 18}},
        "encoding": {
            "x": x,
            "y": _number(field, title, form, scale={"zero": False}),
            "color": {"field": "method", "sort": None},
            "tooltip": _tips("method", *tips, **{field: (title, form.replace("~", ".3~"))}),
        },
    }


def _whiskers(
    y: str, title: str, form: str, null: float = 0, colour: str | None = None
) -> dict[str, Any]:
    shared: dict[str, Any] = {"y": {"field": y, "type": "nominal", "title": None, "sort": None}}
    if colour:
        shared |= {"color": {"field": colour}, "yOffset": {"field": colour}}
    x = {"scale": {"zero": False}}
    tips = _tips(
        y,
        *filter(None, [colour]),
        "over",
        **{own: (own, ".3f") for own in ("estimate", "low", "high")},
    )
    return {
        "height": {"step": 24 if colour else 16, "for": "position"},
        "layer": [
            {"mark": {"type": "rule", "color": "#8c959f"}, "encoding": {"x": {"datum": null}}},
            {
                "mark": "rule",
                "encoding": shared
                | {"x": _number("low", title, form, **x), "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "circle", "opacity": 1},
                "encoding": shared | {"x": _number("estimate", title, form, **x), "tooltip": tips},
            },
        ],
    }


ITERATION = _number(
    "iteration", "iteration", axis={"tickMinStep": 1, "tickCount": 5, "format": "d"}
)
CHARTS = [
    Chart(
        "learning-curves",
        "Learning curves",
        "The means of the ranked methods, by labelled size.",
        "cells",
        ["dataset"],
        {"transform": [{"filter": "datum.is_ranked"}]}
        | _lines(
            _number("labelled", "labelled rows", "d", scale={"type": "log", "nice": False}),
            "mean_METRIC",
            "METRIC",
            "~%",
            "size",
        ),
        has_lines=True,
    ),
    Chart(
        "curves",
        "Curves over iterations",
        "Means over seeds, at each method's commonest m. A fit whose pool ran out keeps its last value.",
        "curves",
        ["size", "dataset"],
        _lines(ITERATION, "mean_METRIC", "METRIC", "~%", "m", "iteration"),
        has_lines=True,
    ),
    Chart(
        "ca-curves",
        "CA over iterations",
        "Of the same fits, on the test rows.",
        "curves",
        ["size", "dataset"],
        _lines(ITERATION, "mean_ca", "CA", "~f", "m", "iteration"),
        has_lines=True,
    ),
    Chart(
        "ca-against-gain",
        "CA against gain",
        "A point for each fit at its longest k, or for a sample of them. "
        "Data sets differ in both, so judge by the predictors.",
        "points",
        ["algorithm"],
        {
            "width": 420,
            "height": 280,
            "mark": {"type": "circle", "opacity": 0.6, "size": 36},
            "encoding": {
                "x": _number("ca_whole", "CA over the whole fit"),
                "y": _number("gain_METRIC", "gain in METRIC", "+~%"),
                "color": {"field": "dataset"},
                "tooltip": [
                    *_tips(
                        "dataset", "method", "size", "seed", "m", "k", gain_METRIC=("gain", "+.1%")
                    ),
                    *_tips("run_id", "command"),
                ],
            },
        },
    ),
    Chart(
        "predictors",
        "Predictors",
        "How well each signal tells the fits that gain from the others, with 95% intervals. None uses a test label.",
        "predictors",
        ["algorithm"],
        _whiskers("predictor", "AUC", "~f", 0.5, "window"),
    ),
    Chart(
        "gains",
        "Gains",
        "Over supervised learning, over self-training, and from the exchange alone. "
        "Means over all settings, with 95% intervals over seeds.",
        "gains",
        ["algorithm"],
        _whiskers("dataset", "gain", "+~%", colour="measure"),
    ),
    Chart(
        "thresholds",
        "Thresholds",
        "The rank correlation of CA over the whole fit with the gain, at each pair of thresholds.",
        "thresholds",
        ["algorithm"],
        {"transform": [{"calculate": "datum.alpha1 + ', ' + datum.alpha2", "as": "thresholds"}]}
        | _whiskers("thresholds", "rank correlation", "~f"),
    ),
    Chart(
        "regret",
        "The price of following a rule",
        "For whether to co-train. A threshold from elsewhere is the best one on "
        "the other corpora or, if there are few, the other seeds.",
        "regret",
        ["algorithm"],
        _whiskers("rule", "lost against hindsight", "~%"),
    ),
]


def charts_for(plotted: dict[str, pd.DataFrame]) -> Iterator[Chart]:
    """Those for which the sweep has something to show."""
    cells, curves = plotted["cells"], plotted["curves"]
    lacks = {
        "learning-curves": cells.groupby("dataset").labelled.nunique().max() < 2,
        "ca-curves": curves.empty or curves.mean_ca.isna().all(),
        "ca-against-gain": len(plotted["points"]) < 2,
        "thresholds": len(plotted["thresholds"].groupby(["alpha1", "alpha2"])) < 2,
    }
    return (own for own in CHARTS if len(plotted[own.rows]) and not lacks.get(own.name))
