"""Blum and Mitchell (1998) on the course pages. The protocol and figures are as others report them."""

from cotrain_analysis.papers.paper import Claim, Paper, naive_bayes

SUPERVISED = "supervised"
CO_TRAINING = "co-training"
SELF_TRAINING = "self-training"
ALL_LABELS = "all labels"

PAPER = Paper(
    common={
        "origin": "webkb",
        "labelled": 12,
        "unlabelled": 776,
        "test": 263,
        "m": 2,
        "k": 30,
        "quota": "proportional",
        "pool": 75,
    },
    systems={
        SUPERVISED: {"algorithm": "supervised"},
        CO_TRAINING: {"algorithm": "co-training", "split": "natural"},
        SELF_TRAINING: {"algorithm": "self-training", "m": 4},
        ALL_LABELS: {"algorithm": "all-labels"},
    },
    variants={
        "multinomial, mean length": naive_bayes("multinomial", doc_length="mean"),
        "multinomial, raw": naive_bayes("multinomial", doc_length="raw"),
        "Bernoulli": naive_bayes("bernoulli"),
    },
    published={CO_TRAINING: {"accuracy": "95"}},
    columns=("accuracy_1", "accuracy_2"),
    claims=[
        Claim(
            "Co-training ends at about 5% error (3 to 7)",
            lambda curves: 1 - curves.final(CO_TRAINING),
            (0.03, 0.07),
        ),
        Claim("Co-training beats supervised", lambda curves: curves.lead(CO_TRAINING, SUPERVISED)),
        Claim(
            "Co-training halves the error (it leaves at most 60% of it)",
            lambda curves: (1 - curves.final(CO_TRAINING)) / (1 - curves.final(SUPERVISED)),
            (0, 0.6),
        ),
    ],
    figures={"blum-mitchell-curves": (CO_TRAINING, SELF_TRAINING)},
)
