"""Prints the advisor's ranking for the command `advise`."""

import shlex

import click

from cotrain.cli.output import format_interval, format_points, print_table
from cotrain_core.common.metrics import METRICS
from cotrain_labelling.advisor import Advice, RankedCandidate, describe_advice

HEADER = (
    "candidate",
    "expected gain",
    "80% interval",
    "chance of a gain",
    "judge",
    "cross-validation",
    "stay",
    "CA",
)


def print_advice(advice: Advice) -> None:
    """Print the advice in a sentence, the table of candidates, and the advisor's track record."""
    click.echo(describe_advice(advice))
    candidates = advice["candidates"]
    if len(candidates) == 1:
        return
    click.echo()
    print_table(HEADER, map(_table_row, candidates))
    record = advice["track_record"]
    regrets = dict(record["regret"])
    advisors_regret = regrets.pop("advisor")
    best_fixed = min(regrets, key=regrets.__getitem__)
    click.echo(
        f"\nGains are points of {METRICS[advice['metric']]} over supervised logistic regression on "
        "all views.\n"
        f"On {record['corpora']} sources, each left out in turn, this advice lost "
        f"{format_points(advisors_regret)} points against hindsight, and the best fixed choice "
        f"({best_fixed}) lost {format_points(regrets[best_fixed])}. "
        f"Its intervals held {record['coverage']:.0%} of the gains.\n"
        f"To run the first, add to `cotrain label`: {shlex.join(candidates[0]['flags'])}\n"
        "On text, `cotrain label` alone runs the blend of several candidates, which is not ranked here."
    )


def _table_row(candidate: RankedCandidate) -> list[str]:
    row = [candidate["name"], format_points(candidate["expected_gain"], "+")]
    signals = candidate["signals"]
    if not signals:  # the reference
        return row
    row += [format_interval(candidate["low"], candidate["high"]), f"{candidate['chance']:.0%}"]
    for lead in (signals["judge"], signals["cross_validation"]):
        row.append("" if lead is None else format_points(lead, "+"))
    for value in (signals["stay"], signals["ca"]):
        row.append("" if value is None else f"{value:.2f}")
    return row
