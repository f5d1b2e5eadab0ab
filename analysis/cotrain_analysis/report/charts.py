"""The charts, in Vega-Lite. The page and the exported files are drawn from the same definitions.

A definition has placeholders, which both fill in: `_METRIC` at the end of a field and `METRIC` in a
title stand for the metric shown, and `X_AXIS` and `Y_AXIS` for the axes of a heat map. Both also
set the parameter `methods` to those that are drawn, and the range `category` to their colours.

Outside the heat maps, colour stands for a method and for nothing else.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import pandas as pd

from cotrain_core.common.metrics import METRICS

if TYPE_CHECKING:
    from cotrain_analysis.report.plotted import Rows

Spec = dict[str, Any]

PANELS_PER_PAGE = 12
LINES_PER_PAGE = 12
PANELS_PER_HEAT_MAP = 32  # in its files. Those of other charts have one page.
MAX_PAIRS_EXPORTED = 6  # of axes, each with its heat map of the gain

# Labels are wrapped at so many characters, or at fewer if any is as wide as a Chinese one.
TITLE_CHARACTERS, LABEL_CHARACTERS, COLUMN_CHARACTERS = 28, 20, 8
WIDE_CHARACTER = "[\u2e80-\ud7a3\uf900-\uffdc]"
LINE_HEIGHT, CHARACTER_WIDTH = 12, 6  # in pixels

SHAPES = [
    "circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right",
    "triangle-left", "arrow", "wedge", "M-1,-1L1,1L1,-1L-1,1Z", "M-1,-1L1,1L-1,1L1,-1Z",
]  # fmt: skip
RED_TO_BLUE = ["#e8765a", "#f7f7f7", "#5b9fd0"]  # light enough for black figures
INK = "#1c2128"
FOOTNOTE_STYLE = {
    "orient": "bottom",
    "anchor": "start",
    "fontSize": 10,
    "fontWeight": "normal",
    "color": "#57606a",
    "offset": 12,
}
CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#eaeef2", "labelLimit": 0, "titleFontWeight": "normal"},
    "header": {"title": None, "labelFontWeight": "bold", "labelFontSize": 11, "labelLimit": 0},
    "legend": {
        "orient": "top",
        "title": None,
        "columns": 3,
        "labelLimit": 0,
        "symbolLimit": 0,
        "layout": {"top": {"direction": "vertical", "anchor": "start"}},
    },
}


@dataclass(frozen=True)
class Chart:
    """A chart of several panels. The page's script gets these attributes too.

    Attributes:
        name: The name of its section of the page, and of its files.
        title: Its heading.
        caption: What it shows.
        rows: The name of its rows among the `chart_rows`.
        panel: The columns whose values make a panel. If there is a column such as `title_m`, it
            has the words for the column `m`.
        spec: The chart without its data, whose rows need the columns `panel` and `place`.
        has_lines: Whether it draws a line for each value of the column `line`.
        axes: The columns that the reader may pick for x and y, as they are at first.
        choices: The columns that the reader may pick a value of, each with its value at first.
            "" stands for all values.
        label_width: The pixels that the labels on the left of a panel need, beyond the usual.
        footnote: What its files must say, since they have no caption.
    """

    name: str
    title: str
    caption: str
    rows: str
    panel: list[str]
    spec: Spec
    has_lines: bool = False
    axes: tuple[str, ...] = ()
    choices: dict[str, str] = field(default_factory=dict)
    label_width: int = 0
    footnote: str = ""

    def figure(self, rows: "Rows", metric: str, colours: Mapping[str, str]) -> Spec:
        """Return the chart with its data, as the page draws it with no filter set."""
        table = self._placed(rows.table)
        panels = table.panel.unique()
        n_panels = PANELS_PER_HEAT_MAP if self.rows.endswith("squares") else PANELS_PER_PAGE
        table = table[table.panel.isin(panels[:n_panels])]
        footnotes = [self.footnote, rows.left_out, _cut(panels, n_panels, "panels")]
        if self.has_lines:
            lines = table.sort_values("line_order").line.unique()
            table = table[table.line.isin(lines[:LINES_PER_PAGE])]
            footnotes.append(_cut(lines, LINES_PER_PAGE, "lines"))

        text = json.dumps(self.spec).replace("_METRIC", f"_{metric}")
        text = text.replace("METRIC", METRICS[metric])
        for placeholder, axis in zip(("X_AXIS", "Y_AXIS"), self.axes, strict=False):
            text = text.replace(placeholder, axis)
        spec: Spec = json.loads(text)
        if footnotes := [sentence for sentence in footnotes if sentence]:
            spec["title"] = FOOTNOTE_STYLE | {"text": footnotes}
        drawn_methods = set(table.get("method", []))
        methods = [method for method in colours if method in drawn_methods]
        spec["params"] = [{"name": "methods", "value": methods}]
        spec["config"]["range"] = {"category": [colours[method] for method in methods]}
        drawn = [column for column in table if f'"{column}"' in text]
        return spec | {"data": inline_data(table[drawn])}

    def _placed(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of the first choices, with their `panel`, their `place`, and x and y."""
        for column, value in self.choices.items():
            if value:
                table = table[table[column] == value]
        titles = [
            table.get(f"title_{column}", table[column]).tolist()
            for column in self.panel
            if column not in self.axes
        ]
        panels = [", ".join(filter(None, parts)) for parts in zip(*titles, strict=True)]
        table = table.assign(panel=panels, place=range(len(table)))
        for channel, axis in zip("xy", self.axes, strict=False):
            table[channel], table[f"{channel}_order"] = table[axis], table[f"order_{axis}"]
        return table


def inline_data(table: pd.DataFrame) -> Spec:
    """Return a table as the data of a chart."""
    return {"values": json.loads(table.to_json(orient="records"))}


def heading(title: str | None) -> Spec:
    """Return the entry that puts a title at a chart's top left, or none without a title."""
    return {"title": {"text": title, "anchor": "start"}} if title else {}


def _cut(items: Any, n_drawn: int, noun: str) -> str:
    if len(items) <= n_drawn:
        return ""
    return f"These are {n_drawn} of {len(items):,} {noun}; report.html has the others."


def charts_of(rows: Mapping[str, "Rows"], varied_axes: list[str]) -> Iterator[Chart]:
    """Yield the charts for which the sweep has something to show, in the order of the page."""
    tables = {name: table for name, (table, _) in rows.items()}
    if pairs := _pairs_of_axes(tables["gain_squares"], varied_axes):
        yield _gain_heat_map(tables["gain_squares"], varied_axes, pairs[0])
    if len(tables["auc_squares"].query("window == 'whole'")):
        yield _auc_heat_map()
    if tables["means"].groupby("dataset").labelled.nunique().max() > 1:
        yield _learning_curves(tables["means"])
    if len(tables["curves"]):
        yield from _curves_over_iterations(tables["curves"])
    if len(tables["points"]) > 1:
        yield _ca_against_gain()
    yield from (chart for chart in _interval_charts(tables) if len(tables[chart.rows]))


def exported_charts(
    charts: list[Chart], rows: Mapping[str, "Rows"], varied_axes: list[str]
) -> Iterator[Chart]:
    """Yield the charts that get files: the heat map of the gain gets them for several pairs of axes."""
    for chart in charts:
        if not chart.axes:
            yield chart
            continue
        for x, y in _pairs_of_axes(rows[chart.rows].table, varied_axes)[:MAX_PAIRS_EXPORTED]:
            yield replace(chart, name=f"gain-by-{x}-and-{y}", axes=(x, y))


def _pairs_of_axes(squares: pd.DataFrame, varied_axes: list[str]) -> list[tuple[str, str]]:
    """Return the pairs of axes that are worth a heat map, m and k first."""
    axes = dict.fromkeys(["m", "k", *varied_axes])
    varied = [axis for axis in axes if squares[axis][squares[axis] != "none"].nunique() > 1]
    pairs = list(combinations(varied, 2))
    if {"m", "k"} & set(varied):
        pairs.insert(0, ("m", "k"))
    elif len(varied) == 1:
        pairs.append(("m", varied[0]))
    return list(dict.fromkeys(pairs))


def _gain_heat_map(squares: pd.DataFrame, varied_axes: list[str], pair: tuple[str, str]) -> Chart:
    axes = list(dict.fromkeys(["algorithm", *varied_axes, "m", "k"]))
    labels = {label for axis in axes if axis in (*varied_axes, "m", "k") for label in squares[axis]}
    # One scale for all panels, filters and metrics, so that a colour always means the same gain
    largest = max(float(squares[[f"gain_{metric}" for metric in METRICS]].abs().max().max()), 0.01)
    colour = diverging_colour("gain_METRIC", "gain in METRIC", [-largest, 0, largest], "+.1~%")
    tooltip = _tooltip("name", "seeds", gain_METRIC=("gain", "+.2%"))
    panel = _squares("X_AXIS", "Y_AXIS", colour, "text_METRIC", tooltip, _row_height(labels, 24))
    return Chart(
        "gain-by-settings",
        "Which settings gain most?",
        "The gain in points, as a mean over seeds. Each square is one setting, and the other axes "
        "make the panels. These are test-set figures: the best square is the best of many, and "
        "overstates what its setting would gain on new rows. The table settings has the intervals.",
        "gain_squares",
        ["corpus", "size", *axes, "distinction"],
        _faceted(panel, independent=["x", "y"], columns=4),
        axes=pair,
        label_width=_label_width(labels) - 20,
        footnote="Points on the test set, as means over seeds. No setting is chosen here.",
    )


def _auc_heat_map() -> Chart:
    colour = diverging_colour("estimate", "CA's AUC", [0, 0.5, 1], ".2~f")
    numbers = {name: (name, ".3f") for name in ("estimate", "low", "high")}
    tooltip = _tooltip("alpha1", "alpha2", "fits", **numbers)
    return Chart(
        "thresholds",
        "Does CA foresee the gain, and at which thresholds?",
        "CA's AUC for whether a fit gains, or whether its exchange step does. A coin has 0.50. The "
        "figure over corpora is a mean of the AUCs within them. A corpus in which all fits gain, or "
        "none, has no AUC and no panel. These are test-set figures, and the best pair is the best of "
        "many.",
        "auc_squares",
        ["dataset", "algorithm", "target", "scale", "window", "distinction"],
        _faceted(_squares("alpha1", "alpha2", colour, "text", tooltip, 24), ["x", "y"], columns=4),
        choices={"target": "", "scale": "", "window": "whole"},
        footnote="AUC on the test set, within corpora. A coin has 0.50.",
    )


def _learning_curves(means: pd.DataFrame) -> Chart:
    scale = "log" if means.labelled.all() else "symlog"  # A logarithmic axis has no place for 0.
    x = _number("labelled", "labelled rows", "d", scale={"type": scale, "nice": False})
    return Chart(
        "learning-curves",
        "Learning curves",
        "The means of the ranked methods, by labelled size.",
        "means",
        ["dataset"],
        _lines(means, x, _number("mean_METRIC", "METRIC", "~%"), "size"),
        has_lines=True,
    )


def _curves_over_iterations(curves: pd.DataFrame) -> Iterator[Chart]:
    x = _number("iteration", "iteration", axis={"tickMinStep": 1, "tickCount": 5, "format": "d"})
    yield Chart(
        "curves",
        "Curves over iterations",
        "Means over seeds for each m, at evenly spaced iterations up to the longest k. A fit whose "
        "pool ran out keeps its last value.",
        "curves",
        ["dataset", "size"],
        _lines(curves, x, _number("mean_METRIC", "METRIC", "~%"), "iteration"),
        has_lines=True,
    )
    if curves.mean_ca.notna().any():
        yield Chart(
            "ca-curves",
            "CA over iterations",
            "Of the same fits, on the test rows. A single classifier has no CA.",
            "curves",
            ["dataset", "size"],
            _lines(curves, x, _number("mean_ca", "CA", "~f"), "iteration"),
            has_lines=True,
        )


def _ca_against_gain() -> Chart:
    panel = {
        "mark": {"type": "circle", "opacity": 0.7, "size": 40, "cursor": "pointer"},
        "encoding": {
            "x": _number("ca_whole", "CA over the whole fit", "~f"),
            "y": _number("gain_METRIC", "gain in METRIC", "+~%"),
            "color": _method_colour(),
            "tooltip": _tooltip("name", "size", "seed", "run_id", gain_METRIC=("gain", "+.1%")),
        },
    }
    return Chart(
        "ca-against-gain",
        "CA against gain",
        'A point for each fit at its longest k. Click one for the command under "Inside a run".',
        "points",
        ["dataset", "variant"],
        _faceted(panel),
    )


def _interval_charts(tables: Mapping[str, pd.DataFrame]) -> Iterator[Chart]:
    predictors, gains = tables["predictor_intervals"], tables["gain_intervals"]
    regret = tables["regret_intervals"]
    yield Chart(
        "predictors",
        "Predictors",
        "How well each signal tells the fits that gain from the others within a data set, with 95% "
        "intervals. None uses a test label.",
        "predictor_intervals",
        ["algorithm"],
        _intervals(predictors, "predictor", _number("", "AUC", "~f"), 0.5, "window"),
        label_width=_label_width(predictors.predictor) - 40,
    )
    yield Chart(
        "gains",
        "Gains",
        "The table by_dataset: the gain, the lead over self-training, and the exchange step alone, "
        "with 95% intervals over seeds.",
        "gain_intervals",
        ["dataset", "size"],
        _intervals(gains, "name", _number("", "gain", "+~%"), 0, "measure"),
        label_width=_label_width(gains["name"]) - 40,
    )
    yield Chart(
        "regret",
        "The price of following a rule",
        "For whether to co-train. A threshold from elsewhere is the best one on the other corpora "
        "or, if there are few, the other seeds.",
        "regret_intervals",
        ["algorithm"],
        _intervals(regret, "rule", _number("", "lost against hindsight", "~%"), 0),
        label_width=_label_width(regret.rule) - 40,
    )


def _faceted(panel: Spec, independent: Iterable[str] = (), columns: int = 3) -> Spec:
    """Return a chart that repeats `panel`, with a scale in each for the `independent` channels."""
    header = {"labelExpr": _wrapped("datum.value", TITLE_CHARACTERS)}
    return {
        "facet": {"field": "panel", "sort": {"field": "place", "op": "min"}, "header": header},
        "columns": columns,
        "spec": {"width": 230, "height": 150} | panel,
        "resolve": {
            "scale": dict.fromkeys(independent, "independent"),
            "axis": {"x": "independent", "y": "independent"},
        },
        "config": CONFIG,
    }


def _squares(x: str, y: str, colour: Spec, text: str, tooltip: list[Spec], height: int) -> Spec:
    """Return a panel of a heat map, with each square's `text` printed in it."""
    plain = {"ticks": False, "domain": False, "labelAngle": 0, "titlePadding": 6}
    axes = {
        "x": (x, plain | {"labelExpr": _wrapped("datum.value", COLUMN_CHARACTERS)}),
        "y": (y, plain | _row_labels()),
    }
    positions = {
        channel: {
            "field": channel,
            "type": "ordinal",
            "title": title,
            "sort": {"field": f"{channel}_order", "op": "min"},
            "axis": axis,
        }
        for channel, (title, axis) in axes.items()
    }
    return {
        "width": {"step": 50},
        "height": {"step": height},
        "encoding": positions | {"tooltip": tooltip},
        "layer": [
            {
                "mark": {"type": "rect", "stroke": "white", "invalid": None},
                "encoding": {"color": colour},
            },
            {"mark": {"type": "text", "color": INK}, "encoding": {"text": {"field": text}}},
        ],
    }


def diverging_colour(column: str, title: str, domain: list[float], number_format: str) -> Spec:
    """Return an encoding from red through white to blue, at the three values of `domain`."""
    return {
        "field": column,
        "type": "quantitative",
        "scale": {"domain": domain, "range": RED_TO_BLUE, "interpolate": "lab"},
        "legend": {
            "title": title,
            "format": number_format,
            "values": domain,
            "gradientLength": 160,
        },
    }


def _lines(rows: pd.DataFrame, x: Spec, y: Spec, x_column: str) -> Spec:
    """Return a chart of lines. The settings of a method share its colour, and differ in shape."""
    number_format = y["axis"]["format"].replace("~", ".3~")
    points: Spec = {
        "tooltip": _tooltip("line", x_column, **{y["field"]: (y["title"], number_format)})
    }
    if (rows.line != rows.method).any():
        points["shape"] = shape_of("setting")
    panel = {
        "encoding": {"x": x, "y": y | {"scale": {"zero": False}}, "color": _method_colour()},
        "layer": [
            {
                "mark": {"type": "line", "strokeWidth": 1.3},
                "encoding": {"detail": {"field": "line"}},
            },
            {"mark": {"type": "point", "filled": True, "opacity": 1}, "encoding": points},
        ],
    }
    return _faceted(panel, independent=["y"])


def _intervals(rows: pd.DataFrame, y: str, x: Spec, null: float, kind: str | None = None) -> Spec:
    """Return a chart of estimates with their intervals, beside a line at the value `null`."""
    shared: Spec = {"y": {"field": y, "type": "nominal", "title": None, "sort": None}}
    shared["y"]["axis"] = _row_labels()
    numbers = {name: (name, ".3f") for name in ("estimate", "low", "high")}
    points: Spec = {"tooltip": _tooltip(*([y, kind] if kind else [y]), **numbers)}
    if kind:
        shared["yOffset"], points["shape"] = {"field": kind}, shape_of(kind)
    x = x | {"scale": {"zero": False}}
    # An estimate without an interval gets a whisker of no length.
    ends = [
        {"calculate": f"isValid(datum.{end}) ? datum.{end} : datum.estimate", "as": f"{end}_end"}
        for end in ("low", "high")
    ]
    panel = {
        "height": {"step": _row_height(rows[y], 34 if kind else 16), "for": "position"},
        "layer": [
            {"mark": {"type": "rule", "color": "#8c959f"}, "encoding": {"x": {"datum": null}}},
            {
                "mark": {"type": "rule", "color": "#8c959f"},
                "encoding": shared | {"x": x | {"field": "low_end"}, "x2": {"field": "high_end"}},
            },
            {
                "mark": {"type": "point", "filled": True, "opacity": 1, "color": INK},
                "encoding": shared | points | {"x": x | {"field": "estimate"}},
            },
        ],
    }
    return _faceted(panel) | {"transform": ends}


def _number(column: str, title: str, number_format: str | None = None, **more: Any) -> Spec:
    axis = {"axis": {"format": number_format, "tickCount": 5}} if number_format else {}
    return {"field": column, "type": "quantitative", "title": title, **axis, **more}


def _method_colour() -> Spec:
    """Return the encoding of the `methods` drawn, whose colours are set when the data is."""
    scale = {"domain": {"expr": "methods"}}
    legend = {"labelExpr": _wrapped("datum.value", TITLE_CHARACTERS + 8)}
    return {"field": "method", "scale": scale, "legend": legend}


def shape_of(column: str) -> Spec:
    """Return an encoding with a shape for each value of the column."""
    legend = {"symbolFillColor": INK, "symbolStrokeWidth": 0}
    return {"field": column, "scale": {"range": SHAPES}, "legend": legend}


def _tooltip(*columns: str, **numbers: tuple[str, str]) -> list[Spec]:
    """Return a tooltip of `columns`, and then of `numbers`, which have a title and a format."""
    formatted = [
        {"field": column, "title": title, "format": number_format}
        for column, (title, number_format) in numbers.items()
    ]
    return [*({"field": column} for column in columns), *formatted]


def _line_pattern(n_characters: int) -> str:
    """Return a pattern for one line, which ends at a comma, a space or a hyphen if it can."""
    endings = ["$", ", +", " +", "[-_/]", ""]
    return "|".join(f".{{1,{n_characters}}}{ending}" for ending in endings)


def _wrapped(text: str, n_characters: int) -> str:
    """Return a Vega expression for the lines of the expression `text`."""
    is_wide = f"test(regexp('{WIDE_CHARACTER}'), {text})"
    pattern = (
        f"{is_wide} ? '{_line_pattern(n_characters * 3 // 5)}' : '{_line_pattern(n_characters)}'"
    )
    return rf"split(trim(replace({text}, regexp({pattern}, 'gu'), '$&\n')), '\n')"


def _row_labels() -> Spec:
    """Return the properties of a vertical axis whose labels wrap, and stay centred on their rows."""
    lines = _wrapped("datum.value", LABEL_CHARACTERS)
    return {
        "labelExpr": lines,
        "labelLineHeight": LINE_HEIGHT,
        "labelOffset": {"expr": f"(1 - length({lines})) * {LINE_HEIGHT / 2}"},
    }


def _row_height(labels: Iterable[str], least: int) -> int:
    """Return the pixels that a row needs for the longest of the labels, once `_wrapped`."""
    heights = [least]
    for label in set(labels):
        is_wide = re.search(WIDE_CHARACTER, label)
        pattern = _line_pattern(LABEL_CHARACTERS * 3 // 5 if is_wide else LABEL_CHARACTERS)
        heights.append(LINE_HEIGHT * len(re.findall(pattern, label)) + 4)
    return max(heights)


def _label_width(labels: Iterable[str]) -> int:
    """Return the pixels that the widest of the labels needs, once `_wrapped`."""
    lengths = [len(label) + len(re.findall(WIDE_CHARACTER, label)) for label in set(labels)]
    return CHARACTER_WIDTH * min(max(lengths, default=0), LABEL_CHARACTERS + 2)
