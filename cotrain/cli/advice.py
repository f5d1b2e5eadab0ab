"""The advisor, as `advise` and `label` use it."""

from typing import Any

import click

from cotrain.cli.output import interval, points, print_table
from cotrain_analysis.forecast.rule import Rule, advise, no_advice
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.labelling.probing import probe, why_not

SHOWN_SIGNALS = ("ca", "disagreement_at_start", "disagreement", "gap_in_certainty")


def advice_for(corpus: Corpus, seed: int) -> dict[str, Any]:
    corpus = corpus.without_embeddings()
    if reason := why_not(corpus):
        return no_advice(reason, Rule.load())
    return advise(
        probe(corpus, seed), int(corpus.class_sizes.sum()), len(corpus.classes), Rule.load()
    )


def in_words(advice: dict[str, Any]) -> str:
    algorithm, split = advice["choice"].values()
    choice = algorithm + (f" on the {split} split" if split else "")
    if advice["reason"]:
        return f"The advisor cannot tell: {advice['reason']}. Its best guess is {choice}."
    return f"The advisor chooses {choice}."


def print_advice(advice: dict[str, Any]) -> None:
    click.echo(f"{in_words(advice)}\n")
    print_table(
        [
            "algorithm",
            "split",
            "expected gain",
            "80% interval",
            *(s.replace("_", " ") for s in SHOWN_SIGNALS),
        ],
        (
            [
                *(one["algorithm"], one["split"], points(one["expected_gain"], "+")),
                interval(one["low"], one["high"]) if one["signals"] else "",
                *(
                    f"{one['signals'][name]:.2f}" if one["signals"] else ""
                    for name in SHOWN_SIGNALS
                ),
            ]
            for one in advice["candidates"]
        ),
    )
    regret = dict(advice["track_record"]["regret"])
    own = regret.pop("advisor")
    others = ", ".join(f"{points(lost)} for '{rule}'" for rule, lost in regret.items())
    no_better = " It did no better than the best of those." if own >= min(regret.values()) else ""
    click.echo(
        "\nGains are points of accuracy over supervised learning. Methods without a split are judged by "
        f"the random split's signals.\nOn {advice['track_record']['corpora']} corpora, each left out in turn, "
        f"the advisor lost {points(own)} points against hindsight, beside {others}.{no_better}"
    )
