"""What the commands share for their output: tables, JSON, numbers and exit statuses."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from cotrain_core.common.escaping import printable
from cotrain_core.common.metrics import METRICS

if TYPE_CHECKING:
    from cotrain_core.features.corpus import Corpus

SOME_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses
MAX_LISTED = 25  # classes or views in one line or table

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
metric_option = click.option(
    "--metric", type=click.Choice(list(METRICS)), default="accuracy", show_default=True
)


def print_to_stderr(message: object) -> None:
    """Print a note or a sign of progress, apart from the command's answer."""
    click.echo(printable(str(message)), err=True)


def print_json(content: Any) -> None:
    """Print `content` as strict JSON."""
    click.echo(json.dumps(content, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. It is wrapped to a terminal's width, but not in a pipe or a log."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Text keeps rich from reading users' names as markup.
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(format_cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:
        console = Console(width=1000)
    console.print(table)


def format_cell(value: object) -> str:
    """Return a value as text that is safe to print. None and NaN give an empty string."""
    if value is None or value != value:  # only NaN differs from itself
        return ""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return printable(text)


def format_points(share: float, sign: str = "") -> str:
    """Return a share in percentage points, or "" for NaN. With `sign="+"`, gains get a plus."""
    return "" if math.isnan(share) else f"{100 * share:{sign}z.1f}"


def format_interval(low: float, high: float, sign: str = "+") -> str:
    """Return an interval of shares in percentage points, or "" if there is none."""
    return "" if math.isnan(low) else f"{format_points(low, sign)} to {format_points(high, sign)}"


def print_corpus(
    corpus: "Corpus", *, err: bool = False, for_a_study: bool = True, with_notes: bool = True
) -> None:
    """Print a corpus's sizes, notes and warnings, on stderr if `err` is True.

    `for_a_study` adds the warnings that matter only where there is a test set.
    """
    from cotrain_corpus.diagnostics import describe_corpus, find_warnings

    sizes = describe_corpus(corpus)
    lines = [
        f"{corpus.name}: {sizes['rows']:,} rows, {sizes['unlabelled']:,} of them unlabelled",
        f"{len(corpus.classes)} classes: {_format_counts(sizes['classes'])}",
        f"views, with their features: {_format_counts(sizes['views'])}",
    ]
    if "parts" in sizes:
        lines.append(f"labelled rows by part: {_format_counts(sizes['parts'])}")
    if with_notes:
        lines += map(str, [*corpus.notes, *find_warnings(corpus, for_a_study=for_a_study)])
    click.echo(printable("\n  ".join(lines)), err=err)


def _format_counts(counts: dict[str, int]) -> str:
    entries = [f"{name[:40]} ({count:,})" for name, count in counts.items()]
    if len(entries) > MAX_LISTED:
        entries[MAX_LISTED:] = ["..."]
    return ", ".join(entries)
