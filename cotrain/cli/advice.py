"""The advisor, as `advise` and `label` use it."""

import shlex
from typing import Any

import click

from cotrain.cli.output import interval, points, print_table
from cotrain_analysis.forecast.rule import Rule
from cotrain_core.common.metrics import METRICS
from cotrain_core.common.values import toml
from cotrain_core.features.corpus import Corpus
from cotrain_labelling.advisor import advise, no_advice, probe, why_not
from cotrain_labelling.candidates import CANDIDATES, REFERENCE, Candidate


def advice_for(
    corpus: Corpus, seed: int, metric: str = "accuracy", model: str | None = None
) -> dict[str, Any]:
    """`model` is the one that `--embed` named, if any."""
    rule, reason = Rule.load(), why_not(corpus)
    advice = (
        no_advice(reason, metric, rule) if reason else advise(probe(corpus, seed), metric, rule)
    )
    for one in advice["candidates"]:
        one["flags"] = _flags(CANDIDATES[one["name"]], corpus, model) + [f"--seed={seed}"] * bool(
            seed
        )
    return advice


def _flags(candidate: Candidate, corpus: Corpus, model: str | None) -> list[str]:
    flags = [
        word
        for key, value in candidate.options(corpus).items()
        for word in (f"--{key}", value if isinstance(value, str) else toml(value))
    ]
    is_embedded = {*candidate.views(corpus)} & {*corpus.features.embeddings}
    return flags + (["--embed", model or "true"] if is_embedded else ["--no-embed"])


def in_words(advice: dict[str, Any]) -> str:
    best, metric = advice["candidates"][0], METRICS[advice["metric"]]
    if len(advice["candidates"]) == 1:
        return f"Use supervised learning. The advisor cannot tell more: {advice['reason']}."
    if best["name"] == REFERENCE:
        answer = f"Use supervised learning: no other candidate is expected to raise {metric}"
    else:
        answer = (
            f"Use {best['name']}: it is expected to raise {metric} by {points(best['expected_gain'])} "
            f"points over supervised learning (80% interval {interval(best['low'], best['high'])})"
        )
    return answer + (f", though {advice['reason']}." if advice["reason"] else ".")


def print_advice(advice: dict[str, Any]) -> None:
    click.echo(in_words(advice))
    if len(advice["candidates"]) == 1:
        return
    click.echo()
    print_table(
        [
            "candidate",
            "expected gain",
            "80% interval",
            "chance of a gain",
            "judge",
            "cross-validation",
            "stay",
            "CA",
        ],
        (
            [one["name"], points(one["expected_gain"], "+"), *_cells(one)]
            for one in advice["candidates"]
        ),
    )
    record, metric = advice["track_record"], METRICS[advice["metric"]]
    regret = dict(record["regret"])
    own, rival = regret.pop("advisor"), min(regret, key=regret.__getitem__)
    click.echo(
        f"\nGains are points of {metric} over supervised logistic regression on all views.\n"
        f"On {record['corpora']} sources, each left out in turn, this advice lost {points(own)} points against "
        f"hindsight, and the best fixed choice ({rival}) lost {points(regret[rival])}. "
        f"Its intervals held {record['coverage']:.0%} of the gains.\n"
        f"To run the first, add to `cotrain label`: {shlex.join(advice['candidates'][0]['flags'])}\n"
        "On text, `cotrain label` alone runs the blend of several candidates, which is not ranked here."
    )


def _cells(candidate: dict[str, Any]) -> list[str]:
    if not (signals := candidate["signals"]):
        return []
    return [
        interval(candidate["low"], candidate["high"]),
        f"{candidate['chance']:.0%}",
        *(
            "" if signals[name] is None else points(signals[name], "+")
            for name in ("judge", "cross_validation")
        ),
        f"{signals['stay']:.2f}",
        f"{signals['ca']:.2f}"
        if signals["ca"] or signals["disagreement"]
        else "",  # or it is alone
    ]
