"""Commands that read a folder of results."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import PurePath

import click

from cotrain.cli.output import cell, json_option, metric_option, print_json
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

    found = status(survey(Folder(out).require_results()))
    if as_json:
        return print_json(asdict(found))
    click.echo(f"{found.done:,} done, {found.failed:,} failed, {found.pending:,} pending")
    for cause in found.errors[:MAX_CAUSES_SHOWN]:
        click.echo(f"  {cause['runs']:,} runs of {cause['fits']:,} fits: {cell(cause['error'])}")
    if len(found.errors) > MAX_CAUSES_SHOWN:
        click.echo(f"  and {len(found.errors) - MAX_CAUSES_SHOWN:,} more causes; --json has all")
    for fault in found.damaged:
        click.echo(f"Damaged: {fault}. The next `cotrain run` redoes it.")


def _chart_library() -> str | None:
    """Bundling it takes seconds, so it is kept."""
    from cotrain_analysis.report.drawing import chart_library
    from cotrain_corpus.cache import keep, recall

    name = f"scripts/vega-{version('vl-convert-python')}"
    if kept := recall(name):
        return kept.decode()
    if script := chart_library():
        keep(name, script.encode())
    return script


def make_report(
    folders: Sequence[str], out: str | None = None, metric: str = "accuracy", compare: bool = False
) -> None:
    from cotrain_analysis.report.content import content_of
    from cotrain_analysis.report.page import write_report
    from cotrain_analysis.sweeps.sweep import Sweep
    from cotrain_sweep.store.folder import Folder

    if compare and len(set(folders)) < 2:
        raise InputError("--compare needs two folders of results, or more.")
    sweep = Sweep(folders, metric)
    names = [PurePath(own.partition("?")[0]).name for own in folders]
    names = (
        names
        if len(set(names)) == len(names) and all(names)
        else [own.partition("?")[0] for own in folders]
    )
    apart = {name: Sweep(own, metric) for name, own in zip(names, folders, strict=True) if compare}
    folder = Folder(out or folders[0])
    notes = write_report(content_of(sweep, apart), folder, _chart_library())
    for note in (*sweep.notes, *notes):
        click.echo(note, err=True)
    click.echo(f"Wrote {folder}/report.html")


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
