"""What `cotrain reproduce` prints and draws."""

import click

from cotrain.cli.output import interval, points, print_table
from cotrain_analysis.export import figure_bytes
from cotrain_analysis.papers import PAPERS
from cotrain_analysis.papers.figures import draw
from cotrain_sweep.store.output_files import write_outputs
from cotrain_sweep.store.results import Results


def print_reproduction(name: str, out: str) -> None:
    paper, results = PAPERS[name], Results(out)
    variants = paper.curves(results)
    for variant, table in paper.table(variants).groupby("variant", sort=False):
        click.echo(f"\n{variant} ({table.seeds.min()} seeds)")
        rows = []
        for row in table.to_dict("records"):
            theirs = paper.published.get(row["system"], {})
            ours = points(row["mean"]), points(row["median"]), interval(row["low"], row["high"], "")
            others = [f"{points(row[c])} ({theirs.get(c, '-')})" for c in paper.columns]
            below_chance = f"{row['below_chance']:.0%}"
            rows.append([row["system"], theirs.get("accuracy", ""), *ours, below_chance, *others])
        header = ["system", "paper", "mean", "median", "95% interval", "below chance"]
        print_table([*header, *(f"{column} (paper)" for column in paper.columns)], rows)

    click.echo("\nClaims: the median over seeds, times 100, and its 95% interval.")
    for claim, table in paper.verdicts(variants).groupby("claim", sort=False):
        click.echo(f"\n{claim}")
        for row in table.itertuples():
            figure = f"{points(row.median)} ({interval(row.low, row.high, '')})"
            click.echo(f"    {row.variant:<26}{figure:<26}{row.verdict}")

    files: dict[str, bytes] = {}
    for stem, systems in paper.figures.items():
        drawn = draw(variants, systems)
        files |= {
            f"figures/{stem}.{kind}": figure_bytes(drawn, kind) for kind in ("png", "svg", "pdf")
        }
    write_outputs(results.folder, files)
    for stem in paper.figures:
        click.echo(f"\nDrew {results.folder}/figures/{stem}.png, .svg and .pdf")
