"""Commands that read a folder of results."""

from collections.abc import Sequence
from dataclasses import asdict

import click

from cotrain.cli.output import json_option, print_json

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
        click.echo(f"  {cause['runs']:,} runs of {cause['fits']:,} fits: {cause['error']}")
    if len(found.errors) > MAX_CAUSES_SHOWN:
        click.echo(f"  and {len(found.errors) - MAX_CAUSES_SHOWN:,} more causes; --json has all")
    for fault in found.damaged:
        click.echo(f"Damaged: {fault}. The next `cotrain run` redoes it.")


def make_report(folders: Sequence[str], out: str | None = None, metric: str = "accuracy") -> None:
    from cotrain_analysis.report.content import content_of
    from cotrain_analysis.report.page import write_report
    from cotrain_analysis.sweeps.sweep import Sweep
    from cotrain_sweep.store.folder import Folder

    sweep = Sweep(folders, metric)
    page = write_report(content_of(sweep), Folder(out or folders[0]))
    for note in sweep.notes:
        click.echo(note, err=True)
    click.echo(f"Wrote {page}")


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", help="Where to write it. [default: the first DIR]")
@click.option("--metric", default="accuracy", help="Or balanced_accuracy, or macro_f1.")
def report(folders: tuple[str, ...], out: str | None, metric: str) -> None:
    """Write report.html and report.json on the results in one or more folders."""
    make_report(folders, out, metric)


COMMANDS = [status, report]
