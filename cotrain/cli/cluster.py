"""Commands for sweeps that run as Ray jobs."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from cotrain.cli.output import json_option, print_json
from cotrain.cli.sweeps import budget_option, timeout_option

address_option = click.option(
    "--address", required=True, metavar="URL", help="The Ray dashboard, such as http://HOST:8265."
)
say = partial(click.echo, err=True)
AFTER_FAILURE = (
    "Results on the head node come here with `cotrain job fetch`. If a file or a module of yours was "
    "missing there, submit again with --include PATH or --pip PACKAGE."
)


def _follow(jobs: Any, job_id: str) -> None:
    try:
        info = jobs.follow(job_id, partial(say, nl=False))
    except KeyboardInterrupt:
        say(f"\nThe job goes on. To end it: cotrain job stop {job_id} --address {jobs.address}")
        sys.exit(130)
    say(f"{job_id}: {info['status']}")
    if info["status"] == "FAILED":
        say(info["message"] if info["exit_status"] is None else AFTER_FAILURE)
    sys.exit(
        {"SUCCEEDED": 0, "STOPPED": 130}.get(info["status"], 2 if info["exit_status"] == 2 else 1)
    )


@click.command()
@click.argument("spec")
@address_option
@click.option("--out", required=True, metavar="DIR", help="A URI, or a path on the head node.")
@click.option("--detach", is_flag=True, help="Print the job's id, and do not wait.")
@click.option("--preinstalled", is_flag=True, help="The nodes have cotrain's dependencies already.")
@click.option(
    "--pip", "extra", metavar="PACKAGE", multiple=True, help="A library that your modules need."
)
@click.option(
    "--include",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="A file or folder that your modules need beside them.",
)
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Use at most N cores.")
@timeout_option
@budget_option
def submit(
    spec: str,
    address: str,
    out: str,
    detach: bool,
    preinstalled: bool,
    extra: tuple[str, ...],
    include: tuple[Path, ...],
    **limits: Any,
) -> None:
    """Run SPEC as a job on a Ray cluster. Submit it again to resume."""
    from cotrain.api import budget_seconds
    from cotrain.progress import ProgressBar
    from cotrain_cluster.bundle import requirements
    from cotrain_cluster.jobs import Jobs
    from cotrain_corpus.uris import check_no_secret
    from cotrain_sweep.plan.plan import make_plan
    from cotrain_sweep.spec import read_spec

    check_no_secret(out)
    budget_seconds(limits["budget"])
    with ProgressBar() as bar:
        plan = make_plan(read_spec(spec), progress=bar.embedding)
    jobs = Jobs(address)
    if note := jobs.version_note():
        say(note)
    options = [f"--{name}={value}" for name, value in limits.items() if value]
    libraries = [*([] if preinstalled else requirements()), *extra]
    job_id = jobs.submit(plan, out, options, libraries, include)
    click.echo(job_id)
    if not detach:
        _follow(jobs, job_id)


@click.group()
def job() -> None:
    """Follow, end or fetch a submitted sweep."""


@job.command()
@click.argument("job_id", metavar="ID")
@address_option
@json_option
def status(job_id: str, address: str, as_json: bool) -> None:
    """Say whether it runs, and how far it has come."""
    from cotrain_cluster.jobs import Jobs

    jobs = Jobs(address)
    lines = jobs.logs(job_id).splitlines()
    progress = [line for line in lines if " fits" in line or " runs failed" in line]
    info = jobs.info(job_id) | {"progress": progress[-1] if progress else None}
    if as_json:
        return print_json(info)
    news = f"its last word was: {info['progress']}" if info["progress"] else info["message"]
    click.echo(f"{info['status']}; {news}\nResults: {info['out']}")


@job.command()
@click.argument("job_id", metavar="ID")
@address_option
@click.option("--follow", is_flag=True, help="Keep printing until the job ends.")
def logs(job_id: str, address: str, follow: bool) -> None:
    """Print its output."""
    from cotrain_cluster.jobs import Jobs

    if follow:
        _follow(Jobs(address), job_id)
    click.echo(Jobs(address).logs(job_id), nl=False)


@job.command()
@click.argument("job_id", metavar="ID")
@address_option
def stop(job_id: str, address: str) -> None:
    """End it. What is committed stays, and submitting again goes on from there."""
    from cotrain_cluster.jobs import Jobs

    click.echo(Jobs(address).stop(job_id)["status"])


@job.command()
@click.argument("job_id", metavar="ID")
@address_option
@click.option("--out", required=True, metavar="DIR", help="A folder on this machine.")
def fetch(job_id: str, address: str, out: str) -> None:
    """Copy its results from the head node."""
    from cotrain_cluster.job_results import fetch
    from cotrain_cluster.jobs import Jobs
    from cotrain_sweep.store.folder import Folder

    click.echo(
        f"{out}: {fetch(Jobs(address), job_id, Folder(out), say):,} runs whose checksums agree."
    )


COMMANDS = [submit, job]
