"""What `label` does, as a scikit-learn classifier of raw texts."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from cotrain_core.arrays import Bools, Floats, Matrix
from cotrain_core.common.labels import class_key, identity, unify
from cotrain_core.common.notes import Note
from cotrain_core.estimators.arguments import encode_classes, seed_of
from cotrain_core.estimators.base import check_choice
from cotrain_core.features.views import Features
from cotrain_core.scores import predicted
from cotrain_corpus.class_names import check_classes, with_aliases
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.inferred_dataset import open_data
from cotrain_corpus.preparation.embedding_models import embedder_for
from cotrain_corpus.preparation.embeddings import embedded
from cotrain_corpus.preparation.word_counts import count_known_terms
from cotrain_corpus.tables.column_roles import has_content
from cotrain_corpus.tables.label_exports import minus_one_is_no_label
from cotrain_corpus.tables.leaks import LEAK, UNLIKE, find_leaks
from cotrain_corpus.tables.table import is_a_number
from cotrain_labelling.model_selection import BLEND, method_for
from cotrain_labelling.predictions import Sample, label_rows, neutral_where_empty, rows_to_ask
from cotrain_labelling.summary import summary_of


@dataclass(eq=False, repr=False)
class TextLabeller(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Rows whose `y` is None, NaN or blank are unlabelled, or else those with -1. See `docs/labelling.md`."""

    embed: str | bool | None = None
    _: KW_ONLY
    language: str | None = None
    sample: str | None = None
    ask: int = 0
    aliases: Mapping[str, str] | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, asked: Any = None) -> Self:
        """`asked` has the numbers of the rows that earlier fits asked for, or is a mask of them."""
        check_choice(self.sample, "sample", (None, "random", "chosen"))
        n_to_ask, seed = (
            check_scalar(self.ask, "ask", Integral, min_val=0),
            seed_of(self.random_state),
        )
        cells, y = _cells(X), _one_spelling_each(y, self.aliases or {})
        check_consistent_length(cells, y)
        has_label = _has_label(y)
        self._columns, notes = _columns_to_use(X, cells, has_label)
        texts = _joined(cells, self._columns)
        is_kept = np.array(list(map(has_content, texts)))
        self.classes_, codes = encode_classes(y[has_label & is_kept])
        check_classes(
            unify(np.where(has_label, y, None)),
            Dataset(source="X", name="X", aliases=dict(self.aliases or {})),
        )
        names = np.full(len(y), "", dtype=object)
        names[has_label & is_kept] = [
            f"class {code:04}" for code in codes
        ]  # these sort as the classes do
        keys = {"source": pd.DataFrame({"text": texts, "label": names}), "text": "text"}
        keys |= {"label": "label"} | ({"language": self.language} if self.language else {})
        opened = open_data("X", keys, for_blend=True, embed=self.embed)
        corpus, is_asked = opened.corpus, np.zeros(len(y), dtype=bool)
        if asked is not None and len(asked):
            is_asked[np.array(list(asked))] = True
        sample = Sample.of(corpus, is_asked[is_kept], self.sample)
        labelling = label_rows(corpus, method_for(corpus, BLEND), 1, seed, sample)

        self.transduction_ = self.classes_[labelling.predicted]
        self.confidence_ = np.where(has_label, 1.0, np.nan)
        self.confidence_[is_kept] = labelling.confidence
        if not is_kept.all():
            filled = y.copy()  # a row without text keeps its label, or its mark for none
            filled[is_kept] = self.transduction_
            is_plain = self.classes_.dtype.kind in "if" and not pd.isna(filled).any()
            self.transduction_ = filled.astype(self.classes_.dtype) if is_plain else filled
        self.ask_ = np.flatnonzero(is_kept)[
            rows_to_ask(corpus, labelling, n_to_ask, ~sample.is_asked, seed)
        ]
        self.notes_ = [str(note) for note in (*notes, *corpus.notes) if note.code != "views"]
        named = replace(corpus, classes=tuple(map(str, self.classes_)))
        raw = replace(opened.raw, labels=[None] * len(y))  # no row is of another class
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
        texts = _joined(_cells(X), self._columns)

        def block(view: Any) -> Matrix:
            if isinstance(view, tuple):
                return count_known_terms(texts, *view)
            return embedded(texts, embedder_for(view, Path())).vectors

        features = Features.of(list(map(block, self._views)), self._embeddings)
        scores = self._committee.scores(replace(features, idf=self._idf, means=self._means))
        return neutral_where_empty(scores, features, self._reliability)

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
        truth = list(map(class_key, _one_spelling_each(y, self.aliases or {})))
        is_right = np.array([class_key(label) for label in self.predict(X)]) == truth
        has_label = ~np.isin(truth, list({"", "-1"} - set(map(class_key, self.classes_))))
        if not has_label.any():
            raise ValueError("No row of y has a label, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[has_label]
        return float(np.average(is_right[has_label], weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _cells(X: Any) -> Any:
    """Return X as an array of strings, [row, column]."""
    if isinstance(X, str | bytes) or not hasattr(X, "__len__") or hasattr(X, "tocsr") or not len(X):
        raise ValueError(f"Expected a list of one or more texts, got {type(X).__name__}.")
    cells = np.array(X, dtype=object).reshape(len(X), -1)
    cells[pd.isna(cells)] = ""
    for cell in cells.flat:
        if not isinstance(cell, str):
            raise ValueError(f"Expected texts, but X holds {cell!r:.40}.")
    return cells


def _joined(cells: Any, columns: list[int] | None) -> list[str]:
    return list(map("\n".join, cells if columns is None else cells[:, columns]))


def _columns_to_use(X: Any, cells: Any, has_label: Bools) -> tuple[list[int] | None, list[Note]]:
    """Return the columns that were not filled in along with the labels, or None for all; and notes."""
    columns = dict(enumerate(cells.T.tolist()))
    leaks, possible = find_leaks(columns, has_label)
    names = list(getattr(X, "columns", columns))
    for place in possible:
        raise ValueError(
            f'The column "{names[place]}" {UNLIKE}. If it was filled in while labelling, drop it. If '
            "it was there before, join the columns into one text."
        )
    notes = [
        Note("leaking-column-dropped", f'"{names[place]}" {LEAK}, and is left out.')
        for place in leaks
    ]
    return [place for place in columns if place not in leaks] if leaks else None, notes


def _one_spelling_each(y: Any, aliases: Mapping[str, str]) -> Any:
    """Return y as an array of objects, with None for each blank, and strings as the command reads them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(np.array(y, dtype=object), warn=True)
    y[pd.isna(y)] = None
    is_text = np.array([isinstance(label, str) for label in y], dtype=bool)
    y[is_text] = with_aliases(unify(y[is_text]), aliases)
    return y


def _has_label(y: Any) -> Bools:
    """Where blanks mark the unlabelled rows, -1 can be a class on a scale, as it can in a file."""
    labels = unify(y)
    is_on_a_scale = (
        None in labels
        and all(is_a_number(label) for label in labels if label)
        and not minus_one_is_no_label(labels, must_have_unlabelled=True)
    )
    return np.array(
        [label is not None and (is_on_a_scale or identity(label) != "-1") for label in labels],
        dtype=bool,
    )
