"""The command line. Commands import what they need when they run, so that --help is quick."""

import os
import signal
import sys
from typing import Any

import click

from cotrain.cli import cluster, explain, label, own_data, results, store, sweeps
from cotrain.cli.output import BAD_INPUT, INTERRUPTED, SOME_FAILED
from cotrain_core.common.errors import InputError, StoreError, StoreTimeout
from cotrain_core.common.escaping import printable


class _Commands(click.Group):
    """Turns the errors that a user can put right into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, StoreError) as error:
            click.echo(printable(f"Error: {error}"), err=True)
            if isinstance(error, StoreTimeout):
                os._exit(BAD_INPUT)  # a usual exit would wait for the remote store's client
            sys.exit(BAD_INPUT if isinstance(error, InputError) else SOME_FAILED)
        except BrokenPipeError:
            raise  # as after `| head`; click ends quietly
        except OSError as error:  # a full disk, or a remote store that went away
            click.echo(f"Error: {error}", err=True)
            sys.exit(SOME_FAILED)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C would end in a traceback
            click.echo("\nInterrupted. What was finished is kept: run again to go on.", err=True)
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        *sweeps.COMMANDS,
        *results.COMMANDS,
        *own_data.COMMANDS,
        label.label,
        store.store,
        explain.explain,
        *cluster.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="cotrain")
def main() -> None:
    """Find out whether co-training will help on a data set, and why."""
