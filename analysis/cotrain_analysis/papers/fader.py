"""Fader (2008), Co-Training and Naive Bayes."""

from cotrain_analysis.papers.paper import Claim, Paper, naive_bayes

SUPERVISED = "supervised"
SELF_TRAINING = "self-training"
RANDOM = "co-training, random"
SPECTRAL = "co-training, spectral"
ALL_LABELS = "all labels"
SELF_TRAINING_16 = "self-training, m = 16"  # picks as many rows as co-training's two members

PAPER = Paper(
    common={
        "origin": "20newsgroups",
        "labelled": 50,
        "unlabelled": 393,
        "test": 1329,
        "m": 8,
        "k": 10,
        "quota": "equal",
    },
    systems={
        SUPERVISED: {"algorithm": "supervised"},
        SELF_TRAINING: {"algorithm": "self-training"},
        RANDOM: {"algorithm": "co-training-sequential", "split": "random"},
        ALL_LABELS: {"algorithm": "all-labels"},
        SPECTRAL: {"algorithm": "co-training-sequential", "split": "spectral"},
        SELF_TRAINING_16: {"algorithm": "self-training", "m": 16},
    },
    variants={
        "multinomial, mean length": naive_bayes("multinomial", doc_length="mean"),
        "multinomial, raw": naive_bayes("multinomial", doc_length="raw"),
        "Bernoulli": naive_bayes("bernoulli"),
        "Bernoulli, smoothing 0.5": naive_bayes("bernoulli", 0.5),
    },
    published={
        SUPERVISED: {"accuracy": "76"},
        SELF_TRAINING: {"accuracy": "51"},
        RANDOM: {"accuracy": "80"},
        ALL_LABELS: {"accuracy": "96"},
    },
    columns=(),
    claims=[
        Claim(
            "Supervised accuracy is about 76 (71 to 81)",
            lambda curves: curves.final(SUPERVISED),
            (0.71, 0.81),
        ),
        Claim(
            "Co-training reaches about 80 (75 to 85)",
            lambda curves: curves.final(RANDOM),
            (0.75, 0.85),
        ),
        Claim(
            "All labels reach about 96 (93 to 99)",
            lambda curves: curves.final(ALL_LABELS),
            (0.93, 0.99),
        ),
        Claim(
            "Self-training falls to near chance (46 to 56)",
            lambda curves: curves.final(SELF_TRAINING),
            (0.46, 0.56),
        ),
        Claim(
            "Self-training is worse than supervised",
            lambda curves: curves.lead(SUPERVISED, SELF_TRAINING),
        ),
        Claim("Co-training beats supervised", lambda curves: curves.lead(RANDOM, SUPERVISED)),
        Claim("Co-training beats self-training", lambda curves: curves.lead(RANDOM, SELF_TRAINING)),
        Claim(
            "... also when both pick as many rows",
            lambda curves: curves.lead(RANDOM, SELF_TRAINING_16),
        ),
        Claim(
            "Proposed: a spectral split beats a random one",
            lambda curves: curves.lead(SPECTRAL, RANDOM),
        ),
    ],
    figures={"fader-curves": (RANDOM, SPECTRAL, SELF_TRAINING)},
)
