"""Commands that read a folder of results."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import PurePath

import click

from cotrain.cli.output import format_cell, json_option, metric_option, print_json, print_to_stderr
from cotrain_core.common.errors import InputError

MAX_CAUSES_SHOWN = 10


@click.command()
@click.argument("out", metavar="DIR")
@json_option
def status(out: str, as_json: bool) -> None:
    """Count the runs that are done, failed and pending. Works during a sweep."""
    from cotrain_sweep.store.folder import Folder
    from cotrain_sweep.store.status import status
    from cotrain_sweep.store.survey import survey

    progress = status(survey(Folder(out).require_results()))
    if as_json:
        return print_json(asdict(progress))
    click.echo(f"{progress.done:,} done, {progress.failed:,} failed, {progress.pending:,} pending")
    for cause in progress.errors[:MAX_CAUSES_SHOWN]:
        click.echo(
            f"  {cause['runs']:,} runs of {cause['fits']:,} fits: {format_cell(cause['error'])}"
        )
    if len(progress.errors) > MAX_CAUSES_SHOWN:
        click.echo(f"  and {len(progress.errors) - MAX_CAUSES_SHOWN:,} more causes; --json has all")
    for fault in progress.damaged:
        click.echo(f"Damaged: {fault}. The next `cotrain run` redoes it.")


def _chart_library() -> str | None:
    """Return the script that draws the report's charts. Bundling takes seconds, so it is cached."""
    from cotrain_analysis.report.drawing import chart_library
    from cotrain_corpus.cache import read_entry, write_entry

    name = f"scripts/vega-{version('vl-convert-python')}"
    if cached := read_entry(name):
        return cached.decode()
    if script := chart_library():
        write_entry(name, script.encode())
    return script


def make_report(
    folders: Sequence[str], out: str | None = None, metric: str = "accuracy", compare: bool = False
) -> None:
    """Write the report on the results in `folders` into `out`, by default the first of them.

    With `compare`, it also sets the folders' methods side by side.
    """
    from cotrain_analysis.report.content import content_of
    from cotrain_analysis.report.drawing import starting_engine
    from cotrain_analysis.report.page import write_report
    from cotrain_analysis.sweeps.sweep import Sweep
    from cotrain_sweep.store.folder import Folder

    if compare and len(set(folders)) < 2:
        raise InputError("--compare needs two folders of results, or more.")
    with starting_engine():
        if compare:
            named = zip(_short_names(folders), folders, strict=True)
            sweep = Sweep.side_by_side({name: Sweep(folder, metric) for name, folder in named})
        else:
            sweep = Sweep(folders, metric)
        destination = Folder(out or folders[0])
        content = content_of(sweep)
    for note in write_report(content, destination, _chart_library()):
        print_to_stderr(note)
    click.echo(f"Wrote {destination}/report.html")


def _short_names(folders: Sequence[str]) -> list[str]:
    """Return each folder's last name if those tell them apart, and otherwise their whole paths."""
    paths = [folder.partition("?")[0] for folder in folders]  # a URI's options are no part of it
    names = [PurePath(path).name for path in paths]
    return names if all(names) and len(set(names)) == len(names) else paths


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", help="Where to write it. [default: the first DIR]")
@metric_option
@click.option(
    "--compare",
    is_flag=True,
    help="Set the folders' methods side by side, instead of pooling them.",
)
def report(folders: tuple[str, ...], out: str | None, metric: str, compare: bool) -> None:
    """Write report.html, and tables and figures for a paper, on the results in one or more folders."""
    make_report(folders, out, metric, compare)


COMMANDS = [status, report]
