"""Shen, Zhang, Su, Zhou and Tan, A Collaborative Ability Measurement for Co-training."""

import numpy as np
import pandas as pd

from cotrain_analysis.papers.paper import Claim, Curves, Paper, naive_bayes

# The systems, by the paper's names
NATURAL = "IndepViewSet"
RANDOM = "RandViewSet"
SINGLE = "SingleViewSet"
VCT1 = "VCT-1"
VCT2 = "VCT-2"
SINGLE_12 = "SingleViewSet, 12 labels"  # as many labels as VCT-2's two members have together


def _ca(curves: Curves, system: str, first: int = 0, last: int | None = None) -> pd.Series:
    """Return each seed's mean CA over a range of iterations."""
    return curves.mean(system, "ca", first, last)


def _ca_shortfall(curves: Curves, system: str) -> pd.Series:
    """Return by how much CA falls short of its value for independent members."""
    return curves.mean(system, "under_independence") - _ca(curves, system)


def _rise(
    curves: Curves, system: str, first: int, last: int, column: str = "accuracy"
) -> pd.Series:
    """Return by how much a column rises from one iteration to another."""
    return curves.at(system, last, column) - curves.at(system, first, column)


def _lesser_rise(curves: Curves, system: str, first: int, last: int) -> pd.Series:
    """Return the rise in accuracy of the member that improves less."""
    return np.minimum(
        _rise(curves, system, first, last, "accuracy_1"),
        _rise(curves, system, first, last, "accuracy_2"),
    )


def _edge(curves: Curves, system: str, iteration: int = -1) -> pd.Series:
    """Return the lead of the combined classifier over the better member, by default at the end."""
    better_member = np.maximum(
        curves.at(system, iteration, "accuracy_1"), curves.at(system, iteration, "accuracy_2")
    )
    return curves.at(system, iteration) - better_member


CLAIMS = [
    Claim(
        "Independent views: CA is 0.5 to 0.6 (45 to 65)",
        lambda curves: _ca(curves, NATURAL),
        (0.45, 0.65),
    ),
    Claim(
        "Random split: CA is about 0.3 (25 to 35)", lambda curves: _ca(curves, RANDOM), (0.25, 0.35)
    ),
    Claim("Single view: CA is 0", lambda curves: _ca(curves, SINGLE), (0, 0)),
    Claim(
        "CA is higher for independent views than a random split",
        lambda curves: _ca(curves, NATURAL) - _ca(curves, RANDOM),
    ),
    Claim(
        "Independent views: CA is its value under independence (within 2)",
        lambda curves: _ca_shortfall(curves, NATURAL),
        (-0.02, 0.02),
    ),
    Claim(
        "Random split: CA is below its value under independence",
        lambda curves: _ca_shortfall(curves, RANDOM),
    ),
    Claim(
        "Independent views end more accurate than a random split",
        lambda curves: curves.lead(NATURAL, RANDOM),
    ),
    Claim(
        "A random split ends more accurate than a single view",
        lambda curves: curves.lead(RANDOM, SINGLE),
    ),
    Claim(
        "Independent views: both members improve in rounds 0 to 125",
        lambda curves: _lesser_rise(curves, NATURAL, 0, 125),
    ),
    Claim("... and in rounds 125 to 250", lambda curves: _lesser_rise(curves, NATURAL, 125, 250)),
    Claim(
        "Independent views: the combination beats both members",
        lambda curves: _edge(curves, NATURAL),
    ),
    Claim(
        "Independent views: accuracy still rises in rounds 200 to 250",
        lambda curves: _rise(curves, NATURAL, 200, 250),
    ),
    Claim(
        "Independent views: CA is still high then (45 or more)",
        lambda curves: _ca(curves, NATURAL, 200),
        (0.45, 1),
    ),
    Claim(
        "Random split: rounds 0 to 50 gain more than all later ones",
        lambda curves: _rise(curves, RANDOM, 0, 50) - _rise(curves, RANDOM, 50, 250),
    ),
    Claim(
        "Random split: CA is higher in the first 50 rounds than the last 50",
        lambda curves: _ca(curves, RANDOM, 0, 50) - _ca(curves, RANDOM, 200),
    ),
    Claim(
        "The combination's edge is larger for independent views than a random split",
        lambda curves: _edge(curves, NATURAL) - _edge(curves, RANDOM),
    ),
    Claim("VCT-1: CA is about 0.3 (25 to 35)", lambda curves: _ca(curves, VCT1), (0.25, 0.35)),
    Claim(
        "VCT-1: CA is lower than for independent views",
        lambda curves: _ca(curves, NATURAL) - _ca(curves, VCT1),
    ),
    Claim("VCT-1: both members improve", lambda curves: _lesser_rise(curves, VCT1, 0, 250)),
    Claim("VCT-1: the combination beats both members", lambda curves: _edge(curves, VCT1)),
    Claim("VCT-1 beats self-training", lambda curves: curves.lead(VCT1, SINGLE)),
    Claim(
        "VCT-2: CA is higher up to round 20 than after",
        lambda curves: _ca(curves, VCT2, 0, 20) - _ca(curves, VCT2, 21),
    ),
    Claim(
        "VCT-2: CA is nearly 0 after round 20 (at most 5)",
        lambda curves: _ca(curves, VCT2, 21),
        (0, 0.05),
    ),
    Claim(
        "VCT-2: both members improve up to round 20",
        lambda curves: _lesser_rise(curves, VCT2, 0, 20),
    ),
    Claim(
        "VCT-2: the combination beats both members at round 10",
        lambda curves: _edge(curves, VCT2, 10),
    ),
    Claim(
        "VCT-2: the members agree after round 20 (they differ on at most 5%)",
        lambda curves: curves.mean(VCT2, "disagreement", 21),
        (0, 0.05),
    ),
    Claim(
        "VCT-2 is no better than self-training (at most 1 point)",
        lambda curves: curves.lead(VCT2, SINGLE_12),
        (-1, 0.01),
    ),
    Claim(
        "VCT-2 can stop at round 21 (later rounds add at most 1 point)",
        lambda curves: _rise(curves, VCT2, 21, 250),
        (-1, 0.01),
    ),
]

PAPER = Paper(
    common={
        "origin": "20newsgroups",
        "balanced": True,
        "labelled": 6,
        "unlabelled": 1000,
        "m": 1,
        "k": 250,
        "quota": "equal",
    },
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
