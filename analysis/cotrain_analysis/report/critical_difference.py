"""The critical-difference diagram of Demšar (2006), as a Vega-Lite chart.

Methods hang from an axis of mean ranks, and thick bars join those that the tests cannot tell apart.
"""

from typing import Any

import pandas as pd

from cotrain_analysis.report.charts import CONFIG

SIGNIFICANCE_LEVEL = 0.05
# In pixels
WIDTH = 320
BAR_SPACING = 8
LABEL_SPACING = 16
OVERHANG = 12  # of a method's line, beyond the end of the axis


def joined_spans(ranks: pd.Series, pairs: pd.DataFrame) -> list[tuple[float, float]]:
    """Return the widest spans of mean ranks that hold several methods, of which no two differ.

    A bar seems to join every method between its ends, so all of those must be alike.

    Args:
        ranks: Each method's mean rank.
        pairs: The paired tests, with the columns `method`, `against` and `p_holm`.
    """
    differing = pairs[pairs.p_holm < SIGNIFICANCE_LEVEL]
    first_ranks, second_ranks = differing.method.map(ranks), differing.against.map(ranks)

    def is_joined(low: float, high: float) -> bool:
        holds_difference = (first_ranks.between(low, high) & second_ranks.between(low, high)).any()
        return bool(ranks.between(low, high).sum() > 1 and not holds_difference)

    distinct_ranks = sorted(set(ranks))
    spans: list[tuple[float, float]] = []
    for low in distinct_ranks:
        ends = [high for high in distinct_ranks if high >= low and is_joined(low, high)]
        if ends and (not spans or ends[-1] > spans[-1][1]):
            spans.append((low, ends[-1]))
    return spans


def critical_difference_chart(ranks: pd.Series, pairs: pd.DataFrame) -> dict[str, Any]:
    """Return the diagram for the arguments of `joined_spans`."""
    bars = [
        {"low": low, "high": high, "y": BAR_SPACING * number}
        for number, (low, high) in enumerate(joined_spans(ranks, pairs), start=1)
    ]
    top = BAR_SPACING * len(bars)
    # The better half is named on the left and the rest on the right, so that no lines cross.
    ordered = ranks.sort_values(kind="stable")
    n_left = (len(ordered) + 1) // 2
    left, right = ordered.iloc[:n_left], ordered.iloc[n_left:].iloc[::-1]
    bar_layer = {
        "data": {"values": bars},
        "mark": {"type": "rule", "strokeWidth": 4, "strokeCap": "round"},
        "encoding": {"x": {"field": "low"}, "x2": {"field": "high"}},
    }
    rank_axis = {
        "type": "quantitative",
        "title": "mean rank",
        "scale": {"domain": [1, len(ranks)], "nice": False, "zero": False},
        "axis": {"orient": "top", "grid": False, "tickMinStep": 1, "format": "d"},
    }
    return {
        "width": WIDTH,
        "height": top + LABEL_SPACING * n_left,
        "padding": 12,
        "encoding": {"x": rank_axis, "y": {"field": "y", "type": "quantitative", "scale": None}},
        "layer": [
            _methods_layer(left, top, on_left=True),
            _methods_layer(right, top, on_left=False),
            bar_layer,
        ],
        "config": CONFIG,
    }


def _methods_layer(ranks: pd.Series, top: int, *, on_left: bool) -> dict[str, Any]:
    """Return, for each method, a line down from its rank and out to one side, and its name."""
    methods = [
        {"label": f"{method} ({rank:.1f})", "rank": rank, "y": top + LABEL_SPACING * number}
        for number, (method, rank) in enumerate(ranks.items(), start=1)
    ]
    edge = {"value": -OVERHANG if on_left else WIDTH + OVERHANG}
    line = {"type": "rule", "color": "#57606a"}
    name = {"type": "text", "align": "right" if on_left else "left", "dx": -4 if on_left else 4}
    return {
        "data": {"values": methods},
        "layer": [
            {"mark": line, "encoding": {"x": {"field": "rank"}, "y2": {"value": 0}}},
            {"mark": line, "encoding": {"x": {"field": "rank"}, "x2": edge}},
            {"mark": name, "encoding": {"x": edge, "text": {"field": "label"}}},
        ],
    }
