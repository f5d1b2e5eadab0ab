"""Commands that plan and run sweeps."""

import math
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cotrain.cli.gains import print_gains
from cotrain.cli.output import (
    SOME_FAILED,
    json_option,
    print_corpus,
    print_json,
    print_table,
    print_to_stderr,
)
from cotrain.cli.results import make_report
from cotrain.heartbeat import Heartbeat

if TYPE_CHECKING:
    from cotrain_sweep.execution.driver import Summary

DEFAULT_OUT = "results"

timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Fail a fit that takes longer.",
)
budget_option = click.option(
    "--budget", metavar="TIME", help="Stop in good order after, say, 90s, 10m or 2h."
)


def executor_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that say where fits run. The command passes them on to `run_sweep`."""
    for option in (
        timeout_option,
        click.option(
            "--address",
            metavar="A",
            help="Join a Ray: ray://HOST:10001, or on one of its nodes HOST:PORT or 'auto'.",
        ),
        click.option("--serial", is_flag=True, help="Run in this process, without Ray."),
        click.option("--workers", type=int, metavar="N", help="Use N cores. [default: all]"),
    ):
        command = option(command)
    return command


def _run_and_count(spec: Any, out: str, **options: Any) -> "Summary":
    from cotrain.api import run_sweep

    summary = run_sweep(spec, out, **options)
    print_to_stderr(f"{out}: {summary.added:,} runs added, {summary.reused:,} there already.")
    if summary.pending:
        print_to_stderr(f"The budget is spent. Run again for the other {summary.pending:,}.")
    return summary


def _exit_if_failed(summary: "Summary", out: str) -> None:
    if summary.failed:
        print_to_stderr(f"{summary.failed:,} runs failed. For the causes: cotrain status {out}")
        sys.exit(SOME_FAILED)


@click.command()
@click.argument("spec", default="sweep.toml")
@click.option(
    "--out", default=DEFAULT_OUT, metavar="DIR", show_default=True, help="For the results."
)
@executor_options
@budget_option
@click.option("--prepared", type=Path, hidden=True, help="The corpora that `submit` sent along.")
def run(spec: str, out: str, prepared: Path | None, **executor: Any) -> None:
    """Run what DIR lacks of the sweep in SPEC (by default sweep.toml)."""
    from cotrain_corpus.corpus_file import read_corpus

    corpora = map(read_corpus, prepared.glob("*.npz") if prepared else ())
    summary = _run_and_count(spec, out, _prepared=corpora, **executor)
    if summary.added or summary.reused:
        print_gains(out)
    _exit_if_failed(summary, out)


@click.command()
@click.option("--out", default="cotrain-demo", metavar="DIR", show_default=True)
@executor_options
def demo(out: str, **executor: Any) -> None:
    """Run a sweep on data that needs no download, and write its report."""
    from cotrain_sweep.presets import preset

    summary = _run_and_count(preset("demo"), out, **executor)
    if summary.added or summary.reused:
        print_gains(out)
        make_report([out])
    _exit_if_failed(summary, out)


@click.command()
@click.argument(
    "paper",
    type=click.Choice(
        ["fader", "shen", "blum-mitchell", "intents", "lang", "planetoid"], case_sensitive=False
    ),
)
@click.option("--out", required=True, metavar="DIR", help="The folder of results.")
@executor_options
def reproduce(paper: str, out: str, **executor: Any) -> None:
    """Run a paper's experiments, and print our figures beside theirs."""
    from cotrain.cli.reproduction import print_reproduction
    from cotrain_sweep.presets import preset

    summary = _run_and_count(preset(paper), out, **executor)
    if summary.added or summary.reused:
        print_reproduction(paper, out)
    _exit_if_failed(summary, out)


@click.command()
@click.argument("spec", default="sweep.toml")
@click.option("--out", metavar="DIR", help="Count what it has already. [default: results, if any]")
@json_option
def plan(spec: str, out: str | None, as_json: bool) -> None:
    """Check SPEC, count its runs and fits, and estimate time and disk."""
    with Heartbeat("Reading the spec") as heartbeat:
        from cotrain.progress import ProgressBar
        from cotrain_cluster.local_cluster import count_cpus
        from cotrain_core.common.escaping import printable
        from cotrain_core.common.notes import named_notes, notes_as_json
        from cotrain_corpus.diagnostics import describe_corpus, find_warnings
        from cotrain_sweep.execution.estimate import estimate
        from cotrain_sweep.plan.plan import make_plan
        from cotrain_sweep.spec import read_spec
        from cotrain_sweep.store.folder import EMPTY_PART, Folder
        from cotrain_sweep.store.survey import survey
        from cotrain_sweep.store.writer import stored_names

        with ProgressBar() as bar:
            planned = make_plan(read_spec(spec), progress=bar.embedding, step=heartbeat.set_step)
        size = planned.size
        if not out and Path(DEFAULT_OUT, "runs", EMPTY_PART).exists():
            out = DEFAULT_OUT
        stored = {}
        if out:
            heartbeat.set_step(f"Looking up {size.fits:,} fits in {out}")
            contents = survey(Folder(out))
            # As `run` would, this refuses a folder in which a data set's name means other data.
            stored_names(contents, planned.corpora.values(), planned.spec)
            stored = contents.stored_fits()
        missing = planned.count_missing(stored)
        heartbeat.set_step(f"Timing a few of {missing.fits:,} fits")
        cost = estimate(planned, stored, missing.fits)
    n_cores = count_cpus()
    seconds = cost.core_seconds / n_cores
    n_runs_done = size.runs - missing.runs
    if as_json:
        corpora = {
            corpus.name: describe_corpus(corpus)
            | notes_as_json([*corpus.notes, *find_warnings(corpus)])
            for corpus in planned.corpora.values()
        }
        return print_json(
            {
                "runs": size.runs,
                "fits": size.fits,
                "done": n_runs_done,
                "fits_to_do": missing.fits,
                "datasets": corpora,
                "left_out": planned.left_out,
                **notes_as_json(planned.notes),
                "cores": n_cores,
                "estimated_seconds": round(seconds, 1),
                "estimated_bytes": cost.bytes,
                "untimed_fits": cost.n_untimed,
            }
        )
    for corpus in planned.corpora.values():
        print_corpus(corpus, with_notes=not corpus.pair)
    paired = [corpus for corpus in planned.corpora.values() if corpus.pair]
    for note in named_notes({one.name: [*one.notes, *find_warnings(one)] for one in paired}):
        click.echo(printable(str(note)))
    for note in planned.notes:
        click.echo(note)
    for reason in planned.left_out:
        click.echo(f"Left out: {reason}.")
    click.echo(f"{size.runs:,} runs from {size.fits:,} fits; {n_runs_done:,} runs done.")
    duration = timedelta(seconds=math.ceil(seconds))
    megabytes = math.ceil(cost.bytes / 1e5) / 10
    click.echo(
        f"To do: {missing.fits:,} fits, roughly {duration} on {n_cores} cores after start-up, "
        f"and {megabytes:,.1f} MB."
    )
    if cost.n_untimed:
        click.echo(
            f"That time leaves out {cost.n_untimed:,} fits that reserve resources or fine-tune a model."
        )


@click.command()
def datasets() -> None:
    """List the built-in data sets."""
    from cotrain_corpus.built_in.catalogue import BUILT_IN

    rows = [
        [name, "yes" if dataset.is_at_hand() else "no", dataset.description, dataset.credit]
        for name, dataset in BUILT_IN.items()
    ]
    print_table(["source", "at hand", "what it is", "credit"], rows)
    click.echo("One that is not at hand is downloaded once, unless $COTRAIN_DATA holds its file.")


COMMANDS = [demo, datasets, plan, reproduce, run]
