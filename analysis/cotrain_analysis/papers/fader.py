"""Fader (2008), Co-Training and Naive Bayes."""

from cotrain_analysis.papers.paper import Claim, Paper, naive_bayes

SUPERVISED, SELF, RANDOM = "supervised", "self-training", "co-training, random"
SPECTRAL, ALL, SELF_16 = "co-training, spectral", "all labels", "self-training, m = 16"

PAPER = Paper(
    common={"origin": "20newsgroups", "labelled": 50, "unlabelled": 393, "test": 1329}
    | {"m": 8, "k": 10, "quota": "equal"},
    systems={
        SUPERVISED: {"algorithm": "supervised"},
        SELF: {"algorithm": "self-training"},
        RANDOM: {"algorithm": "co-training-sequential", "split": "random"},
        ALL: {"algorithm": "all-labels"},
        SPECTRAL: {"algorithm": "co-training-sequential", "split": "spectral"},
        SELF_16: {"algorithm": "self-training", "m": 16},
    },
    variants={
        "multinomial, mean length": naive_bayes("multinomial", doc_length="mean"),
        "multinomial, raw": naive_bayes("multinomial", doc_length="raw"),
        "Bernoulli": naive_bayes("bernoulli"),
        "Bernoulli, smoothing 0.5": naive_bayes("bernoulli", 0.5),
    },
    published={
        SUPERVISED: {"accuracy": "76"},
        SELF: {"accuracy": "51"},
        RANDOM: {"accuracy": "80"},
        ALL: {"accuracy": "96"},
    },
    columns=(),
    claims=[
        Claim(
            "Supervised accuracy is about 76 (71 to 81)", lambda c: c.at(SUPERVISED), (0.71, 0.81)
        ),
        Claim("Co-training reaches about 80 (75 to 85)", lambda c: c.at(RANDOM), (0.75, 0.85)),
        Claim("All labels reach about 96 (93 to 99)", lambda c: c.at(ALL), (0.93, 0.99)),
        Claim("Self-training falls to near chance (46 to 56)", lambda c: c.at(SELF), (0.46, 0.56)),
        Claim("Self-training is worse than supervised", lambda c: c.at(SUPERVISED) - c.at(SELF)),
        Claim("Co-training beats supervised", lambda c: c.at(RANDOM) - c.at(SUPERVISED)),
        Claim("Co-training beats self-training", lambda c: c.at(RANDOM) - c.at(SELF)),
        Claim("... also when both pick as many rows", lambda c: c.at(RANDOM) - c.at(SELF_16)),
        Claim(
            "Proposed: a spectral split beats a random one", lambda c: c.at(SPECTRAL) - c.at(RANDOM)
        ),
    ],
    figures={"fader-curves": (RANDOM, SPECTRAL, SELF)},
)
