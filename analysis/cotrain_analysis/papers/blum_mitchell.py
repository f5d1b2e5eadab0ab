"""Blum and Mitchell (1998), as others report it."""

from cotrain_analysis.papers.paper import Claim, Paper, naive_bayes

SUPERVISED, CO, SELF, ALL = "supervised", "co-training", "self-training", "all labels"

PAPER = Paper(
    common={"origin": "webkb", "labelled": 12, "unlabelled": 776, "test": 263}
    | {"m": 2, "k": 30, "quota": "proportional", "pool": 75},
    systems={
        SUPERVISED: {"algorithm": "supervised"},
        CO: {"algorithm": "co-training", "split": "natural"},
        SELF: {"algorithm": "self-training", "m": 4},
        ALL: {"algorithm": "all-labels"},
    },
    variants={
        "multinomial, mean length": naive_bayes("multinomial", doc_length="mean"),
        "multinomial, raw": naive_bayes("multinomial", doc_length="raw"),
        "Bernoulli": naive_bayes("bernoulli"),
    },
    published={CO: {"accuracy": "95"}},
    columns=("accuracy_1", "accuracy_2"),
    claims=[
        Claim("Co-training ends at about 5% error (3 to 7)", lambda c: 1 - c.at(CO), (0.03, 0.07)),
        Claim("Co-training beats supervised", lambda c: c.at(CO) - c.at(SUPERVISED)),
        Claim(
            "Co-training halves the error (it leaves at most 60% of it)",
            lambda c: (1 - c.at(CO)) / (1 - c.at(SUPERVISED)),
            (0, 0.6),
        ),
    ],
    figures={"blum-mitchell-curves": (CO, SELF)},
)
