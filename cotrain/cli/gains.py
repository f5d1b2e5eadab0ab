"""The table of gains with which `run` and `demo` end."""

import click

from cotrain.cli.output import format_interval, format_points, print_table


def print_gains(out: str) -> None:
    """Print the methods of the results in `out`, ranked by their gain over supervised learning."""
    from cotrain_analysis import Sweep
    from cotrain_analysis.statistics.summary import gain_table
    from cotrain_analysis.sweeps.settings import ACTIVE_LEARNERS

    sweep = Sweep(out)
    table, averaged_axes, n_rows_in_all = gain_table(sweep)
    if "pool" in table:
        # Where an algorithm also ran with a pool, a blank would not say that it picked from all of U.
        with_pools = sweep.runs.algorithm[sweep.runs.pool.notna()]
        picks_from_all = table.pool.isna() & table.algorithm.isin(with_pools)
        table["pool"] = table.pool.astype(object).mask(picks_from_all, "all")
    settings = list(table.columns[: table.columns.get_loc("supervised")])
    rows = [
        [
            *(row[name] for name in settings),
            format_points(row["supervised"]),
            format_points(row["accuracy"]),
            format_points(row["gain"], "+"),
            format_interval(row["low"], row["high"]),
            row["seeds"],
        ]
        for row in table.to_dict("records")
    ]
    print_table([*settings, "supervised", "accuracy", "gain", "95% interval", "seeds"], rows)

    algorithms = set(table.algorithm)
    click.echo("Gain: points of test accuracy over supervised learning on the same partition.")
    if algorithms & {"self-training", "no-exchange"}:
        click.echo(
            "As baselines, self-training and no-exchange pick as many rows of each class as their run."
        )
    if active_learners := sorted(algorithms & set(ACTIVE_LEARNERS)):
        click.echo(
            f"More true labels went to {' and '.join(active_learners)}. With baselines, the report "
            "compares equal budgets."
        )
    if averaged_axes:
        click.echo(f"Each row is a mean over {', '.join(averaged_axes)}.")
    if len(table) < n_rows_in_all:
        click.echo(
            f"These are {len(table)} of {n_rows_in_all:,} rows, from both ends of each ranking that "
            f"there is room for. For all: cotrain report {out}"
        )
    for note in sweep.notes:
        click.echo(note)
