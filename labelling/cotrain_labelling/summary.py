"""What a user needs to know of a labelling."""

from typing import Any

import numpy as np
from scipy import sparse

from cotrain_core.arrays import UNLABELLED, Floats
from cotrain_core.common.labels import tidy
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.dataset import CHARACTER_VIEW
from cotrain_corpus.preparation.corpus_builder import kept_rows
from cotrain_corpus.raw_data import RawData
from cotrain_labelling.predictions import Labelling

PRECISION = 0.9
N_WORDS = 6
# A given label looks wrong if a fit that lacked it gives another class this chance, and it this little.
SURE_OF_ANOTHER, UNLIKELY = 0.8, 0.1


def summary_of(raw: RawData, corpus: Corpus, labelling: Labelling) -> dict[str, Any]:
    is_open, method, sizes = corpus.labels == UNLABELLED, labelling.method, corpus.class_sizes
    named, accuracy = labelling.predicted[is_open], None
    if len(named):
        accuracy = labelling.reliability.accuracy(labelling.scores[is_open], named)._asdict()

    def by_class(values: Any) -> dict[str, Any]:
        return dict(zip(corpus.classes, values, strict=True))

    return {
        "method": method.algorithm.name,
        "split": method.split and method.split.name,
        "views": list(corpus.view_names),
        "rounds": labelling.n_rounds,
        "sample": labelling.sample.kind,
        "labelled": int(sizes.sum()),
        "unlabelled": len(named),
        "accuracy": accuracy,
        "counts": by_class(np.bincount(named, minlength=len(sizes)).tolist()),
        "label_shares": by_class((sizes / sizes.sum()).tolist()),
        "words": by_class(_marking_words(corpus, labelling)),
        "accept": _acceptable(labelling.confidence[is_open].round(6)),
        "suspect_labels": _suspect_labels(raw, corpus, labelling),
    }


def _acceptable(confidence: Floats) -> dict[str, Any]:
    """The lowest confidence from which rows are, taken together, likely enough to be right."""
    levels, counts = (own[::-1] for own in np.unique(confidence, return_counts=True))
    n_levels = int((np.cumsum(levels * counts) >= PRECISION * np.cumsum(counts)).sum())
    return {
        "precision": PRECISION,
        "rows": int(counts[:n_levels].sum()),
        "confidence": float(levels[n_levels - 1]) if n_levels else None,
    }


def _marking_words(corpus: Corpus, labelling: Labelling) -> list[list[str]]:
    """Those that a class's rows hold more often than the others do, by most standard errors."""
    features, labels = corpus.features, labelling.predicted
    membership = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    found: list[dict[str, float]] = [{} for _ in corpus.classes]
    for view, name in enumerate(corpus.view_names):
        if not corpus.is_text or features.kind_of(view) != "sparse" or name == CHARACTER_VIEW:
            continue
        holding, words = membership @ (features.block(view) != 0), corpus.feature_names_of(view)
        in_all = holding.sum(axis=0).clip(1)
        for label, share in enumerate(np.bincount(labels) / len(labels)):
            excess = (holding[[label]].toarray()[0] - share * in_all) / np.sqrt(in_all)
            for column in np.argsort(-excess, kind="stable")[:N_WORDS]:
                if words[column] and excess[column] > 0:
                    found[label][words[column]] = excess[column]
    return [sorted(own, key=own.__getitem__, reverse=True)[:N_WORDS] for own in found]


def _suspect_labels(raw: RawData, corpus: Corpus, labelling: Labelling) -> list[dict[str, Any]]:
    chances, rows = labelling.reliability.held_out_probabilities(), labelling.held_out_rows
    of_given = chances[np.arange(len(rows)), corpus.labels[rows]]
    is_suspect = (of_given < UNLIKELY) & (chances.max(axis=1) > SURE_OF_ANOTHER)
    in_source = kept_rows(raw, corpus.classes)
    texts = next((view for view in raw.views.values() if isinstance(view, list)), None)
    return [
        {
            "row": in_source[rows[own]] + 1,
            "given": corpus.classes[corpus.labels[rows[own]]],
            "likely": corpus.classes[chances[own].argmax()],
            "confidence": float(chances[own].max()),
            "text": texts and tidy(texts[in_source[rows[own]]][:200]),
        }
        for own in np.argsort(of_given, kind="stable")
        if is_suspect[own]
    ]
