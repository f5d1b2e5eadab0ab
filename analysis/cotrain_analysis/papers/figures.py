"""The figures of `cotrain reproduce`: Acc, Acc1, Acc2 and CA on one axis, as Shen et al. draw them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cotrain_analysis.papers.paper import Curves

# Each line's name in the legend, and its column
LINES = {"Acc": "accuracy", "Acc1": "accuracy_1", "Acc2": "accuracy_2", "CA": "ca"}
QUARTILES = {"low": 0.25, "median": 0.5, "high": 0.75}


def curves_chart(variants: Mapping[str, Curves], systems: Sequence[str]) -> dict[str, Any]:
    """Return a Vega-Lite chart with a row of panels for each variant, and a column for each system.

    A line is the median over seeds, and its band spans the quartiles.
    """
    quartiles = pd.concat(
        _quartiles(curves.table(system, column)).assign(variant=variant, system=system, line=line)
        for variant, curves in variants.items()
        for system in systems
        for line, column in LINES.items()
    )
    y = {"type": "quantitative", "title": None, "scale": {"domain": [0, 1]}}
    band = {
        "mark": {"type": "area", "opacity": 0.18},
        "encoding": {"y": {"field": "low", **y}, "y2": {"field": "high"}},
    }
    median = {
        "mark": {"type": "line", "strokeWidth": 1.3},
        "encoding": {"y": {"field": "median", **y}},
    }
    panel = {
        "width": 260,
        "height": 160,
        "encoding": {
            "x": {"field": "iteration", "type": "quantitative", "scale": {"nice": False}},
            "color": {"field": "line", "scale": {"domain": list(LINES)}},
        },
        "layer": [band, median],
    }
    return {
        "data": {"values": json.loads(quartiles.to_json(orient="records"))},
        "facet": {
            "row": {"field": "variant", "sort": list(variants)},
            "column": {"field": "system", "sort": list(systems)},
        },
        "spec": panel,
        "config": {
            "font": "sans-serif",
            "axis": {"gridColor": "#eaeef2", "tickCount": 5, "titleFontWeight": "normal"},
            "header": {"title": None, "labelFontSize": 11, "labelFontWeight": "bold"},
            "legend": {"orient": "top", "title": None, "symbolOpacity": 1},
        },
        "title": {"text": "Medians and quartiles over seeds", "fontWeight": "normal"},
    }


def _quartiles(by_seed: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each `iteration` of a table [seed, iteration], with its `QUARTILES`."""
    quartiles = by_seed.quantile(list(QUARTILES.values())).set_axis(list(QUARTILES))
    return quartiles.T.reset_index()
