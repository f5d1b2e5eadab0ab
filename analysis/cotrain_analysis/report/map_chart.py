"""The map of the exchange step over the views' dependence and quality, as a Vega-Lite chart.

The levels of the paired data sets are the corners of triangles, inside which the colour and CA are
interpolated linearly. Nothing is drawn beyond them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay, QhullError

from cotrain_analysis.report.charts import (
    CONFIG,
    FOOTNOTE_STYLE,
    INK,
    SHAPES,
    Spec,
    diverging_colour,
    heading,
    inline_data,
    shape_of,
)
from cotrain_analysis.statistics.exchange_map import POINT, exchange_map
from cotrain_analysis.sweeps.signals import SIGNALS, WINDOWS
from cotrain_core.common.errors import InputError

WIDTH, HEIGHT, TILE = 520, 400, 4  # in pixels
MARGIN = 0.05  # around the points, as a share of their range
CONTOUR_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
MAX_CONTOURS = 8
SHARE_IN_SCALE = 0.9  # of the real data sets; a few outliers must not wash out the map's colours
MEASURED_TITLES = (
    "dependence of the views, given the class",
    "quality: the weaker view's skill as a share of the stronger's",
)
NOMINAL_TITLES = ("dependence of the views: same", "quality of the second view: 1 − noise")


def exchange_map_chart(
    paired_rows: pd.DataFrame,
    real_rows: pd.DataFrame | None = None,
    target: str = "exchange",
    ca: str = "quantile_ca_whole",
    kind: str = "split",
    title: str | None = None,
) -> Spec:
    """Return the `exchange_map` of these rows as a chart for `save_chart`.

    The colour is `target`, and the contours are those of `ca`. If the sweep measured view-quality,
    levels and real data sets alike stand at their measured dependence and quality. Otherwise the
    levels stand at their `same` and `noise`.
    """
    table = exchange_map(paired_rows, real_rows, target, ca, kind)
    is_measured = (table.measure == "dependence").any()
    names = {"dependence": "x", "quality": "y", target: "lead", ca: "ca"}
    points = table.set_index([*POINT, "measure"]).estimate.unstack()
    points = points.reindex(columns=list(names)).rename(columns=names).reset_index()
    if not is_measured:
        points = points.assign(x=points.same, y=1 - points.noise)
    drawn = points.dropna(subset=["x", "y", "lead"])
    levels, real = drawn[drawn.same.notna()], drawn[drawn.same.isna()]
    if levels.empty:
        raise InputError(f"paired_rows have no {target}. Run the sweep with its baselines.")

    domains = [_domain(drawn[channel]) for channel in "xy"]
    titles = MEASURED_TITLES if is_measured else NOMINAL_TITLES
    position = {
        channel: {
            "field": channel,
            "type": "quantitative",
            "title": axis_title,
            "scale": {"domain": domain, "nice": False, "zero": False},
            "axis": {"grid": False, "tickCount": 6},
        }
        for channel, domain, axis_title in zip("xy", domains, titles, strict=True)
    }
    extent = position | {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    limit = float(np.nanmax([levels.lead.abs().max(), real.lead.abs().quantile(SHARE_IN_SCALE)]))
    limit = float(np.ceil(max(limit, 0.01) * 200) / 200)
    fill = diverging_colour("lead", target.replace("_", " "), [-limit, 0, limit], "+.1~%")
    fill["scale"]["clamp"] = True
    contours = _contours(levels.dropna(subset="ca"))
    line_tops = contours.sort_values("y").drop_duplicates("label", keep="last")
    levels = levels.assign(label=(100 * levels.lead).map("{:+z.1f}".format))
    label = position | {"text": {"field": "label"}}
    outlined = {"type": "point", "stroke": INK, "strokeWidth": 0.8, "opacity": 1, "size": 80}
    kinds = shape_of("kind") | {"scale": {"range": SHAPES[1:]}}  # Circles are for the levels.
    layers = [
        (_tiles(levels, domains), {"type": "rect"}, extent | {"fill": fill}),
        (contours, {"type": "rule", "color": "#57606a", "strokeCap": "round"}, extent),
        (line_tops, {"type": "text", "dy": -8, "fontStyle": "italic", "color": "#57606a"}, label),
        (real, outlined, position | {"fill": fill, "shape": kinds}),
        (levels, outlined | {"size": 20}, position | {"fill": fill}),
        (levels, {"type": "text", "dy": 11, "fontWeight": "bold", "color": INK}, label),
    ]
    n_sources = table.corpora[table.same.notna()].max()
    footnotes = [
        f"Small dots are the paired levels, with their mean in points over {n_sources} "
        f"source{'s' * int(n_sources > 1)}. Colour between them is interpolated.",
        f"Lines, labelled in italics, are contours of {_in_words(ca)}." if len(contours) else "",
        f"There are no contours, since the rows have no {ca}. Choose another CA with `ca`."
        if levels.ca.isna().all()
        else "",
        "Shapes are real data sets, filled by their own figure." if len(real) else "",
        "Figures beyond the scale have the colour of its end."
        if (real.lead.abs() > limit).any()
        else "",
        f"Left out for lack of a place or a figure: {len(points) - len(drawn)} of {len(points)} points."
        if len(drawn) < len(points)
        else "",
    ]
    panel = {
        "width": WIDTH,
        "height": HEIGHT,
        "title": FOOTNOTE_STYLE | {"text": list(filter(None, footnotes))},
        "layer": [
            {"data": inline_data(rows), "mark": mark, "encoding": encoding}
            for rows, mark, encoding in layers
            if len(rows)
        ],
    }
    legend = {"orient": "right", "title": None, "labelLimit": 0, "titleFontWeight": "normal"}
    return {**heading(title), "vconcat": [panel], "config": CONFIG | {"legend": legend}}


def _in_words(column: str) -> str:
    """Return a signal's column in words, such as "CA at iteration 0", and any other as it is."""
    signal, _, window = column.rpartition("_")
    return (
        f"{SIGNALS[signal]} {WINDOWS[window]}"
        if signal in SIGNALS and window in WINDOWS
        else column
    )


def _domain(values: pd.Series) -> list[float]:
    margin = MARGIN * (values.max() - values.min()) or MARGIN
    return [float(values.min() - margin), float(values.max() + margin)]


def _triangles(levels: pd.DataFrame) -> Any:
    """Return the triangulation of the levels, or None if they do not span an area."""
    try:
        return Delaunay(levels[["x", "y"]].to_numpy()) if len(levels) >= 3 else None
    except QhullError:
        return None


def _tiles(levels: pd.DataFrame, domains: list[list[float]]) -> pd.DataFrame:
    """Return small rectangles that cover the triangles, each with the `lead` at its centre."""
    if (triangles := _triangles(levels)) is None:
        return pd.DataFrame()
    (xs, width), (ys, height) = (
        np.linspace(low, high, pixels // TILE, endpoint=False, retstep=True)
        for (low, high), pixels in zip(domains, (WIDTH, HEIGHT), strict=True)
    )
    x, y = (grid.ravel() for grid in np.meshgrid(xs, ys))
    lead = LinearNDInterpolator(triangles, levels.lead)(x + width / 2, y + height / 2)
    # Tiles overlap a little, or the background would show through their seams.
    ends = {"x2": x + 1.3 * width, "y2": y + 1.3 * height}
    return pd.DataFrame({"x": x, "y": y, **ends, "lead": lead}).dropna().round(5)


def _contours(levels: pd.DataFrame) -> pd.DataFrame:
    """Return the contours of CA as straight pieces, each of which has its upper end at `x` and `y`."""
    return pd.DataFrame(_contour_pieces(levels), columns=["label", "x", "y", "x2", "y2"])


def _contour_pieces(levels: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    if (triangles := _triangles(levels)) is None:
        return
    places, ca = triangles.points, levels.ca.to_numpy()
    step = next((step for step in CONTOUR_STEPS if np.ptp(ca) <= MAX_CONTOURS * step), np.ptp(ca))
    for value in step * np.arange(np.ceil(ca.min() / step), np.ceil(ca.max() / step)):
        for corners in triangles.simplices:
            # The contour crosses each side that leads from a corner not above it to one above it.
            crossings = [
                places[low]
                + (places[high] - places[low]) * (value - ca[low]) / (ca[high] - ca[low])
                for low in corners[ca[corners] <= value]
                for high in corners[ca[corners] > value]
            ]
            if crossings:
                lower, upper = sorted(crossings, key=lambda place: place[1])
                yield f"{value:z.3g}", *upper, *lower
