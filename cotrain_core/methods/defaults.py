"""The settings chosen for a corpus where the user gives none."""

import math

from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.ca import Thresholds

THRESHOLDS = Thresholds("confidence", (0.8, 0.6), (1.0, 0.8))
# On all views, it is the best supervised model that we have.
REFERENCE_LEARNER = {"name": "logistic", "class_weight": "balanced"}
ROUNDS = 30
SHARE_TAKEN = 0.5  # of U, by the last round: the rows left over are the doubtful ones


def picks_per_class(n_unlabelled: int, n_classes: int, rounds: int = ROUNDS) -> int:
    return max(1, math.floor(SHARE_TAKEN * n_unlabelled / (2 * n_classes * rounds) + 0.5))


def learner_for(corpus: Corpus, view: int) -> str:
    features = corpus.features
    is_measured = features.negatives[view] or corpus.view_names[view] in corpus.scaled
    return "ridge" if is_measured or view in features.embeddings else "multinomial-nb"


def split_for(n_views: int) -> str:
    return "natural" if n_views > 1 else "random"


def suits_blend(corpus: Corpus) -> bool:
    """Its settings were chosen on text."""
    return corpus.is_text or bool(corpus.features.embeddings)


def default_learner(corpus: Corpus) -> str:
    if corpus.features.embeddings or corpus.scaled:
        return "ridge"
    return "linear-svm" if corpus.features.has_negatives else "multinomial-nb"
