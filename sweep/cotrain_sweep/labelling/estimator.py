"""What `label` does, as a scikit-learn classifier of raw texts."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from cotrain_core.arrays import Floats, Matrix
from cotrain_core.estimators.arguments import encode_classes, read_labels, seed_of
from cotrain_core.estimators.base import SemiSupervisedClassifier, check_choice
from cotrain_core.features.views import Features
from cotrain_core.ranking import predicted
from cotrain_sweep.data.preparation.embedding import embedded
from cotrain_sweep.data.preparation.models import embedder_for
from cotrain_sweep.data.preparation.text import count_known_terms
from cotrain_sweep.labelling.choosing import BLEND, method_for
from cotrain_sweep.labelling.opening import open_data
from cotrain_sweep.labelling.predicting import Sample, label_rows, rows_to_ask
from cotrain_sweep.labelling.summary import summary_of


@dataclass(eq=False, repr=False)
class TextLabeller(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Rows whose `y` is -1, None, NaN or blank are unlabelled. See `docs/labelling.md`."""

    embed: str | bool | None = None
    _: KW_ONLY
    language: str | None = None
    sample: str | None = None
    ask: int = 0
    random_state: Any = 0

    def fit(self, X: Any, y: Any, asked: Any = None) -> Self:
        """`asked` has the numbers of the rows that earlier fits asked for, or is a mask of them."""
        check_choice(self.sample, "sample", (None, "random", "chosen"))
        n_to_ask, seed = (
            check_scalar(self.ask, "ask", Integral, min_val=0),
            seed_of(self.random_state),
        )
        texts, (y, has_label) = _texts(X), read_labels(_marked(y))
        check_consistent_length(texts, y)
        self.classes_, codes = encode_classes(y[has_label])
        names = np.full(len(y), "", dtype=object)
        names[has_label] = [f"class {code:04}" for code in codes]  # these sort as the classes do
        keys = {"source": pd.DataFrame({"text": texts, "label": names}), "text": "text"}
        keys |= {"label": "label"} | ({"language": self.language} if self.language else {})
        opened = open_data("X", keys, for_blend=True, embed=self.embed)
        corpus, is_asked = opened.corpus, np.zeros(len(y), dtype=bool)
        if asked is not None and len(asked):
            is_asked[np.array(list(asked))] = True
        sample = Sample.of(corpus, is_asked, self.sample)
        labelling = label_rows(corpus, method_for(corpus, BLEND), 1, seed, sample)

        self.transduction_ = self.classes_[labelling.predicted]
        self.confidence_ = labelling.confidence
        self.ask_ = rows_to_ask(corpus, labelling, n_to_ask, ~is_asked, seed)
        self.notes_ = [note for note in corpus.notes if not note.startswith("Views:")]
        named = replace(corpus, classes=tuple(map(str, self.classes_)))
        raw = replace(opened.raw, labels=[None] * len(y))  # all its rows are the corpus's
        self.summary_ = summary_of(raw, named, labelling) | {
            "ask": len(self.ask_) if n_to_ask else None
        }

        self._committee, self._reliability = labelling.committee, labelling.reliability
        self._idf, self._means = corpus.features.idf, corpus.features.means
        self._embeddings = corpus.features.embeddings
        dataset = opened.dataset.model_copy(update={"source": None})
        # For each view, its model, or else how its terms are found and which they are
        self._views = [
            opened.raw.embeddings.get(name) or (dataset.for_view(name), corpus.feature_names_of(n))
            for n, name in enumerate(corpus.view_names)
        ]
        return self

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "summary_")
        texts = _texts(X)

        def block(view: Any) -> Matrix:
            if isinstance(view, tuple):
                return count_known_terms(texts, *view)
            return embedded(texts, embedder_for(view, Path())).vectors

        features = Features.of(list(map(block, self._views)), self._embeddings)
        return self._committee.scores(replace(features, idf=self._idf, means=self._means))

    def predict(self, X: Any) -> Any:
        """Not always the likeliest class: in a close call, a rare one is preferred."""
        best = predicted(self._scores(X))
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated."""
        scores = self._scores(X)
        return self._reliability.probabilities(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label."""
        return SemiSupervisedClassifier.score(self, X, _marked(y), sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(X: Any) -> list[str]:
    """The columns of a table are joined."""
    if isinstance(X, str | bytes) or not hasattr(X, "__len__") or hasattr(X, "tocsr") or not len(X):
        raise ValueError(f"Expected a list of one or more texts, got {type(X).__name__}.")
    cells = np.array(X, dtype=object).reshape(len(X), -1)
    cells[pd.isna(cells)] = ""
    for cell in cells.flat:
        if not isinstance(cell, str):
            raise ValueError(f"Expected texts, but X holds {cell!r:.40}.")
    return list(map("\n".join, cells))


def _marked(y: Any) -> Any:
    """With -1 for each blank, as a spreadsheet's column has them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = np.array(y, dtype=object)
    y[pd.isna(y)] = -1
    y[np.char.strip(y.astype(str)) == ""] = -1
    return y
