"""The settings chosen for a corpus where the user gives none."""

import math

from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.ca import Thresholds

THRESHOLDS = Thresholds("confidence", (0.8, 0.6), (1.0, 0.8))
# The strongest supervised baseline, when it is trained on all views.
REFERENCE_LEARNER = {"name": "logistic", "class_weight": "balanced"}
ROUNDS = 30
SHARE_TAKEN = 0.5  # of U, by the last round, which leaves out the least confident rows


def picks_per_class(n_unlabelled: int, n_classes: int, rounds: int) -> int:
    """Return the m at which two classifiers take `SHARE_TAKEN` of U in `rounds` rounds."""
    return max(1, math.floor(SHARE_TAKEN * n_unlabelled / (2 * n_classes * rounds) + 0.5))


def default_learner(corpus: Corpus, views: tuple[int, ...] | None = None) -> str:
    """Return the name of the learner for these views together (by default all the corpus's).

    It is Naive Bayes if every view holds counts, and ridge if any is an embedding, was scaled, or
    has negative values. Views of votes have the learner `votes`, and have no say in that of others.
    """
    features = corpus.features
    if set(corpus.views_in(views)) <= set(features.votes):
        return "votes"
    needs_ridge = any(
        view in features.embeddings
        or corpus.view_names[view] in corpus.scaled
        or features.negatives[view]
        for view in corpus.views_in(views)
    )
    return "ridge" if needs_ridge else "multinomial-nb"


def default_split(n_views: int) -> str:
    """Return the name of the split for data with this many views of its own."""
    return "natural" if n_views > 1 else "random"


def suits_blend(corpus: Corpus) -> bool:
    """Return True for text and embeddings, the data on which the blend's constants were chosen."""
    return corpus.is_text or bool(corpus.features.embeddings)
