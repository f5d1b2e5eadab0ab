"""Shen, Zhang, Su, Zhou and Tan, A Collaborative Ability Measurement for Co-training."""

import numpy as np
import pandas as pd

from cotrain_analysis.papers.paper import Claim, Curves, Paper, naive_bayes

NATURAL, RANDOM, SINGLE = "IndepViewSet", "RandViewSet", "SingleViewSet"
VCT1, VCT2, SINGLE_12 = "VCT-1", "VCT-2", "SingleViewSet, 12 labels"


def _ca(c: Curves, system: str, first: int = 0, last: int | None = None) -> pd.Series:
    return c.mean(system, "ca", first, last)


def _rise(c: Curves, system: str, first: int, last: int, column: str = "accuracy") -> pd.Series:
    return c.at(system, column, last) - c.at(system, column, first)


def _lesser_rise(c: Curves, system: str, first: int, last: int) -> pd.Series:
    return np.minimum(*(_rise(c, system, first, last, f"accuracy_{n}") for n in (1, 2)))


def _edge(c: Curves, system: str, iteration: int = -1) -> pd.Series:
    """Of the combined classifier over the better member."""
    members = (c.at(system, f"accuracy_{n}", iteration) for n in (1, 2))
    return c.at(system, "accuracy", iteration) - np.maximum(*members)


def _shortfall(c: Curves, system: str) -> pd.Series:
    return c.mean(system, "under_independence") - _ca(c, system)


CLAIMS = [
    Claim(
        "Independent views: CA is 0.5 to 0.6 (45 to 65)", lambda c: _ca(c, NATURAL), (0.45, 0.65)
    ),
    Claim("Random split: CA is about 0.3 (25 to 35)", lambda c: _ca(c, RANDOM), (0.25, 0.35)),
    Claim("Single view: CA is 0", lambda c: _ca(c, SINGLE), (0, 0)),
    Claim(
        "CA is higher for independent views than a random split",
        lambda c: _ca(c, NATURAL) - _ca(c, RANDOM),
    ),
    Claim(
        "Independent views: CA is its value under independence (within 2)",
        lambda c: _shortfall(c, NATURAL),
        (-0.02, 0.02),
    ),
    Claim(
        "Random split: CA is below its value under independence", lambda c: _shortfall(c, RANDOM)
    ),
    Claim(
        "Independent views end more accurate than a random split",
        lambda c: c.at(NATURAL) - c.at(RANDOM),
    ),
    Claim(
        "A random split ends more accurate than a single view",
        lambda c: c.at(RANDOM) - c.at(SINGLE),
    ),
    Claim(
        "Independent views: both members improve in rounds 0 to 125",
        lambda c: _lesser_rise(c, NATURAL, 0, 125),
    ),
    Claim("... and in rounds 125 to 250", lambda c: _lesser_rise(c, NATURAL, 125, 250)),
    Claim("Independent views: the combination beats both members", lambda c: _edge(c, NATURAL)),
    Claim(
        "Independent views: accuracy still rises in rounds 200 to 250",
        lambda c: _rise(c, NATURAL, 200, 250),
    ),
    Claim(
        "Independent views: CA is still high then (45 or more)",
        lambda c: _ca(c, NATURAL, 200),
        (0.45, 1),
    ),
    Claim(
        "Random split: rounds 0 to 50 gain more than all later ones",
        lambda c: _rise(c, RANDOM, 0, 50) - _rise(c, RANDOM, 50, 250),
    ),
    Claim(
        "Random split: CA is higher in the first 50 rounds than the last 50",
        lambda c: _ca(c, RANDOM, 0, 50) - _ca(c, RANDOM, 200),
    ),
    Claim(
        "The combination's edge is larger for independent views than a random split",
        lambda c: _edge(c, NATURAL) - _edge(c, RANDOM),
    ),
    Claim("VCT-1: CA is about 0.3 (25 to 35)", lambda c: _ca(c, VCT1), (0.25, 0.35)),
    Claim(
        "VCT-1: CA is lower than for independent views", lambda c: _ca(c, NATURAL) - _ca(c, VCT1)
    ),
    Claim("VCT-1: both members improve", lambda c: _lesser_rise(c, VCT1, 0, 250)),
    Claim("VCT-1: the combination beats both members", lambda c: _edge(c, VCT1)),
    Claim("VCT-1 beats self-training", lambda c: c.at(VCT1) - c.at(SINGLE)),
    Claim(
        "VCT-2: CA is higher up to round 20 than after",
        lambda c: _ca(c, VCT2, 0, 20) - _ca(c, VCT2, 21),
    ),
    Claim(
        "VCT-2: CA is nearly 0 after round 20 (at most 5)", lambda c: _ca(c, VCT2, 21), (0, 0.05)
    ),
    Claim("VCT-2: both members improve up to round 20", lambda c: _lesser_rise(c, VCT2, 0, 20)),
    Claim("VCT-2: the combination beats both members at round 10", lambda c: _edge(c, VCT2, 10)),
    Claim(
        "VCT-2: the members agree after round 20 (they differ on at most 5%)",
        lambda c: c.mean(VCT2, "disagreement", 21),
        (0, 0.05),
    ),
    Claim(
        "VCT-2 is no better than self-training (at most 1 point)",
        lambda c: c.at(VCT2) - c.at(SINGLE_12),
        (-1, 0.01),
    ),
    Claim(
        "VCT-2 can stop at round 21 (later rounds add at most 1 point)",
        lambda c: _rise(c, VCT2, 21, 250),
        (-1, 0.01),
    ),
]

PAPER = Paper(
    common={"origin": "20newsgroups", "balanced": True, "labelled": 6, "unlabelled": 1000}
    | {"m": 1, "k": 250, "quota": "equal"},
    systems={
        NATURAL: {"algorithm": "co-training", "split": "natural"},
        RANDOM: {"algorithm": "co-training", "split": "random"},
        SINGLE: {"algorithm": "self-training", "m": 2},
        VCT1: {"algorithm": "vct-1"},
        VCT2: {"algorithm": "vct-2", "labelled": 12},
        SINGLE_12: {"algorithm": "self-training", "m": 2, "labelled": 12},
    },
    variants={
        f"length {length}": naive_bayes("multinomial", doc_length=length)
        for length in ("mean", "10", "5", "raw")
    },
    published={
        NATURAL: {"accuracy": "93.9", "accuracy_1": "91.1", "accuracy_2": "88.4", "ca": "50-60"},
        RANDOM: {"accuracy": "89.8", "accuracy_1": "87.6", "accuracy_2": "86.0", "ca": "30"},
        SINGLE: {"accuracy": "86.5", "accuracy_1": "86.5", "accuracy_2": "86.5", "ca": "0"},
        VCT1: {"accuracy": "87.4", "ca": "30"},
    },
    columns=("accuracy_1", "accuracy_2", "ca"),
    claims=CLAIMS,
    figures={"shen-figure-2": (NATURAL, RANDOM, SINGLE), "shen-figure-5": (VCT1, VCT2)},
)
