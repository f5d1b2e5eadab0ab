"""The report's figures. Each is None where the sweep has nothing to draw."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cotrain_analysis.intervals import mean_over_seeds
from cotrain_analysis.report.content import Content
from cotrain_analysis.statistics.prediction import BEFORE_ANY_RUN
from cotrain_analysis.sweeps.settings import LEARNER, PARTITION, PICKING
from cotrain_analysis.sweeps.signals import FORETELLERS, SIGNALS, WINDOWS

STYLE: Any = {
    "text.parse_math": False,  # names come from users
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
WIDTH = 10
MAX_DATASETS, MAX_POINTS, MAX_METHODS = 24, 6000, 10
MAX_ALGORITHMS = 4
SETTING = [*PARTITION, *LEARNER, "views", *PICKING]
STATISTICS = {
    "across": "rank correlation\nwith gain",
    "within": "within\na data set",
    "beyond_headroom": "with headroom\nheld fixed",
    "beyond_rivals": "with rivals\nheld fixed",
    "auc": "AUC for\nwhether it gains",
}


class Drawing(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def _colour(number: int) -> Any:
    return matplotlib.colormaps["tab20"]((2 * number + number // 10) % 20)


def _legend(figure: Figure, names: list[str], **style: Any) -> None:
    handles = [Line2D([], [], color=_colour(n), **style) for n in range(len(names))]
    figure.legend(handles, names, loc="outside lower center", ncols=min(len(names), 4))


def _whiskers(axes: Any, rows: pd.DataFrame, heights: Any, scale: float = 1, **style: Any) -> None:
    reach = scale * np.abs(
        rows[["low", "high"]].to_numpy(dtype=float).T - rows.estimate.to_numpy(dtype=float)
    )
    axes.errorbar(
        scale * rows.estimate, heights, xerr=reach, fmt="o", markersize=3.5, linewidth=1, **style
    )


def gain_steps(content: Content) -> Figure | None:
    table = content.tables["by_dataset"]
    steps = {
        "gain": "over supervised",
        "over_self_training": "over self-training",
        "exchange": "from the exchange",
    }
    names = table[table.measure == "gain"].sort_values("estimate").dataset.tolist()
    if not names:
        return None
    figure = Figure(figsize=(WIDTH, 1.2 + 0.24 * len(names)))
    for axes, (step, title) in zip(figure.subplots(1, 3, sharey=True), steps.items(), strict=True):
        rows = table[table.measure == step]
        _whiskers(axes, rows, [names.index(name) for name in rows.dataset], 100)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set(xlabel=f"points {title}", yticks=range(len(names)), yticklabels=names)
        axes.grid(axis="y", alpha=0.2)
    return figure


def curves(content: Content) -> Figure | None:
    sweep = content.sweep
    datasets = list(sweep.fits.groupby("dataset"))[:MAX_DATASETS]
    methods = sweep.fits.method.value_counts().index[:MAX_METHODS].sort_values().tolist()
    if not datasets:
        return None
    across = 1 if len(datasets) < 4 else 2
    down = -(-len(datasets) // across)
    figure = Figure(figsize=(WIDTH, 0.8 + (2.6 if across == 1 else 2.0) * down))
    cells = figure.subfigures(down, across, squeeze=False).ravel()
    for cell, (name, fits) in zip(cells, datasets, strict=False):
        fits = max((own for _, own in fits.groupby(SETTING, dropna=False)), key=len)
        first = fits.iloc[0]
        length = "" if pd.isna(first.doc_length) else f", length {first.doc_length}"
        m = "" if pd.isna(first.m) else f", m = {first.m:.0f}"
        cell.suptitle(f"{name}: {first.labelled} labels, {first.learner}{length}{m}", fontsize=9)
        panels = cell.subplots(1, 2)
        for axes, measure in zip(panels, (sweep.metric, "ca"), strict=True):
            for method, own in fits[fits.method.isin(methods)].groupby("method"):
                values = sweep.details.matrix(
                    measure, own.index.to_numpy(), fits.iterations.max() + 1
                )
                rows = (
                    pd.DataFrame(values, index=own.seed).stack().rename_axis(["seed", "iteration"])
                )
                band = mean_over_seeds(rows.rename("mean").reset_index(), ["iteration"], "mean")
                colour = _colour(methods.index(method))
                axes.plot(
                    band.iteration,
                    band["mean"],
                    color=colour,
                    linewidth=1.2,
                    marker="." * (len(band) < 2),
                )
                axes.fill_between(
                    band.iteration, band.low, band.high, color=colour, alpha=0.15, linewidth=0
                )
            axes.set(
                xlabel="iteration", ylabel="CA" if measure == "ca" else measure.replace("_", " ")
            )
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panels[0].axhline(fits.supervised.mean(), color="black", linestyle=":", linewidth=1)
    _legend(figure, methods)
    return figure


def ca_against_gain(content: Content) -> Figure | None:
    cases = content.cases
    if cases.empty:
        return None
    names = sorted(cases.dataset.unique())
    # Fits lie in the order of their hashes, so the first ones are a fair sample.
    shown = cases.groupby("dataset").head(max(MAX_POINTS // len(names), 1))
    colours = [_colour(names.index(name)) for name in shown.dataset]
    figure = Figure(figsize=(WIDTH, 3.4 + 0.2 * -(-min(len(names), 20) // 4)))
    for axes, (window, text) in zip(
        figure.subplots(1, 3, sharey=True), WINDOWS.items(), strict=True
    ):
        size = 5 if len(shown) > 1000 else 14
        axes.scatter(
            shown[f"ca_{window}"],
            100 * shown.gain,
            s=size,
            c=colours,
            alpha=0.55,
            linewidths=0,
            rasterized=True,
        )
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set(xlabel=f"CA {text}", ylabel="gain, points" if window == "start" else "")
    _legend(figure, names[:20], marker="o", linestyle="", markersize=4)
    return figure


def threshold_maps(content: Content) -> Figure | None:
    table = content.tables["thresholds"].query("statistic == 'across'")
    if table.empty:
        return None
    figure = Figure(figsize=(WIDTH, 2.8))
    for axes, (window, text) in zip(figure.subplots(1, 3), WINDOWS.items(), strict=True):
        grid = table[table.window == window].pivot(
            index="alpha2", columns="alpha1", values="estimate"
        )
        axes.set(title=f"CA {text}", xlabel="alpha1", ylabel="alpha2", xticks=[], yticks=[])
        if grid.empty:
            continue
        axes.imshow(grid, cmap="RdBu", vmin=-1, vmax=1, origin="lower", aspect="auto")
        axes.set_xticks(range(grid.shape[1]), [f"{alpha:g}" for alpha in grid.columns])
        axes.set_yticks(range(grid.shape[0]), [f"{alpha:g}" for alpha in grid.index])
        for (row, column), value in np.ndenumerate(grid.to_numpy()):
            if not np.isnan(value):
                axes.text(
                    column,
                    row,
                    f"{value:+.2f}",
                    ha="center",
                    va="center",
                    color="white" if abs(value) > 0.6 else "black",
                )
    return figure


def predictors_compared(content: Content) -> Figure | None:
    table = content.tables["predictors"].query("target == 'gain'")
    known = (
        SIGNALS
        | {name: name for name in content.sweep.details.label_free}
        | FORETELLERS
        | BEFORE_ANY_RUN
    )
    names = [name for name in known if name in set(table.predictor)]
    if not names:
        return None
    windows = WINDOWS | {"before": "before any run"}
    if "forecast" in names:
        windows["end"] = "at the end"
    figure = Figure(figsize=(WIDTH, 1.4 + 0.36 * len(names)))
    panels = figure.subplots(1, len(STATISTICS), sharey=True)
    for axes, (statistic, title) in zip(panels, STATISTICS.items(), strict=True):
        for number, (window, shift) in enumerate(
            zip(windows, (-0.24, 0, 0.24, 0, 0), strict=False)
        ):
            rows = table[(table.statistic == statistic) & (table.window == window)]
            _whiskers(
                axes,
                rows,
                [names.index(name) + shift for name in rows.predictor],
                color=_colour(number),
            )
        axes.axvline(0.5 if statistic == "auc" else 0, color="grey", linewidth=0.8)
        axes.set(title=title, xlim=(0, 1) if statistic == "auc" else (-1, 1))
    panels[0].set(
        yticks=range(len(names)),
        yticklabels=[known[name] for name in names],
        ylim=(len(names) - 0.5, -0.5),
    )
    _legend(figure, list(windows.values()), marker="o", markersize=4)
    return figure


def regret_of_rules(content: Content) -> Figure | None:
    regret = content.tables["regret"].query("measure == 'regret' and rule != 'hindsight'")
    stops = content.tables["stopping"].query("measure == 'change'")
    if regret.empty:
        return None
    figure = Figure(figsize=(WIDTH, 3.6))
    labels = ("points lost against hindsight", "points against running to the end")
    titles = ("Co-train if ...", "Stop when ...")
    for axes, rows, label, title in zip(
        figure.subplots(1, 2), (regret, stops), labels, titles, strict=True
    ):
        _whiskers(axes, rows, range(len(rows)), 100)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set(
            title=title,
            xlabel=label,
            yticks=range(len(rows)),
            yticklabels=rows.rule,
            ylim=(len(rows) - 0.5, -0.5),
        )
    return figure


FIGURES: dict[str, tuple[Callable[[Content], Figure | None], str, str]] = {
    "gains": (
        gain_steps,
        "Gains",
        "Means over all settings, with 95% intervals over seeds. Controls are left out.",
    ),
    "curves": (
        curves,
        "Accuracy and CA by iteration",
        f"One setting for each data set (at most {MAX_DATASETS}): the one with the most fits. Bands are 95% intervals "
        "over seeds, and the dotted line is supervised learning. A fit whose pool ran out keeps its last value.",
    ),
    "ca-against-gain": (
        ca_against_gain,
        "CA against gain",
        "A point for each fit, or for a sample of them. Data sets differ in both, so judge by the next figure.",
    ),
    "predictors": (
        predictors_compared,
        "Predictors compared",
        "The settings alone forecast how they ranked on other corpora or, if there are few, under other "
        "seeds. Headroom is supervised accuracy under the other half of the seeds. The rivals are the "
        "settings, the number of labels among them, and disagreement (for disagreement itself, CA).",
    ),
    "thresholds": (
        threshold_maps,
        "Thresholds",
        "The rank correlation of CA with gain. The table has the intervals.",
    ),
    "regret": (
        regret_of_rules,
        "The price of following a rule",
        "A threshold from elsewhere is the best one on the other corpora or, if there are few, the other seeds.",
    ),
}


def drawings(content: Content) -> Iterator[Drawing]:
    """Save each under `STYLE` too: matplotlib makes tick labels only then."""
    apart = content.apart()
    more = " The tables have the other algorithms." * (len(apart) > MAX_ALGORITHMS)
    for name, (draw, title, caption) in FIGURES.items():
        if draw is curves:  # a line for each method
            if figure := draw(content):
                yield Drawing(name, title, caption, figure)
            continue
        for number, (algorithm, own) in enumerate(list(apart.items())[:MAX_ALGORITHMS]):
            if figure := draw(own):
                suffix = (
                    f"-{number + 1}-{re.sub('[^a-z0-9]+', '-', algorithm.lower())[:40]}"
                    * bool(number)
                )
                yield Drawing(name + suffix, f"{title}: {algorithm}", caption + more, figure)
