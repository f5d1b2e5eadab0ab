"""Writes a first spec for a corpus."""

from collections.abc import Mapping
from typing import Any

from cotrain_core.common.errors import InputError
from cotrain_core.common.values import assignment, toml
from cotrain_core.features.corpus import TEST, TRAIN, Corpus
from cotrain_core.methods import defaults
from cotrain_core.methods.defaults import default_learner, suits_blend
from cotrain_corpus.dataset import Dataset, parse_block

LABELS_PER_CLASS = (3, 10, 30)
MOST_UNLABELLED = MOST_TEST = 5000  # keeps a first sweep short on a large corpus
MOST_WITH_AN_EMBEDDING = 2000
HEAD = """\
# Check it with `cotrain plan`, run it with `cotrain run`, then see `cotrain report results`.

[[dataset]]
{dataset}

# Each axis takes one value or a list. Supervised and other baselines are added for you.
"""
SIZES = """
# Rows that keep their label, rows used without one, and rows to test on.
labelled = {labelled}
unlabelled = {unlabelled}
test = {test}
"""
ROUNDS = """
# In each of k rounds, each classifier labels m rows per class: on average, if proportional.
m = {m}
k = {k}
quota = "{quota}"

# The thresholds of collaborative ability: certain from the first, uncertain below the second.
alpha = [0.8, 0.6]
quantile_alpha = [0.5, 0.5]
"""
OF_COUNTS = f"""{HEAD}[grid]
algorithm = "co-training"
learner = "{{learner}}"
split = {{splits}}
seed = {{{{ start = 0, stop = 20 }}}}
{SIZES}{ROUNDS}"""
WITH_AN_EMBEDDING = f"""{HEAD}[[grid]]
algorithm = ["co-training", "co-training-afresh", "smoothed-ridge"]
learner = "ridge"
seed = {{{{ start = 0, stop = 10 }}}}
{SIZES}{ROUNDS}calibrated_alpha = [0.8, 0.6]

# What a reviewer asks first: the embedding alone, with logistic regression, on the same rows.
[[grid]]
algorithm = ["threshold-self-training", "label-spreading"]
views = {{embedding}}
learner = {{{{ name = "logistic", class_weight = "balanced" }}}}
seed = {{{{ start = 0, stop = 10 }}}}
labelled = {{labelled}}
unlabelled = {{unlabelled}}
test = {{test}}
"""
BLEND = """
# What `cotrain label` does by default.
[[grid]]
algorithm = "blend"
views = "all"
learner = "ridge"
seed = {{ start = 0, stop = 10 }}
labelled = {labelled}
unlabelled = {unlabelled}
test = {test}
"""


def starter_spec(keys: Mapping[str, Any], corpus: Corpus) -> str:
    n_classes, sizes = len(corpus.classes), corpus.sizes_by_part[TRAIN]
    with_label, in_test = int(sizes.sum()), int(corpus.sizes_by_part[TEST].sum())
    if with_label < 2 * n_classes + (not corpus.n_unlabelled):
        raise InputError(
            f"{with_label} labelled rows in {n_classes} classes are too few to both train and test. "
            "Check the label column, or use `cotrain label`, which needs no test set."
        )
    # Labels must also stand in for U unless the data has unlabelled rows enough.
    room = with_label // (2 if corpus.n_unlabelled >= with_label else 4)
    labelled = [n * n_classes for n in LABELS_PER_CLASS if n * n_classes <= room] or [
        max(room, n_classes)
    ]
    left = with_label - labelled[-1]
    hidden = max(min((left - corpus.n_unlabelled) // 2, left - n_classes), not corpus.n_unlabelled)
    embeddings = [corpus.view_names[view] for view in corpus.features.embeddings]
    most = MOST_WITH_AN_EMBEDDING if embeddings else MOST_UNLABELLED
    unlabelled = min(corpus.n_unlabelled + (left if in_test else hidden), most)
    views = parse_block(Dataset, "dataset", keys).views or {}
    lines = [
        assignment(key, value) for key, value in keys.items() if key != "views" or not embeddings
    ]
    lines += [f"views.{assignment(name, view)}" for name, view in views.items() if embeddings]
    template = WITH_AN_EMBEDDING if embeddings else OF_COUNTS
    if corpus.n_unlabelled and suits_blend(corpus):
        template = template.replace("\n[grid]", "\n[[grid]]") + BLEND
    return template.format(
        dataset="\n".join(lines),
        embedding=toml([[name] for name in embeddings]),
        learner=default_learner(corpus),
        splits=toml(["natural", "random"] if len(corpus.view_names) > 1 else "random"),
        labelled=toml(labelled),
        unlabelled=unlabelled,
        test=in_test or min(left - max(unlabelled - corpus.n_unlabelled, 0), MOST_TEST),
        m=defaults.picks_per_class(unlabelled, n_classes),
        k=defaults.ROUNDS,
        quota="proportional" if sizes.max() > 1.5 * sizes.min() else "equal",
    )
