"""The settings chosen for a corpus where the user gives none."""

import math

from cotrain_core.features import DocLength
from cotrain_core.measures import Thresholds
from cotrain_sweep.data.corpus import Corpus

THRESHOLDS = Thresholds("confidence", (0.8, 0.6), (1.0, 0.8))
ROUNDS = 30
SHARE_TAKEN = 0.5  # of U, by the last round: the rows left over are the doubtful ones


def picks_per_class(n_unlabelled: int, n_classes: int) -> int:
    return max(1, math.floor(SHARE_TAKEN * n_unlabelled / (2 * n_classes * ROUNDS) + 0.5))


def default_learner(corpus: Corpus) -> str:
    return "linear-svm" if corpus.features.has_negatives else "multinomial-nb"


def default_split(corpus: Corpus) -> str:
    return "natural" if len(corpus.view_names) > 1 else "random"


def default_doc_length(corpus: Corpus) -> DocLength:
    return "mean" if corpus.is_text else "raw"
