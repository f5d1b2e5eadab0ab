"""Commands that look after stores."""

import sys
from collections import Counter

import click

from cotrain.cli.output import SOME_FAILED, print_table, print_to_stderr
from cotrain_core.common.errors import InputError


def _format_parts(n_parts: int) -> str:
    return "1 part" if n_parts == 1 else f"{n_parts:,} parts"


def _print_size(location: str) -> None:
    from cotrain_sweep.store.folder import Folder
    from cotrain_sweep.store.survey import survey

    contents = survey(Folder(location))
    click.echo(f"{location}: {contents.n_runs:,} runs in {_format_parts(len(contents.whole))}.")


@click.group()
def store() -> None:
    """Merge, thin out, compact or verify folders of results. Each may be killed, and run again."""


@store.command()
@click.argument("sources", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="DIR", help="A new folder, or a store to add to.")
def merge(sources: tuple[str, ...], out: str) -> None:
    """Put the runs of several stores into one, each run once."""
    from cotrain_sweep.store import maintenance
    from cotrain_sweep.store.folder import Folder

    maintenance.merge(list(map(Folder, sources)), Folder(out), print_to_stderr)
    _print_size(out)


@store.command()
@click.argument("location", metavar="DIR")
@click.option("--dataset", multiple=True, metavar="NAME")
@click.option(
    "--algorithm", multiple=True, metavar="NAME", help="With --dataset, only its runs there."
)
@click.option("--yes", is_flag=True, help="Really remove them. Without this, they are only listed.")
def drop(location: str, yes: bool, **selection: tuple[str, ...]) -> None:
    """Remove the runs of some data sets or algorithms."""
    from cotrain_sweep.store import maintenance
    from cotrain_sweep.store.folder import Folder
    from cotrain_sweep.store.survey import survey

    if not any(selection.values()):
        raise InputError("say what to drop, with --dataset, --algorithm or both.")
    folder = Folder(location).require_results()
    _, runs = maintenance.select_runs(survey(folder), selection)
    counts = Counter(zip(*runs.to_pydict().values(), strict=True))
    print_table(
        ["dataset", "algorithm", "runs"], ([*key, f"{n:,}"] for key, n in sorted(counts.items()))
    )
    if not yes:
        return click.echo(f"These {len(runs):,} runs would go. Nothing is changed without --yes.")
    maintenance.drop(folder, selection, print_to_stderr)
    click.echo(f"Dropped these {len(runs):,} runs.")
    _print_size(location)


@store.command()
@click.argument("location", metavar="DIR")
def compact(location: str) -> None:
    """Rewrite a store as few large parts."""
    from cotrain_sweep.store import maintenance
    from cotrain_sweep.store.folder import Folder

    maintenance.compact(Folder(location), print_to_stderr)
    _print_size(location)


@store.command()
@click.argument("location", metavar="DIR")
def verify(location: str) -> None:
    """Check every file against its checksum. Changes nothing."""
    from cotrain_sweep.store import maintenance
    from cotrain_sweep.store.folder import Folder
    from cotrain_sweep.store.survey import survey

    contents = survey(Folder(location).require_results(), hash_all=True)
    faults = maintenance.list_faults(contents)
    for fault in faults:
        click.echo(f"Damaged: {fault}.")
    click.echo(
        f"{location}: {contents.n_runs:,} runs in {_format_parts(len(contents.whole))} are whole."
    )
    if faults:
        click.echo("To redo the others, delete cotrain.json there, and `cotrain run` the spec.")
        sys.exit(SOME_FAILED)
