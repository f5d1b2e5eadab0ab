"""What `cotrain reproduce` prints and draws, once the paper's sweep has run."""

from collections.abc import Mapping

import click

from cotrain.cli.output import format_interval, format_points, print_table
from cotrain_analysis.papers import PAPERS
from cotrain_analysis.papers.figures import curves_chart
from cotrain_analysis.papers.paper import Curves, Paper
from cotrain_analysis.report.drawing import LIMITED, charts_as_svg, convert_svg
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.output_files import write_outputs
from cotrain_sweep.store.results import Results


def print_reproduction(name: str, out: str) -> None:
    """Print a paper's table and claims beside the results in `out`, and draw its figures there."""
    paper, results = PAPERS[name], Results(out)
    variants = paper.curves(results)
    _print_tables(paper, variants)
    _print_verdicts(paper, variants)
    _draw_figures(paper, variants, results.folder)


def _print_tables(paper: Paper, variants: Mapping[str, Curves]) -> None:
    header = ["system", "paper", "mean", "median", "95% interval", "below chance"]
    header += [f"{column} (paper)" for column in paper.columns]
    for variant, table in paper.table(variants).groupby("variant", sort=False):
        click.echo(f"\n{variant} ({table.seeds.min()} seeds)")
        lines = []
        for row in table.to_dict("records"):
            published = paper.published.get(row["system"], {})
            cells = [
                row["system"],
                published.get("accuracy", ""),
                format_points(row["mean"]),
                format_points(row["median"]),
                format_interval(row["low"], row["high"], ""),
                f"{row['below_chance']:.0%}",
            ]
            for column in paper.columns:
                cells.append(f"{format_points(row[column])} ({published.get(column, '-')})")
            lines.append(cells)
        print_table(header, lines)


def _print_verdicts(paper: Paper, variants: Mapping[str, Curves]) -> None:
    click.echo("\nClaims: the median over seeds, times 100, and its 95% interval.")
    for claim, table in paper.verdicts(variants).groupby("claim", sort=False):
        click.echo(f"\n{claim}")
        for row in table.itertuples():
            estimate = f"{format_points(row.median)} ({format_interval(row.low, row.high, '')})"
            click.echo(f"    {row.variant:<26}{estimate:<26}{row.verdict}")


def _draw_figures(paper: Paper, variants: Mapping[str, Curves], folder: Folder) -> None:
    svgs = charts_as_svg([curves_chart(variants, systems) for systems in paper.figures.values()])
    if svgs is None:
        click.echo(
            f"\nNot drawn, as {LIMITED}: {', '.join(paper.figures)}. "
            "To draw them, run the command again where there is no such limit.",
            err=True,
        )
        return
    files = {
        f"figures/{stem}.{file_format}": convert_svg(svg, file_format)
        for stem, svg in zip(paper.figures, svgs, strict=True)
        for file_format in ("png", "svg", "pdf")
    }
    write_outputs(folder, files)
    for stem in paper.figures:
        click.echo(f"\nDrew {folder}/figures/{stem}.png, .svg and .pdf")
