"""The table of gains with which `run` and `demo` end."""

import click

from cotrain.cli.output import format_interval, format_points, print_table


def print_gains(out: str) -> None:
    """Print the methods of the results in `out`, ranked by their gain over supervised learning."""
    from cotrain_analysis import Sweep
    from cotrain_analysis.statistics.summary import gain_table
    from cotrain_analysis.sweeps.settings import ACTIVE_LEARNERS, WITHOUT_UNLABELLED

    sweep = Sweep(out)
    table, axes, n_settings = gain_table(sweep)
    if "pool" in axes:
        # Where an algorithm also ran with a pool, a blank would not say that it picked from all of U.
        with_pools = sweep.runs.algorithm[sweep.runs.pool.notna()]
        picks_from_all = table.pool.isna() & table.algorithm.isin(with_pools)
        table["pool"] = table.pool.astype(object).mask(picks_from_all, "all")
    columns = {
        **{axis: table[axis] for axis in axes},
        "supervised": table.reference.map(format_points),
        "accuracy": table["mean"].map(format_points),
        "gain": [format_points(gain, "+") for gain in table.gain],
        "95% interval": list(map(format_interval, table.low, table.high)),
        "seeds": table.seeds,
    }
    if table.low.isna().all() and len(table) < n_settings:
        del columns["95% interval"]
    if "self-training" not in set(table.algorithm) and table.over_self_training.notna().any():
        columns["over self-training"] = [
            format_points(lead, "+") for lead in table.over_self_training
        ]
    if table.remarks.map(len).any():
        columns["remarks"] = table.remarks.map("; ".join)
    print_table(list(columns), zip(*columns.values(), strict=True))

    algorithms = set(table.algorithm)
    click.echo("Gain: points of test accuracy over supervised learning on the same partition.")
    if WITHOUT_UNLABELLED in set(sweep.runs.algorithm):
        click.echo("For a method that brings its own learner, that is the method itself without U.")
    if algorithms & {"self-training", "no-exchange"}:
        click.echo(
            "As baselines, self-training and no-exchange pick as many rows of each class as their run."
        )
    if active_learners := sorted(algorithms & set(ACTIVE_LEARNERS)):
        click.echo(
            f"More true labels went to {' and '.join(active_learners)}. With baselines, the report "
            "compares equal budgets."
        )
    if table.over.str.endswith("test rows").any():
        click.echo("Where the seeds do not vary, the interval is over the test rows.")
    if len(table) < n_settings:
        click.echo(
            f"These are {len(table)} of {n_settings:,} settings. For all: cotrain report {out}"
        )
    for note in sweep.notes:
        click.echo(note)
