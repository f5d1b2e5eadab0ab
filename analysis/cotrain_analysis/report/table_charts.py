"""Vega-Lite charts of any tidy table of estimates, for `save_chart`."""

from typing import Any

import pandas as pd

from cotrain_analysis.report.charts import CONFIG, INK, Spec, diverging_colour, heading, inline_data
from cotrain_analysis.tables import require_columns
from cotrain_core.common.errors import InputError

PANELS_PER_ROW = 3
GREY = "#8c959f"


def interval_chart(
    table: pd.DataFrame,
    y: str,
    color: str | None = None,
    facet: str | None = None,
    reference: float | None = None,
    title: str | None = None,
    x_title: str | None = None,
) -> Spec:
    """Return a chart with a dot at each row's `estimate`, and a line from its `low` to its `high`.

    Args:
        table: The estimates. Texts keep its order, and numbers are sorted.
        y: The column that names each line of the chart.
        color: A column whose values stand side by side in each line, in different colours.
        facet: A column with a panel for each value.
        reference: A value at which to draw a vertical line, such as 0.5 for an AUC.
        title: The chart's heading.
        x_title: What the estimates are.
    """
    rows, orders = _drawn_rows(table, ["estimate", "low", "high"], y=y, color=color, facet=facet)
    x = {
        "type": "quantitative",
        "title": x_title or "estimate, with its 95% interval",
        "scale": {"zero": False},
        "axis": {"tickCount": 6, "grid": False},
    }
    line: Spec = {"y": _ordered("y", orders) | {"title": _axis_title(table, y)}}
    if color:
        line["yOffset"] = _ordered("color", orders)
        legend = {"title": _axis_title(table, color)}
        line["color"] = _ordered("color", orders) | {"type": "nominal", "legend": legend}
    layers = [
        {
            "transform": [{"filter": "isValid(datum.low) && isValid(datum.high)"}],
            "mark": {"type": "rule", "strokeWidth": 2, "color": INK},
            "encoding": line | {"x": x | {"field": "low"}, "x2": {"field": "high"}},
        },
        {
            "mark": {"type": "circle", "size": 60, "opacity": 1, "color": INK},
            "encoding": line | {"x": x | {"field": "estimate"}},
        },
    ]
    if reference is not None:
        encoding = {"x": x | {"datum": float(reference)}}
        layers.insert(0, {"mark": {"type": "rule", "color": GREY}, "encoding": encoding})
    step = 12 + 9 * len(orders.get("color", [None]))
    panel = {"width": 260, "height": {"step": step, "for": "position"}, "layer": layers}
    return _chart(panel, rows, orders, title)


def heat_chart(
    table: pd.DataFrame,
    x: str,
    y: str,
    facet: str | None = None,
    centre: float = 0.0,
    title: str | None = None,
    number_format: str = ".2f",
) -> Spec:
    """Return a heat map of the column `estimate`, with each figure printed in its square.

    Args:
        table: The estimates. Texts keep its order, and numbers are sorted.
        x: The column along the horizontal axis.
        y: The column along the vertical axis.
        facet: A column with a panel for each value. All panels share one scale of colours.
        centre: The value that is white. Lower ones are red, and higher ones blue.
        title: The chart's heading.
        number_format: How to print a figure, as a d3 format such as "+.1%".
    """
    rows, orders = _drawn_rows(table, ["estimate"], x=x, y=y, facet=facet)
    centre = float(centre)
    spread = float((rows.estimate - centre).abs().max()) or 1.0
    domain = [centre - spread, centre, centre + spread]
    has_long_labels = max(map(len, orders["x"])) > 7
    axis = {"ticks": False, "domain": False}
    panel = {
        "width": {"step": 50},
        "height": {"step": 24},
        "encoding": {
            "x": _ordered("x", orders)
            | {"title": x, "axis": axis | {"labelAngle": -40 if has_long_labels else 0}},
            "y": _ordered("y", orders) | {"title": y, "axis": axis},
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": "white"},
                "encoding": {"color": diverging_colour("estimate", "", domain, number_format)},
            },
            {
                "mark": {"type": "text", "color": INK},
                "encoding": {
                    "text": {"field": "estimate", "type": "quantitative", "format": number_format}
                },
            },
        ],
    }
    return _chart(panel, rows, orders, title)


def _drawn_rows(
    table: pd.DataFrame, figures: list[str], **columns: str | None
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Return the `figures` with a column of labels for each channel, and the order of its labels.

    The columns are named after the channels, as Vega-Lite would misread a name with a dot in it.
    """
    channels = {channel: name for channel, name in columns.items() if name}
    require_columns(table, [*figures, *channels.values()])
    table = table[table.estimate.notna()].reset_index(drop=True)
    if table.empty:
        raise InputError("The table has no estimate to draw.")
    if table.duplicated(list(channels.values())).any():
        raise InputError(
            f"Several rows of the table agree in {', '.join(channels.values())}, and would be drawn "
            "on top of each other. Keep one of each, or name the column that tells them apart."
        )
    rows, orders = table[figures].astype(float), {}
    for channel, name in channels.items():
        # A panel has no axis to say what its number is.
        prefix = f"{name} = " if channel == "facet" and _is_numeric(table[name]) else ""
        rows[channel] = [prefix + _label(value) for value in table[name]]
        order = table[name].sort_values().index if _is_numeric(table[name]) else table.index
        orders[channel] = rows[channel][order].unique().tolist()
    return rows, orders


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def _axis_title(table: pd.DataFrame, name: str) -> str | None:
    """Return the column's name if it holds numbers. Texts speak for themselves."""
    return name if _is_numeric(table[name]) else None


def _label(value: Any) -> str:
    if pd.isna(value):
        return "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _ordered(channel: str, orders: dict[str, list[str]]) -> Spec:
    return {"field": channel, "type": "ordinal", "scale": {"domain": orders[channel]}}


def _chart(
    panel: Spec, rows: pd.DataFrame, orders: dict[str, list[str]], title: str | None
) -> Spec:
    if "facet" in orders:
        rows = rows.assign(place=rows.facet.map(orders["facet"].index))
        facet = {"field": "facet", "sort": {"field": "place", "op": "min"}}
        n_columns = 2 if len(orders["facet"]) == 4 else PANELS_PER_ROW
        panel = {"facet": facet, "columns": n_columns, "spec": panel}
        panel["resolve"] = {"axis": {"x": "independent"}}
    config = CONFIG | {"scale": {"bandWithNestedOffsetPaddingInner": 0.35}}
    return {**heading(title), "data": inline_data(rows), **panel, "config": config}
