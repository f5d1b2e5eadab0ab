"""Curves in the manner of Shen et al.: Acc, Acc1, Acc2 and CA on one axis."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from cotrain_analysis.papers.paper import Curves

LINES = {"Acc": "accuracy", "Acc1": "accuracy_1", "Acc2": "accuracy_2", "CA": "ca"}


def draw(variants: Mapping[str, Curves], systems: Sequence[str]) -> Figure:
    figure = Figure(figsize=(3.4 * len(systems), 2.4 * len(variants) + 0.6), layout="constrained")
    panels = figure.subplots(len(variants), len(systems), sharex=True, sharey=True, squeeze=False)
    for row, (variant, curves) in zip(panels, variants.items(), strict=True):
        for axes, system in zip(row, systems, strict=True):
            for label, column in LINES.items():
                quartiles = curves.table(system, column).quantile([0.25, 0.5, 0.75])
                low, median, high = quartiles.to_numpy()
                axes.plot(quartiles.columns, median, label=label, linewidth=1.2)
                axes.fill_between(quartiles.columns, low, high, alpha=0.18, linewidth=0)
            axes.set_title(f"{system}; {variant}", fontsize=9)
            axes.set_ylim(-0.02, 1)
            axes.grid(alpha=0.25)
    figure.supxlabel("iteration (median and quartiles over seeds)", fontsize=10)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
