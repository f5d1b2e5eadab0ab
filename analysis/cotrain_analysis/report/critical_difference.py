"""The critical-difference diagram of Demšar (2006), as a Vega-Lite chart.

Methods hang from an axis of mean ranks, and thick bars join those that the tests cannot tell apart.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cotrain_analysis.report.charts import CONFIG
from cotrain_analysis.statistics.rank_tests import SIGNIFICANCE_LEVEL
from cotrain_analysis.statistics.significance import Family
from cotrain_core.common.metrics import METRICS

CAPTION = (
    "Mean ranks over the data sets. A bar joins methods that the paired tests cannot tell apart at "
    "5%. Few data sets can tell none apart."
)
SUBTITLE_WIDTH = 96  # in characters
# In pixels
WIDTH = 320
BAR_SPACING = 8
LABEL_SPACING = 16
PADDING = 12
MISSING_GLYPH_SHORTFALL = 8
OVERHANG = 12  # of a method's line, beyond the end of the axis


class Diagram(NamedTuple):
    """A chart of one labelled size, which the page's other filters leave as it is."""

    name: str  # of its files
    title: str
    caption: str
    size: str
    chart: dict[str, Any]


def diagrams(families: Sequence[Family]) -> Iterator[Diagram]:
    """Yield a critical-difference diagram for each size that Friedman's test was run on."""
    drawn = [family for family in families if family.friedman]
    names: set[str] = set()
    for number, family in enumerate(drawn, start=1):
        name = "critical-difference"
        if len(drawn) > 1:
            name += f"-{re.sub('[^a-z0-9]+', '-', family.size)}"
        if name in names:  # sizes can differ in punctuation alone
            name += f"-{number}"
        names.add(name)
        yield Diagram(
            name,
            f"Critical differences, {family.size}",
            CAPTION,
            family.size,
            critical_difference_chart(family),
        )


def joined_spans(ranks: pd.Series, pairs: pd.DataFrame) -> list[tuple[float, float]]:
    """Return the widest spans of mean ranks that hold several methods, of which no two differ.

    A bar seems to join every method between its ends, so all of those must be alike.

    Args:
        ranks: Each method's mean rank.
        pairs: The paired tests, with the columns `method`, `against` and `p_holm`.
    """
    differing = pairs[pairs.p_holm < SIGNIFICANCE_LEVEL]
    ends = np.array([ranks[differing.method], ranks[differing.against]], dtype=float)
    better_ranks, worse_ranks = ends.min(axis=0), ends.max(axis=0)
    all_ranks = ranks.to_numpy()
    spans: list[tuple[float, float]] = []
    for low in np.unique(all_ranks).tolist():
        # A bar from here must end before it holds both methods of a pair that differs.
        stop = worse_ranks[better_ranks >= low].min(initial=np.inf)
        joined = all_ranks[(all_ranks >= low) & (all_ranks < stop)].tolist()
        if len(joined) > 1 and (not spans or max(joined) > spans[-1][1]):
            spans.append((low, max(joined)))
    return spans


def critical_difference_chart(family: Family) -> dict[str, Any]:
    """Return the diagram of a family over corpora.

    If only some pairs were tested, no bar could be trusted. A star then marks the methods that
    differ from the reference.
    """
    ranks, pairs = family.ranks, family.pairs
    spans = []
    if family.tests_all_pairs:
        spans = joined_spans(ranks, pairs)
    else:
        differing = pairs.method[pairs.p_holm < SIGNIFICANCE_LEVEL]
        ranks = ranks.rename({name: f"{name} *" for name in differing})
    bars = [
        {"low": low, "high": high, "y": BAR_SPACING * number}
        for number, (low, high) in enumerate(spans, start=1)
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
        "title": {
            "text": f"Ranks by {METRICS[family.metric]} at {family.size}, over {len(family.values)} corpora",
            "subtitle": _subtitle_lines(family),
            "anchor": "start",
            "subtitleColor": "#57606a",
        },
        "width": WIDTH,
        "height": top + LABEL_SPACING * n_left,
        "padding": {
            "top": PADDING,
            "bottom": PADDING,
            "left": PADDING + _room_for_wide_characters(left.index),
            "right": PADDING + _room_for_wide_characters([*right.index, family.left_out]),
        },
        "encoding": {"x": rank_axis, "y": {"field": "y", "type": "quantitative", "scale": None}},
        "layer": [
            _methods_layer(left, top, on_left=True),
            _methods_layer(right, top, on_left=False),
            bar_layer,
        ],
        "config": CONFIG,
    }


def _subtitle_lines(family: Family) -> list[str]:
    """Return how to read the diagram, what it cannot show, and what it leaves out."""
    tests = "(Wilcoxon's test with Holm's correction, at 5%)"
    if family.tests_all_pairs:
        sentences = [f"A bar joins methods of which no pair differs {tests}."]
    else:
        sentences = [f"A star marks a method that differs from {family.reference} {tests}."]
    if family.limit:
        sentences.append(f"But {family.limit}, so see the tests within each data set.")
    if family.left_out:
        sentences.append(f"Left out: {family.left_out}.")
    return [
        line
        for sentence in sentences
        for line in textwrap.wrap(
            sentence, SUBTITLE_WIDTH, break_long_words=False, break_on_hyphens=False
        )
    ]


def _room_for_wide_characters(texts: Iterable[str]) -> int:
    """Return the pixels by which a text may be wider on the reader's screen than it was measured.

    A machine without a Chinese font measures such characters at 4 pixels, where they take 11.
    """
    counts = (
        sum(unicodedata.east_asian_width(character) in "WF" for character in text) for text in texts
    )
    return max(counts, default=0) * MISSING_GLYPH_SHORTFALL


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
