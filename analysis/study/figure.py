"""The study's answer in one picture."""

from matplotlib.figure import Figure

SIGNALS = {
    "ca_start": "CA at iteration 0",
    "ca_whole": "CA over the fit",
    "stay": "stay",
    "cross_validation": "cross-validation",
    "judge": "the judge",
    "forecast": "the forecast",
}
SOURCES = {"explore": ("exploring", "0.6", -0.14), "confirm": ("confirming", "C0", 0.14)}


def answer(areas):
    areas = areas.query("algorithm == 'co-training, like with like' and anchor == 'supervised'")
    figure = Figure(figsize=(8, 3.2))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, metric in zip(panels, ("accuracy", "balanced_accuracy"), strict=True):
        for sources, (name, colour, shift) in SOURCES.items():
            rows = areas[(areas.metric == metric) & (areas.sources == sources)]
            rows = rows.set_index("signal").loc[list(SIGNALS)]
            axes.errorbar(
                rows.estimate,
                [place + shift for place in range(len(rows))],
                xerr=[rows.estimate - rows.low, rows.high - rows.estimate],
                fmt="o",
                color=colour,
                label=f"{rows.over.iloc[0].split()[0]} {name} sources",
            )
        axes.axvline(0.5, color="grey", linewidth=0.8)
        axes.set(title=f"Will co-training raise {metric.replace('_', ' ')}?", xlim=(0.2, 1))
        axes.set_xlabel("AUC, with its 95% interval; a coin has 0.5")
    panels[0].set(yticks=range(len(SIGNALS)), yticklabels=SIGNALS.values(), ylim=(5.5, -0.5))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
