"""Tables and JSON on stdout."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from cotrain_core.common.escaping import printable
from cotrain_core.common.metrics import METRICS

if TYPE_CHECKING:
    from cotrain_core.features.corpus import Corpus

MAX_LISTED = 25

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")

metric_option = click.option(
    "--metric", type=click.Choice(list(METRICS)), default="accuracy", show_default=True
)


def print_json(content: Any) -> None:
    click.echo(json.dumps(content, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))  # Text: names are not markup
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


def cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return printable(text)


def points(share: float, sign: str = "") -> str:
    """A share in percentage points."""
    return "" if share != share else f"{100 * share:{sign}.1f}"


def interval(low: float, high: float, sign: str = "+") -> str:
    return "" if low != low else f"{points(low, sign)} to {points(high, sign)}"


def print_corpus(corpus: "Corpus", *, err: bool = False, for_a_study: bool = True) -> None:
    from cotrain_corpus.diagnostics import facts, warnings

    def listed(sizes: dict[str, int]) -> str:
        shown = [f"{name[:40]} ({size:,})" for name, size in sizes.items()]
        return ", ".join(shown[:MAX_LISTED]) + (", ..." if len(shown) > MAX_LISTED else "")

    found = facts(corpus)
    lines = [
        f"{corpus.name}: {found['rows']:,} rows, {found['unlabelled']:,} of them unlabelled",
        f"{len(corpus.classes)} classes: {listed(found['classes'])}",
        f"views, with their features: {listed(found['views'])}",
        *([f"labelled rows by part: {listed(found['parts'])}"] if "parts" in found else []),
        *map(str, (*corpus.notes, *warnings(corpus, for_a_study=for_a_study))),
    ]
    click.echo(printable("\n  ".join(lines)), err=err)


def print_gains(out: str) -> None:
    from cotrain_analysis import Sweep
    from cotrain_analysis.statistics.summary import gain_table
    from cotrain_analysis.sweeps.settings import ASKING

    sweep = Sweep(out)
    table, averaged_over, n_in_all = gain_table(sweep)
    if "pool" in table:
        table["pool"] = table.pool.astype(object).where(
            table.pool.notna()
            | ~table.algorithm.isin(sweep.runs.algorithm[sweep.runs.pool.notna()]),
            "all",
        )
    settings = list(table.columns[: table.columns.get_loc("supervised")])
    print_table(
        [*settings, "supervised", "accuracy", "gain", "95% interval", "seeds"],
        (
            [
                *(row[name] for name in settings),
                *(points(row["supervised"]), points(row["accuracy"]), points(row["gain"], "+")),
                *(interval(row["low"], row["high"]), row["seeds"]),
            ]
            for row in table.to_dict("records")
        ),
    )
    click.echo("Gain: points of test accuracy over supervised learning on the same partition.")
    if {"self-training", "no-exchange"} & set(table.algorithm):
        click.echo(
            "As baselines, self-training and no-exchange pick as many rows of each class as their run."
        )
    if asking := sorted(set(ASKING) & set(table.algorithm)):
        click.echo(
            f"More true labels went to {' and '.join(asking)}. With baselines, the report compares equal budgets."
        )
    if averaged_over:
        click.echo(f"Each row is a mean over {', '.join(averaged_over)}.")
    if len(table) < n_in_all:
        click.echo(
            f"These are {len(table)} of {n_in_all:,} rows, from both ends of each ranking that there "
            f"is room for. For all: cotrain report {out}"
        )
    for note in sweep.notes:
        click.echo(note)
